"""Codex's prompt hook, answered by the watcher that sent the wake."""

import fcntl
import os
import subprocess

import pytest

from dia.live.notices import FIXED_WAKE
from tests.adapters.test_hooks import HANG, Hooks
from tests.support import eventually


class Woken(Hooks):
    """A session whose watcher has queued a wake, which nothing has taken yet."""

    def __init__(self, machine):
        super().__init__(machine, "codex")
        self.pipe = machine.home / ".local/share/dia/codex/s1.pipe"
        (machine.home / "codex").symlink_to("/bin/true")
        self.env["PATH"] += f":{machine.home}"
        self.fire("SessionStart", source="startup")
        self.watcher = self.start_watcher(quiet=False)
        self.mail = machine.send("human", "s1", "Héllo \\n 100%")
        eventually(self.pipe.exists)

    def wake(self, **fields):
        return self.fire("UserPromptSubmit", **{"prompt": FIXED_WAKE} | fields)

    def state(self):
        return self.machine.json(None, "show", self.mail["id"])["state"]


@pytest.fixture
def woken(machine):
    hooks = Woken(machine)
    yield hooks
    hooks.watcher.kill()
    hooks.watcher.wait()
    hooks.watcher.stdout.close()


def test_a_wakes_hook_starts_no_python(woken):
    woken.launcher.unlink()
    assert woken.state() == "pending"
    assert "Héllo \\\\n 100%" in woken.wake()
    eventually(lambda: not woken.pipe.exists())
    assert (woken.state(), woken.machine.json(None, "who")[0]["presence"]) == ("delivered", "busy")


@pytest.mark.parametrize(
    "fields",
    [{"session_id": "other"}, {"agent_id": "helper"}, {"session_id": "other", "cwd": '/"session_id":"s1"'}],
)
def test_nobody_else_gets_the_answer(woken, fields):
    assert "Héllo" not in woken.wake(**fields)
    assert "Héllo" in woken.wake()


def test_a_long_prompt_that_crosses_the_wake_arrives_whole(woken):
    assert "Héllo" in woken.wake(prompt=f'"prompt":"{FIXED_WAKE}"' + "中" * 50_000)
    assert woken.wake() == ""
    assert woken.log.read_text() == ""


def test_the_hook_works_on_without_the_watcher(woken):
    woken.watcher.kill()
    woken.watcher.wait()
    assert "Héllo" in woken.wake()
    woken.fire("SessionEnd")
    assert not woken.pipe.exists()


def test_a_locked_store_and_an_open_input_hold_nothing_up(woken):
    pipe, command = subprocess.PIPE, woken.command("UserPromptSubmit")
    with open(woken.machine.root / "collab/locks/s1.delivery") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=woken.env) as hook:
            os.write(hook.stdin.fileno(), woken.payload("UserPromptSubmit", prompt=FIXED_WAKE))
            assert (hook.wait(HANG), hook.stdout.read()) == (0, b"")
    assert "Héllo" in woken.wake()
