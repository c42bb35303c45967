"""What `dia start` refuses, undoes and asks for. The host here is a script; tests/hosts has the real ones."""

import json
import os
import pty
import subprocess

import pytest

from dia.agents import arriving, launches
from dia.core.base.errors import DiaError
from dia_cli.agents import holding, planning
from tests.support import DIA, edit_json, eventually, program


@pytest.fixture
def host(machine, monkeypatch):
    """A `claude` that writes down its arguments and variables, and fails."""
    script = machine.home / "bin/claude"
    script.parent.mkdir()
    script.write_text('#!/bin/sh\nprintf "%s\\0" "$@" "$GIVEN" >~/arguments\necho No such model\nexit 3\n')
    script.chmod(0o755)
    machine.env |= {"PATH": f"{script.parent}:{machine.env['PATH']}", "TMUX_TMPDIR": str(machine.home)}
    monkeypatch.setenv("PATH", machine.env["PATH"])
    receipts = machine.home / ".local/share/dia/dia.lock"
    receipts.parent.mkdir(parents=True)
    receipts.write_text(
        "schema = 1\nfolders = []\nrewinds = {}\n"
        '[receipts."adapter/claude"]\nabout = {}\nfiles = []\nentries = []\n'
    )
    machine.repository(machine.project)
    return machine.home / "arguments"


def is_untouched(machine, task):
    shown = machine.json(None, "task", "show", task)
    return (shown["status"], shown["owner"], shown["worktree"]) == ("todo", None, None) and not [
        *machine.project.parent.glob("project-*"),
        *machine.git("branch", "--list", "t-*").stdout.split(),
    ]


def test_a_host_that_fails_in_its_window_leaves_nothing(machine, host):
    program("tmux")
    task, prompt = machine.json(None, "task", "add", "Work")["id"], "-x='a' \"b\";\n$c;"
    words = ("start", "claude", prompt, "--task", task, "--worktree", "--detach", "--", "--model", "a b")
    refusal = machine.run(*words, env={"GIVEN": "it's\nhere"}).stderr
    assert refusal.startswith("E_START") and "| No such model" in refusal
    *arguments, first_prompt, variable, _ = host.read_text().split("\0")
    assert (arguments, variable) == (["--model", "a b", "--"], "it's\nhere")
    assert first_prompt.endswith(f"\n\n{prompt}")
    assert is_untouched(machine, task)
    eventually(lambda: subprocess.run(["tmux", "ls"], env=machine.env, capture_output=True).returncode)


def test_a_host_that_fails_in_this_terminal_leaves_nothing(machine, host):
    task = machine.json(None, "task", "add", "Work")["id"]
    outer, inner = pty.openpty()
    words = [DIA, "start", "claude", "--task", task, "--worktree"]
    assert (
        subprocess.run(words, env=machine.env, cwd=machine.project, stdin=inner, stdout=inner).returncode == 3
    )
    eventually(lambda: is_untouched(machine, task))
    os.close(outer)
    os.close(inner)


def test_without_tmux_it_says_what_to_install(machine, host, monkeypatch):
    monkeypatch.setenv("PATH", str(host.parent / "bin"))
    assert "install tmux" in machine.refusal(None, "start", "claude").hint


def test_refusals(machine, host):
    first = machine.json("a", "task", "add", "First")["id"]
    second = machine.json("a", "task", "add", "Second", "--depends", first)["id"]
    machine.json("a", "task", "take", first)
    machine.json("a", "whoami", "--handle", "taken")
    expected = {
        ("start",): "E_USAGE",
        ("start", "nobody"): "E_NOT_FOUND",
        ("start", "../x"): "E_NOT_FOUND",
        ("start", "kilo"): "E_START",
        ("start", "claude", "--headless"): "E_START",
        ("start", "claude", "--wroktree"): "E_USAGE",
        ("start", "claude", " "): "E_USAGE",
        ("start", "claude", "x" * 40_000): "E_TOO_LARGE",
        ("start", "claude", "--task", first): "E_TAKEN",
        ("start", "claude", "--task", second): "E_TASK",
        ("start", "claude", "--handle", "taken"): "E_HANDLE_TAKEN",
        ("start", "claude", "--persona", "nobody"): "E_NOT_FOUND",
        ("start", "claude", "--worktree", "a..b"): "E_USAGE",
        ("start", "claude", "--land"): "E_USAGE",
        ("start", "claude", "--workers", "0"): "E_USAGE",
        ("start", "claude", "--workers", "2", "--land"): "E_GATE",
        ("stop", "@taken"): "E_STATE",
        ("resume", "@taken"): "E_START",
    }
    assert {words: machine.outcome(None, *words) for words in expected} == expected
    assert not host.exists()


