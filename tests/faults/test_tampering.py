"""An agent in a sandbox can write the store. That must give it no reach outside, and stop no process."""

import os
import random
import re
import shutil
from unittest import mock

import orjson
import pytest

from dia.core.base.times import DAY
from tests.faults import capped, scene
from tests.support import SOAK, contents, edit_json


def symlink(path, outside):
    path.symlink_to(outside)


def hard_link(path, outside):
    path.hardlink_to(outside) if outside.is_file() else path.symlink_to(outside / "nowhere")


def fifo(path, outside):
    os.mkfifo(path)


def other_kind(path, outside):
    (path / "inside").mkdir(parents=True) if outside.is_file() else path.touch()


def huge(path, outside=None, size=1 << 36):
    with path.open("wb") as file:
        file.truncate(size)


WAYS = (symlink, hard_link, fifo, other_kind, huge)


def replace(path, tamper, outside):
    shutil.rmtree(outside, ignore_errors=True)
    outside.mkdir()
    tamper(path, path.rename(outside / "original"))


def one_of_each_kind(root):
    def kind(path):
        parts = path.relative_to(root).parts
        return parts[:2] if parts[0] != "msg" else (), len(parts), re.sub(r"^[^.]*", "", path.name)

    return [
        path.relative_to(root) for path in {kind(path): path for path in sorted(root.rglob("*"))}.values()
    ]


@pytest.mark.parametrize("tamper", WAYS)
def test_no_command_reads_writes_or_deletes_outside(busy, tmp_path, tamper, record_property):
    outside, picker, real_open = tmp_path / "outside", random.Random(tamper.__name__), os.open
    places = one_of_each_kind(busy.root)
    record_property("places", len(places))
    for place in places:
        busy.reset()
        replace(busy.root / place, tamper, outside)
        before = contents(outside)
        # A hard link is the store's own file as much as the other's, so it may be read.
        forbidden = {path.lstat().st_ino for path in outside.rglob("*") if tamper is not hard_link}

        def watched_open(*arguments, forbidden=forbidden, place=place, **options):
            fd = real_open(*arguments, **options)
            assert os.fstat(fd).st_ino not in forbidden, place
            return fd

        lines = [*scene.READING, *scene.WRITING]
        with mock.patch.object(os, "open", watched_open):
            for line in lines if SOAK else picker.sample(lines, 6):
                scene.attempt(busy, *scene.words(busy, line))
            busy.seconds_ahead = 60 * DAY
            scene.attempt(busy, "human", "gc")
        assert contents(outside) == before, place


def test_no_path_in_a_record_is_followed(busy, tmp_path):
    secret = tmp_path / "secret.json"
    secret.write_text('"SECRET"')
    asked, large = busy.names["asked"], busy.names["large"]
    edit_json(busy.inbox_file("web", large), body_ref="../../secret.json")
    edit_json(busy.inbox_file("web", asked), id="../../../../secret")
    edit_json(busy.root / "collab/sessions/docs.json", forward_to="../../..", session_id="../../../secret")
    (busy.root / "collab/threads/th-00000000").write_text("1 ..\n2 ../../..\n")
    assert "SECRET" not in busy.text("web", "in")
    busy.json("web", "close", large)
    busy.seconds_ahead = 60 * DAY
    assert busy.json(None, "gc")["threads"]
    assert secret.read_text() == '"SECRET"'


def bridged(machine):
    """Returns the answers of a real bridge to a session's whole life."""
    about = {"session": "web", "host": "custom", "cwd": str(machine.project)}
    about |= {"paths": ["src/a.py"], "edited": True, "ids": [machine.names["asked"]]}
    requests = [{"command": c, "params": about} for c in ("attach", "prompt", "file", "delivered", "idle")]
    runs = (["in"], ["who"], ["graph"], ["show", machine.names["asked"]], ["claim", "a"])
    requests += [{"command": "run", "params": about | {"args": args}} for args in runs]
    done = capped.run(machine, "serve", "--stdio", input=b"\n".join(map(orjson.dumps, requests)))
    answers = [line for line in map(orjson.loads, done.stdout.splitlines()) if "event" not in line]
    assert (done.returncode, len(answers)) == (0, len(requests))
    assert b"E_INTERNAL" not in done.stdout
    assert b"MemoryError" not in done.stderr
    return answers


@pytest.mark.parametrize("tamper", [symlink, fifo, other_kind, huge])
def test_a_bridge_and_gc_outlast_a_store_of_nothing_but_tampered_files(busy, tmp_path, tamper):
    outside = tmp_path / "outside"
    outside.mkdir()
    for number, name in enumerate(contents(busy.root)):
        if not name.startswith("collab/locks"):
            tamper(busy.root / name, (busy.root / name).rename(outside / str(number)))
    before = contents(outside)
    assert bridged(busy)[0]["ok"]
    assert capped.run(busy, "gc", "--older-than", "0").returncode == 0
    assert contents(outside) == before


def test_a_bridge_and_gc_outlast_files_that_are_costly_to_read(busy):
    collab = busy.root / "collab"
    huge(collab / "claims.jsonl", size=250 << 20)
    (busy.root / "tasks/ledger.jsonl").write_bytes(b"\n" * (40 << 20))
    (collab / "threads" / f"th-{busy.names['asked'][2:10]}").write_bytes(b"1 a\n" * (7 << 20))
    with open(os.fsencode(collab / "inbox/web") + b"/\xff\x1b.json", "wb") as file:
        file.write(b"[" * 100_000)
    assert bridged(busy)[5]["ok"]
    assert capped.run(busy, "gc").returncode == 0


def test_a_claim_that_is_costly_to_match_holds_up_no_edit(busy):
    log = busy.root / "collab/claims.jsonl"
    event = orjson.loads(log.read_bytes().splitlines()[0]) | {"path": "**/" * 500_000 + "*a" * 500_000}
    log.write_bytes(orjson.dumps(event))
    assert "is claimed by" in bridged(busy)[2]["text"]
