"""The ways in which a Claude Code session could go deaf, or be held up."""

import json
import os
import time

import pytest

from tests.hosts.harness.notices import PRIMER
from tests.hosts.harness.steps import say, shell

# Claude Code ends a hook after 600 s unless told otherwise. Set this above that for the full proof.
IDLE_SECONDS = int(os.environ.get("DIA_TEST_IDLE_SECONDS", "15"))
# Claude Code's own cap is 8 or 9 wakes in a row without a tool call.
MANY_WAKES = 12
WEEK = 7 * 24 * 3600


@pytest.fixture
def claude(world):
    host = world.host("claude")
    world.enable()
    return host


def test_it_does_not_go_deaf(world, claude, check):
    (world.project / "sub").mkdir()
    session = claude.open()

    with check("many wakes in a row"):
        for _ in range(MANY_WAKES):
            session.wait_woken_by(world.send(session))

    with check("the prompt after an Esc in a woken turn"):
        interrupted = say().held()
        session.script(interrupted)
        world.send(session)
        interrupted.reached()
        session.interrupt()
        session.turn()
        session.wait_woken_by(world.send(session))

    with check("cd"):
        session.run_allowed(shell("cd sub"))
        session.wait_woken_by(world.send(session))

    with check("/clear: the new session adopts the old one"):
        left_over = world.send(session, "--no-wake")
        old, session = session, session.clear()
        first = session.turn()
        assert session.id != old.id
        assert PRIMER in first.text
        assert left_over["body"] in first.text
        assert session.requests == [first]
        assert first.text.count(" notify from ") == 1

    with check("/clear: mail to either address wakes it, once"):
        for address in (session, old):
            mail = world.send(address)
            session.wait_woken_by(mail)
        assert session.turn().text.count(mail["body"]) == 1
        assert [each["session_id"] for each in world.dia_json("who")] == [session.id]


@pytest.mark.slow
@pytest.mark.timeout(IDLE_SECONDS + 120)
def test_it_wakes_after_a_long_idle(world, claude):
    (hooks_file,) = (world.home / ".claude/skills").glob("*/hooks/hooks.json")
    events = json.loads(hooks_file.read_text())["hooks"].values()
    watchers = [
        hook for groups in events for group in groups for hook in group["hooks"] if hook.get("asyncRewake")
    ]
    assert min(hook["timeout"] for hook in watchers) >= WEEK

    session = claude.open()
    with session.staying_silent():
        time.sleep(IDLE_SECONDS)
    session.wait_woken_by(world.send(session))


def test_print_mode_is_not_held_up(world, claude):
    answer = say()
    assert answer.args[0] in claude.run_headless(answer)
    assert time.time() - answer.request.time < 5
    assert PRIMER in answer.request.text
    assert world.pids("dia_cli") == []
