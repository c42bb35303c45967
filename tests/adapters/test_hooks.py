"""The installed MCP server of Codex, spoken to as Codex does. tests/hosts has the host itself."""

import fcntl
import itertools
import os
import shutil
import signal
import subprocess
import tomllib

import orjson
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dia_adapters.hosts.codex import hooks as codex_hooks
from tests.support import eventually

AS_MODEL = {"callId": "call-1"}


class Server:
    def __init__(self, machine, **env):
        self.machine, self.ids = machine, itertools.count()
        assert machine.run("collab", "enable", "--yes", "--host", "codex").returncode == 0
        entry = tomllib.loads((machine.home / ".codex/config.toml").read_text())["mcp_servers"]["dia"]
        self.launcher = machine.home / ".local/share/dia/bin/dia"
        self.log = machine.home / ".local/state/dia/log/dia.log"
        self.queued = machine.home / "queued"
        (machine.home / "codex").write_text(f'#!/bin/sh\necho "$@" >>{self.queued}\n')
        (machine.home / "codex").chmod(0o755)
        self.command = [entry["command"], *entry["args"]]
        self.env = {"HOME": str(machine.home), "PATH": f"{machine.home}:/usr/bin:/bin", **env}

    def start(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            self.command, stdin=pipe, stdout=pipe, env=self.env, cwd=self.machine.project
        )
        return self

    def post(self, method, **params):
        line = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        self.process.stdin.write(orjson.dumps(line) + b"\n")
        self.process.stdin.flush()

    def answer(self):
        return orjson.loads(self.process.stdout.readline())

    def call(self, name, arguments, thread="s1", **meta):
        self.post("tools/call", name=name, arguments=arguments, _meta={"threadId": thread, **meta})
        return self.answer()["result"]["content"][0]["text"]

    def hook_input(self, event, **fields):
        known = dict.fromkeys(codex_hooks.FIELDS.get(event, ()))
        return {"event": event, "session_id": "s1", "cwd": str(self.machine.project), **known, **fields}

    def fire(self, event, thread="s1", **fields):
        return self.call("hook", self.hook_input(event, **fields), thread)

    def python(self):
        listed = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
        rows = (line.split(None, 2) for line in listed.splitlines())
        return next(
            int(pid) for pid, parent, args in rows if int(parent) == self.process.pid and "dia_cli" in args
        )

    def close(self):
        self.process.stdin.close()
        self.process.wait(10)
        self.process.stdout.close()


@pytest.fixture
def codex(machine):
    server = Server(machine).start()
    assert server.fire("SessionStart", source="startup") == ""
    assert "Call tools.mcp__dia__dia" in server.fire("UserPromptSubmit", prompt="Hi")
    yield server
    server.close()


def state_of(machine, mail):
    return machine.json(None, "show", mail["id"])["state"]


def test_only_the_dia_tool_is_listed_and_a_model_cannot_report_a_moment(machine, codex):
    codex.post("tools/list")
    assert [tool["name"] for tool in codex.answer()["result"]["tools"]] == ["dia"]
    assert codex.call("hook", codex.hook_input("Interrupt"), **AS_MODEL).startswith("E_USAGE")
    assert machine.json(None, "who")[0]["presence"] == "busy"


@pytest.mark.parametrize("fault", ["locked", "damaged"])
def test_a_hook_fails_open(machine, codex, fault):
    mail = machine.send("human", "s1", "Hello")
    with open(machine.root / "collab/locks/s1.delivery") as lock:
        if fault == "locked":
            fcntl.flock(lock, fcntl.LOCK_EX)
        else:
            shutil.rmtree(machine.root / "collab/locks")
            (machine.root / "collab/locks").write_text("not a folder")
        assert codex.fire("UserPromptSubmit", prompt="Hi") == ""
    assert codex.log.read_text()
    assert "Hello" not in codex.log.read_text()
    assert orjson.loads(machine.inbox_file("s1", mail["id"]).read_bytes())["state"] == "pending"


def test_fifty_hook_calls_give_one_message_once(machine, codex):
    machine.send("human", "s1", "Only once")
    for event in ["PostToolUse"] * 40 + ["UserPromptSubmit"] * 10:
        codex.post("tools/call", name="hook", arguments=codex.hook_input(event), _meta={"threadId": "s1"})
    assert str([codex.answer() for _ in range(50)]).count("Only once") == 1


