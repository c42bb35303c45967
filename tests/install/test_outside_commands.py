"""Commands that personas bring, and `dia-NAME` programs."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests import support
from tests.install.scratch import DIA, write
from tests.install.test_personas import revise

ECHO = f"""#!{sys.executable}
import json, sys
print(json.dumps([sys.argv[0].rpartition("/")[2], sys.argv[1:], sys.stdin.read()]))
sys.exit(42)
"""


def program(path, text=ECHO):
    write(path, text).chmod(0o755)


def ran(machine, *words, **options):
    return json.loads(machine.run(*words, code=42, **options).stdout)


@pytest.fixture
def persona(machine):
    machine.run("persona", "create", "x")
    write(machine.folder / "x/bin/mine", ECHO)
    revise(machine.folder / "x", commands={"hello": "bin/mine", "who": "bin/mine"})
    return machine.folder / "x"


def test_arguments_stdin_and_the_exit_code_pass_unchanged(machine):
    program(machine.bin / "dia-hello")
    words = ["--json", "--help", "", "a b", "--", "--session", "-", os.fsdecode(b"\xff")]
    for start in (["hello"], ["cmd", "hello"]):
        with write(machine.folder / "input", "piped").open() as stdin:
            assert ran(machine, *start, *words, stdin=stdin) == ["dia-hello", words, "piped"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ])
def test_signals_reach_it_unchanged(machine, number):
    program(machine.bin / "dia-idle", f"#!/bin/sh\ntrap 'exit 7' {int(number)}\necho $$\nread line\n")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([DIA, "idle"], env=machine.env, **pipes) as process:
        assert int(process.stdout.readline()) == process.pid
        process.send_signal(number)
        assert process.wait() == 7


@pytest.mark.parametrize("name", ["who", "task", "kb", "send", "help", "doctor", "cmd", "watcher"])
def test_no_built_in_is_shadowed(machine, name):
    program(machine.bin / f"dia-{name}")
    assert machine.run(name, code=None).returncode != 42
    assert ran(machine, "cmd", name)[0] == f"dia-{name}"
    assert [(each["name"], each["is_shadowed"]) for each in machine.json("cmd")] == [(name, True)]


def test_kb_falls_through(machine):
    program(machine.bin / "dia-kb")
    program(machine.bin / "dia-kb-sync")
    program(machine.bin / "dia-kb-search")
    assert ran(machine, "kb", "sync", "-v")[:2] == ["dia-kb-sync", ["-v"]]
    assert ran(machine, "kb", "export", "-v")[:2] == ["dia-kb", ["export", "-v"]]
    assert machine.json("kb", "search", "x", code=1)["error"]["code"] == "E_NOT_FOUND"


@pytest.mark.parametrize("entry", ["", ".", "sub", "{}"])
def test_none_comes_from_the_working_folder(machine, entry):
    for path in ("dia-hello", "sub/dia-hello", "bin/dia-up/x"):
        program(machine.folder / path)
    path = f"{entry.format(machine.folder)}:{machine.bin}"
    for words in (["hello"], ["cmd", "hello"], ["up/x"], ["cmd", "./dia-hello"]):
        assert machine.run(*words, code=None, PATH=path).returncode in (1, 2)


def test_the_tool_runs_none(tmp_path, monkeypatch):
    program(tmp_path / "bin/dia-hello", f"#!/bin/sh\n: > {tmp_path}/ran\n")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for words in (["hello"], ["cmd", "hello"], ["cmd"], ["kb", "hello"], ["deps", "list"], ["update"]):
        assert support.Machine(tmp_path).tool("me", *words).error.code == "E_USAGE"
    assert not (tmp_path / "ran").exists()


def test_a_personas_command_needs_consent_when_it_is_added_or_changed(machine, persona):
    program(machine.bin / "dia-hello")
    assert "New command: `dia cmd hello` runs bin/mine" in machine.refusal("persona", "add", persona)["hint"]
    machine.run("persona", "add", persona, "--yes")
    assert ran(machine, "hello")[0] == ran(machine, "cmd", "who")[0] == "mine"

    revise(persona, "Other text.", version="0.2.0")
    machine.run("persona", "update", "x")
    write(persona / "bin/library.py", "")
    assert "Changed command" in machine.refusal("persona", "update", "x")["hint"]

    machine.run("persona", "remove", "x")
    assert ran(machine, "hello")[0] == "dia-hello"


@pytest.mark.parametrize(
    "commands", [{"a": "/bin/sh"}, {"a": "../a"}, {"a": "gone"}, {"a": "bin"}, {"../a": "bin/mine"}, ["a"]]
)
def test_a_bad_command_is_refused(machine, persona, commands):
    revise(persona, commands=commands)
    assert machine.refusal("persona", "add", persona, "--yes")["code"] == "E_MANIFEST"


def test_two_personas_cannot_have_one_command(machine, persona):
    machine.run("persona", "add", persona, "--yes")
    revise(persona, id="y")
    assert machine.refusal("persona", "add", persona, "--yes")["code"] == "E_CONFLICT"


def test_one_that_cannot_start_is_named(machine):
    program(machine.bin / "dia-hello", "echo no first line")
    assert "name its interpreter" in machine.run("hello", code=1).stderr
