import os
import re
import stat

import orjson
import pytest

from dia.commands.engine import table
from tests.support import contents, ids

HOSTILE = "a\x1b[2J\x07\x9b\u202eb\nforged line\r\u2028c"


def test_a_refusal_is_a_code_and_a_hint_and_as_json_one_value(peers):
    done = peers.run("show", "m-00000000-1", "--json")
    error = orjson.loads(done.stdout)["error"]
    assert (done.returncode, set(error)) == (1, {"code", "message", "hint"})
    assert done.stderr == f"E_NOT_FOUND: {error['message']}\n{error['hint']}\n"


@pytest.mark.parametrize(
    "line",
    [
        "--json in",
        "inn",
        "task",
        "in --unr",
        "in --limit -1",
        "out --to web --subject S",
        "out --to web --subject S --body B --body-file f",
        "out --to web --subject S --body B --kind --",
        "out --to web --subject S --body B --ref colour=red",
        "out --to web --subject S --body B --deadline soon",
        "out --to web --subject S --body B --wake --no-wake",
        "out --to web --to docs --subject S --body B --wait",
        "close m-00000000-1 --reason --",
        "claim a --ttl 0",
        "task link t-1",
    ],
)
def test_bad_usage_exits_2_and_changes_nothing(peers, line):
    before = contents(peers.root)
    error = peers.refusal("api", *line.split())
    assert (error.code, error.exit_code) == ("E_USAGE", 2)
    assert contents(peers.root) == before


@pytest.mark.parametrize("value", ["-x", "- a list", "--", "--verbose", "--json is broken"])
def test_a_flags_value_may_begin_with_a_dash(peers, value):
    sent = peers.send("api", "web", value, subject=value)
    assert (sent["subject"], sent["body"], sent["to"]["session_id"]) == (value, value, "web")


@pytest.mark.parametrize("command", tuple(table.commands()), ids=lambda command: command.name)
def test_every_command_has_help(machine, command):
    assert machine.text(None, *command.name.split(), "--help").startswith(f"usage: dia {command.name}")


def test_two_runs_print_the_same_bytes(peers):
    asked = peers.ask("api", "web")
    peers.json("api", "claim", "a", "b")
    peers.json("api", "task", "add", "Work")
    for line in ("who", "claims", "task list", "graph", f"show {asked}", f"thread {asked}"):
        first, second = (peers.run(*line.split(), "--json", env={"PYTHONHASHSEED": seed}) for seed in "12")
        assert first.stdout == second.stdout
        assert orjson.loads(first.stdout)


def test_ids_are_short(peers):
    sent = peers.send("api", "web", "Hello")
    made = [*ids(peers.json("api", "claim", "a")["claims"]), peers.json("api", "task", "add", "Work")["id"]]
    for prefix, made_id in zip(("m", "th", "c", "t"), (sent["id"], sent["thread_id"], *made), strict=True):
        assert re.fullmatch(rf"{prefix}-\S{{1,14}}", made_id)


def test_a_long_list_is_cut_for_people_and_whole_as_json(peers):
    peers.json("api", "claim", *(f"file-{number}" for number in range(53)))
    assert peers.text("api", "claims").splitlines()[50:] == ["… 3 more; --limit 0 shows all"]
    assert len(peers.text("api", "claims", "--limit", "0").splitlines()) == 53
    assert len(peers.json("api", "claims")) == 53


def test_a_peers_text_is_only_ever_text(peers):
    peers.json("api", "whoami", "--name", HOSTILE)
    sent = peers.send("api", "web", HOSTILE, "--ref", f"path={HOSTILE}", subject=HOSTILE)["id"]
    peers.json("api", "claim", HOSTILE, "--reason", HOSTILE)
    task = peers.json("api", "task", "add", HOSTILE, "--judge", HOSTILE, "--touches", HOSTILE)["id"]
    peers.json("api", "task", "status", task, "blocked", "--reason", HOSTILE, "--evidence", HOSTILE)
    shown = [peers.text("web", "in"), peers.text("web", "claim", HOSTILE), peers.text("api", "in")]
    shown.append(str(peers.refusal("docs", "unclaim", HOSTILE)))
    peers.json("web", "ack", sent, "--note", HOSTILE)
    lines = ["who", "whoami", "sent", "claims", "task list", f"task show {task}", f"show {sent}"]
    lines += [f"thread {sent}", "graph", "graph --format dot", "graph --format mermaid"]
    for text in shown + [peers.text("api", *line.split()) for line in lines]:
        assert all(line.isprintable() and not line.startswith("forged") for line in text.split("\n")), text
    assert peers.json(None, "show", sent)["body"] == HOSTILE


def test_a_relative_root_is_refused_without_its_value(machine):
    done = machine.run("who", env={"DIA_ROOT": "private/place"})
    assert done.returncode == 1
    assert "DIA_ROOT" in done.stderr
    assert "private" not in done.stderr
    assert os.listdir(machine.project) == []


def test_the_default_root_is_in_the_home_folder(machine):
    machine.run("whoami", "--session", "api", env={"DIA_ROOT": ""})
    assert (machine.home / ".dia/collab/sessions/api.json").is_file()


def test_the_store_is_private(peers):
    peers.json("web", "reply", peers.ask("api", "web", "--deadline", "1h"), "x" * 70_000)
    peers.json("api", "claim", "a")
    peers.json("api", "task", "add", "Work")
    modes = {
        (path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in [peers.root, *peers.root.rglob("*")]
    }
    assert modes == {(True, 0o700), (False, 0o600)}


def test_the_root_may_be_a_symlink(peers, tmp_path):
    (tmp_path / "link").symlink_to(peers.root)
    assert len(orjson.loads(peers.run("who", "--json", env={"DIA_ROOT": str(tmp_path / "link")}).stdout)) == 3


def test_a_folder_whose_name_is_not_utf8_is_no_crash(machine):
    odd = machine.repository(machine.project) / os.fsdecode(b"caf\xe9")
    odd.mkdir()
    assert machine.json("api", "claim", "a.py", cwd=odd)["claims"][0]["path"] == "caf?/a.py"
    machine.repository(odd)
    assert orjson.dumps(machine.refusal("api", "claim", "/", cwd=odd).as_json())
