"""The hook script and dia's process as they are installed, with this test in the place of Qwen Code."""

import json
import shutil
import subprocess

import pytest

from tests.install.scratch import Machine


class FakeHost:
    def __init__(self, machine):
        self.machine, self.server = machine, None
        extension = machine.home / ".qwen/extensions/dia"
        self.hooks = json.loads((extension / "hooks/hooks.json").read_text())["hooks"]
        self.command = json.loads((extension / "qwen-extension.json").read_text())["mcpServers"]["dia"][
            "command"
        ]
        self.env = machine.env | {"PATH": "/usr/bin:/bin"}

    def start(self):
        self.server = subprocess.Popen(
            [self.command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.env
        )

    def hook(self, name, session="first", **fields):
        payload = json.dumps({"session_id": session, "cwd": str(self.machine.folder), **fields})
        command = self.hooks[name][0]["hooks"][0]["command"]
        done = subprocess.run(
            ["sh", "-c", command], input=payload, capture_output=True, text=True, env=self.env
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def announce(self, session, *args):
        self.hook("PreToolUse", session, tool_name="mcp__dia__dia", tool_input={"args": args})

    def call(self, *args):
        request = {"id": 1, "method": "tools/call", "params": {"name": "dia", "arguments": {"args": args}}}
        self.server.stdin.write(json.dumps(request).encode() + b"\n")
        self.server.stdin.flush()
        return json.loads(self.server.stdout.readline())["result"]["content"][0]["text"]


@pytest.fixture
def host(tmp_path):
    machine = Machine(tmp_path)
    machine.with_hosts("qwen").run("collab", "enable", "--yes")
    host = FakeHost(machine)
    yield host
    if host.server:
        host.server.communicate()


def test_hooks_that_come_before_the_server_are_not_lost(host):
    assert host.hook("SessionStart", "early", source="startup") == ""
    host.start()
    assert "dia: you are " in host.hook("UserPromptSubmit", prompt="half an emoji: \ud83d")
    assert {each["session_id"] for each in host.machine.json("who")} == {"early", "first"}


def test_the_tool_acts_only_as_the_session_that_a_hook_announced(host):
    host.start()
    host.hook("UserPromptSubmit", prompt="Hello")
    assert "E_AMBIGUOUS_SESSION" in host.call("whoami")
    for session in ("first", "second"):
        host.announce(session, "whoami", "--json")
        assert json.loads(host.call("whoami", "--json"))["session_id"] == session
    host.announce("first", "in")
    host.announce("second", "in")
    assert "E_AMBIGUOUS_SESSION" in host.call("in")


def test_input_that_is_not_understood_stops_nothing(host):
    host.start()
    assert host.hook("UserPromptSubmit", session=None) == ""
    assert "dia: you are " in host.hook("UserPromptSubmit", prompt="Hello")


def test_hooks_that_a_running_host_keeps_succeed_after_disable(host):
    host.machine.run("collab", "disable")
    assert [host.hook(name) for name in host.hooks] == [""] * len(host.hooks)


def test_hooks_work_on_after_the_cache_is_emptied(host):
    host.start()
    host.hook("UserPromptSubmit", prompt="Hello")
    (bell,) = host.machine.home.rglob("bell")
    shutil.rmtree(bell.parent.parent)
    assert "dia: you are " in host.hook("UserPromptSubmit", "second", prompt="Hello")