def test_a_wake_gives_no_peer_text_the_users_authority(machine, codex):
    codex.fire("Stop")
    mail = machine.send("human", "s1", "Peer text", subject="Peer subject")
    assert eventually(lambda: codex.queued.exists() and codex.queued.read_text()) == (
        "queue --thread s1 --message=[dia] New peer mail.\n"
    )
    assert state_of(machine, mail) == "pending"
    assert "Peer text" in codex.fire("UserPromptSubmit", prompt="[dia] New peer mail.")
    eventually(lambda: state_of(machine, mail) == "delivered")


def test_a_subagent_acts_as_its_parent_and_marks_nothing(machine, codex):
    mail = machine.send("human", "s1", "Hello")
    assert codex.fire("PostToolUse", thread="child") == ""
    assert "Hello" in codex.call("dia", {"args": ["in"]}, "child", sessionId="s1", **AS_MODEL)
    codex.call("dia", {"args": ["who"]}, **AS_MODEL)
    assert state_of(machine, mail) == "pending"
    assert [each["session_id"] for each in machine.json(None, "who")] == ["s1"]


def test_a_killed_server_is_replaced_and_its_open_call_answered(machine, codex):
    codex.post("tools/call", name="dia", arguments={"args": ["wait"]}, _meta={"threadId": "s1", **AS_MODEL})
    eventually(lambda: list((machine.root / "collab/waits").glob("*")))
    os.kill(codex.python(), signal.SIGKILL)
    assert "restarted" in codex.answer()["result"]["content"][0]["text"]
    assert machine.json(None, "who")[0]["presence"] == "busy"
    assert codex.fire("PostToolUse") == "", "the primer does not come again"
    assert [path.name for path in codex.launcher.parent.iterdir()] == ["dia"]


def test_with_dia_gone_the_loop_ends(machine):
    server = Server(machine)
    server.launcher.unlink()
    assert server.start().process.wait(10) == 0
    server.close()


def test_a_launch_can_be_silenced(machine):
    server = Server(machine, DIA_MSG="0").start()
    assert server.fire("SessionStart", source="startup") == server.fire("UserPromptSubmit", prompt="Hi") == ""
    assert machine.json(None, "who") == []
    server.close()


@pytest.mark.parametrize("words", ["watcher claude", "watcher claude --quiet", "watcher codex"])
def test_the_watchers_of_0_1_end_quietly(machine, words):
    """Claude Code would take exit code 2 for a wake."""
    done = machine.run(*words.split(), input='{"hook_event_name": "Stop", "session_id": "s1"}')
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_paths_of_a_patch():
    patch = "*** Update File: a b.py\r\n*** Move to: c.py\n+*** Add File: no\n*** Delete File: d"
    assert codex_hooks.patched_paths(patch) == ["a b.py", "c.py", "d"]


@pytest.mark.parametrize(
    ("line", "program", "form"),
    [
        ("codex exec Fix it", "codex", "one-shot"),
        ("/opt/my tools/codex -m astra -c a = 1 --oss e Fix it\n", "/opt/my tools/codex", "one-shot"),
        ("/bin/codex review", "/bin/codex", "one-shot"),
        ("/bin/codex --no-daemon Fix the exec call", "/bin/codex", "terminal"),
        ("/bin/codex -c x=1 app-server --managed-daemon", "/bin/codex", "service"),
        ("", "codex", "terminal"),
    ],
)
def test_how_codex_was_started(line, program, form):
    assert codex_hooks.parse_command_line(line) == (program, form)


anything = st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2))
patches = st.lists(st.sampled_from(["*** Add File: ", "\n", "../", "/", "\0", "*"]) | st.text()).map("".join)
fields = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(("prompt", "source", "last_assistant_message"), anything),
        "tool_name": st.just("apply_patch"),
        "tool_input": anything | st.fixed_dictionaries({"command": anything | patches}),
    },
)


@settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([*codex_hooks.FIELDS, "Other"]), st.sampled_from(["s1", "../up", "human", "名"]), fields
)
def test_any_payload_is_answered_and_handled_inside_the_store(machine, codex, event, session, fields):
    codex.fire(event, session, session_id=session, **fields)
    assert {path.name for path in machine.root.parent.iterdir()} <= {"home", "project", "store"}
    assert not any(machine.project.iterdir())
