import shutil

import orjson
import pytest

from tests.support import FIXTURES, contents, edit_json

HANDOFF = "msg/release-work/inbox/m-mhl2c3d4-b81e02.json"


@pytest.fixture
def v1(machine):
    shutil.copytree(FIXTURES / "legacy", machine.root)
    return machine


def handoff(machine):
    return next(message for message in machine.json(None, "in", "--legacy") if message["kind"] == "handoff")


def test_the_samples_migrate_twice_and_are_readable(v1):
    assert v1.json(None, "msg", "migrate", "--dry-run")["copied"] == 4
    assert v1.json(None, "in", "--legacy") == []
    first, second = (v1.json(None, "msg", "migrate") for _ in range(2))
    assert (first["copied"], first["bodies_missing"], second["copied"], second["already_copied"]) == (
        4,
        1,
        0,
        4,
    )
    mail = v1.json(None, "in", "--legacy")
    subjects = ["Wait for the data move?", "Service proposal", "进度同步", "Paths changed"]
    assert [message["subject"] for message in mail] == subjects
    assert [message["body_missing"] for message in mail] == [False, True, False, False]
    assert mail[2]["ack_at"] == "2026-11-05T07:41:12.500Z"
    assert "> 请先不要改 install.sh。" in v1.text(None, "in", "--legacy")
    assert contents(v1.root / "msg") == contents(FIXTURES / "legacy/msg")


def test_v1_mail_belongs_to_no_session_and_cannot_be_answered(v1):
    v1.json("release-work", "msg", "migrate")
    assert v1.json("release-work", "in", "--all") == []
    assert v1.outcome("release-work", "reply", "m-mhl0a1b2-3fa9c1", "Wait") == "E_NOT_FOUND"


def test_names_that_were_titles_stay_apart(v1):
    names = ["Fix [api] (v2)", "fix api v2", "fix-api-v2", "拆分 安装脚本", "长" * 80, ".env cleanup", "!!!"]
    for name in names:
        shutil.copytree(v1.root / "msg/release-work", v1.root / "msg" / name)
    (v1.root / "msg/.DS_Store").write_bytes(b"\0")
    assert v1.json(None, "msg", "migrate")["copied"] == 4 + 2 * len(names)
    assert not [note for note in v1.notes if "damaged" in note]
    shutil.rmtree(v1.root / "msg")
    listed = {agent["name"]: agent["messages"] for agent in v1.json(None, "msg", "agents")}
    assert listed == dict.fromkeys([*names, "release-work", "installer-split"], 2)


def test_a_body_file_is_copied_once_it_can_be_read(v1, tmp_path):
    body_file = tmp_path / "hand off.md"
    edit_json(v1.root / HANDOFF, body_file=str(body_file))
    body_file.write_text("Café", "utf-16")
    v1.json(None, "msg", "migrate")
    assert v1.notes == [f"the body file {body_file} was not copied: it is not UTF-8"]
    assert handoff(v1)["body_missing"]
    body_file.write_text("Café", "utf-8-sig")
    v1.json(None, "msg", "migrate")
    body_file.unlink()
    v1.json(None, "msg", "migrate")
    assert (handoff(v1)["body"], handoff(v1)["body_missing"]) == ("Café", False)


def test_a_damaged_v1_file_is_named_and_the_rest_is_copied(v1):
    (v1.root / HANDOFF).write_bytes(orjson.dumps([1]))
    assert v1.json(None, "msg", "migrate")["copied"] == 3
    assert HANDOFF in v1.notes[0]
