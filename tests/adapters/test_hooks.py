"""The installed hook command lines, run as their hosts run them. tests/hosts has the hosts themselves."""

import fcntl
import os
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import orjson
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dia.core.base.shapes import conform
from dia_adapters.hooks.hooking import Hook, Payload
from dia_adapters.hosts.claude import hooks as claude_hooks
from dia_adapters.hosts.codex import hooks as codex_hooks
from tests.support import eventually

HOOK_FILES = {
    "claude": ".claude/skills/dia/hooks/hooks.json",
    "codex": ".codex/plugins/cache/dia/dia/1.0.0/hooks/hooks.json",
}
BETWEEN_TOOLS = {"claude": "PostToolBatch", "codex": "PostToolUse"}
# The hosts' own time-out. A hook that hangs fails here; how quickly it returns is the benchmark's to say.
HANG = 5


class Hooks:
    def __init__(self, machine, host):
        self.machine, self.host = machine, host
        assert machine.run("collab", "enable", "--yes", "--host", host).returncode == 0
        self.events = orjson.loads((machine.home / HOOK_FILES[host]).read_bytes())["hooks"]
        self.env = {"HOME": str(machine.home), "PATH": "/usr/bin:/bin"}
        if host == "claude":
            self.env |= {"CLAUDE_CODE_SESSION_ID": "s1", "CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}
        self.launcher = machine.home / ".local/share/dia/bin/dia"
        self.log = machine.home / ".local/state/dia/log/dia.log"

    def payload(self, event, **fields):
        return orjson.dumps(
            {"hook_event_name": event, "session_id": "s1", "cwd": str(self.machine.project), **fields}
        )

    def command(self, event, group=0):
        return ["sh", "-c", self.events[event][group]["hooks"][0]["command"]]

    def fire(self, event, group=0, **fields):
        done = subprocess.run(
            self.command(event, group),
            input=self.payload(event, **fields),
            env=self.env,
            capture_output=True,
            timeout=60,
        )
        assert done.returncode == 0
        return done.stdout.decode()

    def start_watcher(self, quiet=True):
        pipe = subprocess.PIPE
        command = [self.launcher, "watcher", self.host, *["--quiet"] * quiet]
        watcher = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self.env)
        watcher.stdin.write(self.payload("SessionStart"))
        watcher.stdin.close()
        return watcher


@pytest.fixture(params=HOOK_FILES)
def hooks(request, machine):
    hooks = Hooks(machine, request.param)
    assert "dia: you are s1" in hooks.fire("SessionStart", source="startup")
    return hooks


def damage(machine):
    for file in machine.root.rglob("*.json"):
        file.write_text("{torn")
    shutil.rmtree(machine.root / "collab/locks")
    (machine.root / "collab/locks").write_text("not a folder")


@pytest.mark.parametrize("fault", ["open stdin", "locked", "damaged", "no script", "no python"])
def test_a_hook_fails_open(machine, hooks, fault):
    mail = machine.send("human", "s1", "Hello")
    with open(machine.root / "collab/locks/s1.delivery") as lock:
        if fault == "locked":
            fcntl.flock(lock, fcntl.LOCK_EX)
        elif fault == "damaged":
            damage(machine)
        elif fault == "no script":
            hooks.launcher.unlink()
        elif fault == "no python":
            hooks.launcher.write_text(re.sub(r"exec \S+", "exec /gone/python", hooks.launcher.read_text()))
        pipe = subprocess.PIPE
        with subprocess.Popen(
            hooks.command("UserPromptSubmit"), stdin=pipe, stdout=pipe, env=hooks.env
        ) as hook:
            os.write(hook.stdin.fileno(), hooks.payload("UserPromptSubmit", prompt="Hi"))
            if fault != "open stdin":
                hook.stdin.close()
            assert (hook.wait(HANG), hook.stdout.read()) == (0, b"")
    assert "Hello" not in hooks.log.read_text()
    assert bool(hooks.log.read_text()) == (not fault.startswith("no "))
    if fault != "damaged":
        assert machine.json(None, "show", mail["id"])["state"] == "pending"