def held(machine, **given):
    blank = dict.fromkeys(planning.Orders.__annotations__)
    orders = blank | {"agent": "claude", "cwd": str(machine.project), "is_headless": False, "host_args": []}
    return holding.hold(machine.store, planning.plan(machine.store, orders | given), str(machine.project))


def test_each_session_finds_its_own_launch_and_a_stranger_none(machine, host):
    prompts = {"a": "Fix", "b": "Fix it", "c": "Fix"}
    waiting = {handle: held(machine, prompt=prompt, handle=handle) for handle, prompt in prompts.items()}
    for session, prompt in [("stranger", "Hello"), *((key, waiting[key]["prompt"]) for key in "cba")]:
        os.close(machine.host(session, "claude"))
        for text in (None, prompt):
            arriving.recognise(machine.store, session, "claude", str(machine.project), text)
    found = {each["session_id"]: each["handle"] for each in machine.json(None, "who", "--all")}
    assert found == {"stranger": None, "a": "a", "b": "b", "c": "c"}


def test_a_held_task_goes_to_nobody_else_and_unregistered_work_is_kept(machine, host):
    task = machine.json(None, "task", "add", "Work")["id"]
    launch = held(machine, task=task, worktree="")
    assert machine.json(None, "status")["problems"] == []
    machine.seconds_ahead = 20
    assert "may stand at a dialog" in machine.text(None, "status")
    assert machine.outcome("b", "task", "take") == "E_NOT_FOUND"
    assert machine.outcome(None, "start", "claude", "--task", task) == "E_TAKEN"
    (work := machine.project.with_name(f"project-worktree--{task}") / "work.txt").touch()
    holding.give_back(machine.store, launch)
    assert work.exists()
    assert held(machine, task=task)["cwd"] == launch["cwd"]


def test_an_older_worktree_gets_the_code_that_its_task_needs(machine, host):
    first = machine.json(None, "task", "add", "First")["id"]
    second = machine.json(None, "task", "add", "Second", "--depends", first)["id"]
    one, two = (machine.json(None, "wt", "create", each, "--task", each)["path"] for each in (first, second))
    (machine.project.with_name(os.path.basename(one)) / "needed").touch()
    machine.git("add", ".", cwd=one)
    machine.git("commit", "-m", "Needed", cwd=one)
    machine.json(None, "wt", "land", first)
    assert held(machine, task=second)["cwd"] == two
    assert os.path.exists(f"{two}/needed")


def test_stop_spares_a_process_that_only_has_the_pid(machine, host):
    with subprocess.Popen(["sleep", "60"]) as other:
        launch = held(machine)
        launches.forget(machine.store, launch)
        launches.keep(
            machine.store, "old", launch | {"pid": other.pid, "running_at": launch["running_at"] - 600}
        )
        machine.register("old")
        machine.json(None, "stop", "old")
        assert other.poll() is None
        other.kill()


class TestAnAgentsRequest:
    def ask(self, machine, *words):
        return machine.tool("asker", "start", "claude", *words, "--json").result()["id"]

    def test_it_shows_what_would_run_and_changes_nothing(self, machine, host):
        task = machine.json(None, "task", "add", "Work")["id"]
        body = machine.json(
            None, "show", self.ask(machine, "Help\nCommand: ls", "--task", task, "--worktree")
        )["body"]
        assert body.startswith("Command: claude -- '[dia] You are @claude-")
        assert f"Folder: {machine.project}-worktree--{task}" in body and "> Help\n> Command: ls" in body
        in_shell = machine.run("start", "claude", "--json", env={"CLAUDE_CODE_SESSION_ID": "asker"})
        assert json.loads(in_shell.stdout)["command"][0] == "claude"
        assert is_untouched(machine, task) and not host.exists()

    def test_an_agent_passes_no_arguments_and_approves_nothing(self, machine, host):
        asked = self.ask(machine)
        for words in (("claude", "--", "--yolo"), ("claude", "--workers", "2"), ("--approve", asked)):
            assert machine.tool("asker", "start", *words).error.code == "E_USAGE"
            with pytest.raises(DiaError, match="E_NOT_PERSON"):
                machine.execute("asker", "start", *words, rights=("machine",))
        assert machine.outcome(None, "start", "--approve", asked) == "E_NOT_PERSON"
        assert not host.exists()

    def test_one_that_was_changed_forged_or_refused_starts_nothing(self, machine, host, as_person):
        changed, refused = self.ask(machine, "One"), self.ask(machine, "Two")
        body = machine.json(None, "show", changed)["body"]
        edit_json(machine.inbox_file("human", changed), body=body.replace("One", "Other"))
        forged = machine.ask("asker", "@human", body=body)
        as_person("say", refused, "no")
        for question, code in ((changed, "E_CONSENT"), (forged, "E_NOT_FOUND"), (refused, "E_STATE")):
            with pytest.raises(DiaError, match=code):
                as_person("start", "--approve", question)
        assert not host.exists()