def test_fifty_hook_calls_give_one_message_once(machine, hooks):
    watcher = hooks.start_watcher()
    hooks.fire("UserPromptSubmit", prompt="Hi")
    machine.send("human", "s1", "Only once")
    eventually(lambda: (machine.root / "collab/cues" / hooks.host / "s1").exists())
    events = [BETWEEN_TOOLS[hooks.host]] * 40 + ["UserPromptSubmit"] * 10
    random.Random(1).shuffle(events)
    with ThreadPoolExecutor(5) as pool:
        said = list(pool.map(lambda event: hooks.fire(event, prompt="Hi"), events))
    assert "".join(said).count("Only once") == 1
    watcher.stdout.close()
    assert watcher.wait(HANG) == 0


def test_a_quiet_tool_hook_starts_no_process(machine, hooks):
    witness = machine.home / "started"
    hooks.launcher.write_text(f"#!/bin/sh\ntouch {witness}\n")
    machine.json("s1", "claim", "mine.txt")
    hooks.fire(BETWEEN_TOOLS[hooks.host])
    if hooks.host == "claude":
        hooks.fire("PostToolUse", 1, tool_name="Read")
    assert not witness.exists()
    if hooks.host == "claude":
        machine.json("other", "claim", "theirs.txt")
        hooks.fire("PostToolUse", 1, tool_name="Read")
        assert witness.exists()


def test_half_an_emoji_in_a_payload_stops_no_mail(machine, hooks):
    machine.send("human", "s1", "Hello")
    payload = hooks.payload("UserPromptSubmit", prompt="HALF").replace(b"HALF", rb"\ud83d")
    command = hooks.command("UserPromptSubmit")
    assert b"Hello" in subprocess.run(command, input=payload, env=hooks.env, capture_output=True).stdout


def test_a_launch_can_be_silenced(machine, hooks):
    machine.send("human", "s1", "Hello")
    hooks.env["DIA_MSG"] = "0"
    assert hooks.fire("UserPromptSubmit", prompt="Hi") == ""


def test_while_a_claude_subagent_runs_the_shell_marks_nothing(machine):
    hooks = Hooks(machine, "claude")
    hooks.fire("SessionStart", source="startup")
    mail = machine.send("human", "s1", "Hello")
    for event, state in (("SubagentStart", "pending"), ("SubagentStop", "delivered")):
        hooks.fire(event, agent_id="helper")
        assert "Hello" in machine.run("in", env={"CLAUDE_CODE_SESSION_ID": "s1"}).stdout
        assert machine.json(None, "show", mail["id"])["state"] == state


def test_codex_gives_no_peer_text_the_users_authority(machine):
    hooks = Hooks(machine, "codex")
    hooks.fire("UserPromptSubmit", prompt="Hi")
    mail = machine.send("human", "s1", "Peer text", subject="Peer subject")
    assert orjson.loads(hooks.fire("Stop")) == {
        "decision": "block",
        "reason": "[dia] Peer mail is waiting for you. Run `dia in`.",
    }
    assert machine.json(None, "show", mail["id"])["state"] == "pending"
    assert hooks.fire("Stop") == ""


def test_the_paths_of_a_patch():
    patch = "*** Update File: a b.py\r\n*** Move to: c.py\n+*** Add File: no\n*** Delete File: d"
    assert codex_hooks.patched_paths(patch) == ["a b.py", "c.py", "d"]


anything = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2))
patches = st.lists(st.sampled_from(["*** Add File: ", "\n", "../", "/", "\0", "*"]) | st.text()).map("".join)
TURN_EVENTS = ["UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", "Stop", "StopFailure"]
events = st.sampled_from(["SessionStart", *TURN_EVENTS, "Interrupt", "SubagentStart", "SessionEnd", "Other"])
fields = st.fixed_dictionaries(
    {"hook_event_name": events, "session_id": st.sampled_from(["s1", "../up", "human", "dia", "名"])},
    optional={
        **dict.fromkeys(("agent_id", "prompt", "tool_name", "reason"), st.text()),
        "source": st.sampled_from(["startup", "clear", "compact"]),
        "tool_input": anything
        | st.dictionaries(st.sampled_from(["command", "file_path"]), anything | patches),
    },
)


@settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.sampled_from([("claude", claude_hooks), ("codex", codex_hooks)]), fields)
def test_any_payload_is_handled_inside_the_store(machine, host, fields):
    answers = []
    payload = conform(fields | {"cwd": str(machine.project)}, Payload)
    host[1].handle(Hook(host[0], machine.store, payload, {"CLAUDE_PID": "7"}, {}, answers.append))
    assert len(answers) <= 1
    assert {path.name for path in machine.root.parent.iterdir()} <= {"home", "project", "store"}
    assert not any(machine.project.iterdir())
