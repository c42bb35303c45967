"""The ways in which a Claude Code session could go deaf, or be held up."""

import json
import os
import time

import pytest

from tests.hosts.drivers.base import write_file
from tests.hosts.harness.notices import PRIMER
from tests.hosts.harness.steps import dia, fail, say, shell, subagent
from tests.hosts.harness.waiting import marker, until

# Longer than any time limit on a mod's hooks. Set it higher for a longer proof.
IDLE_SECONDS = int(os.environ.get("DIA_TEST_IDLE_SECONDS", "15"))
# Claude Code's own cap is 8 or 9 wakes in a row without a tool call.
MANY_WAKES = 12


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


def test_esc_at_a_permission_prompt_stops_the_session(world, claude):
    session = claude.open()
    session.prompt(shell("touch asked"))
    until(session.asks_permission, "the permission prompt")
    until(lambda: not session.asks_permission() or session.terminal.press("Escape"), "the prompt to close")
    world.wait_presence(session, "idle")
    with session.staying_silent():
        assert world.send(session)["delivery"]["reason"] == "paused"


def test_a_session_lives_while_any_terminal_has_it(world, claude, check):
    first = claude.open()
    second = claude.session_class(claude, first.cwd, {})
    second.id = first.id
    for leaving, staying in ((second, first), (first, second)):
        with check(f"the {'second' if leaving is second else 'first'} terminal quits"):
            second.resume()
            until(lambda: len(world.pids("dia_cli")) == 2, "both to have their process")
            second.turn()
            leaving.quit()
            until(lambda: len(world.pids("dia_cli")) == 1, "the one that quit to leave")
            mail = world.send(staying)
            assert mail["delivery"]["mode"] == "wake"
            staying.wait_woken_by(mail)


def test_a_subagents_api_error_leaves_its_parent_as_it_is(world, claude):
    session = claude.open()
    failure, goes_on = fail().held(), say().held()
    session.prompt(subagent(failure), goes_on)
    goes_on.reached()
    failure.release()
    activity = world.home / f".dia/collab/activity/{session.id}.json"
    until(
        lambda: failure.request and not json.loads(activity.read_text())["subagents"], "the subagent to end"
    )
    assert (world.presence(session), world.listing(session)["needs"]) == ("busy", None)
    mail = world.send(session)
    goes_on.release_as(shell("dia in"))
    session.allow(goes_on)
    assert mail["body"] in goes_on.result()
    assert world.dia_json("show", mail["id"])["transport"] == "file"


def test_claudes_own_messages_refill_no_budget(world, claude):
    world.configure_dia(wake_budget=1)
    session, other = claude.open(), claude.open()
    session.wait_woken_by(world.send(session))
    record = json.loads((world.home / f".claude/sessions/{session.terminal.pid}.json").read_text())
    word = marker("word")
    other.run_allowed(claude.native_message(record["name"], word))
    session.wait_heard(word)
    session.wait_idle()
    world.wait_presence(session, "idle")
    assert world.send(session)["delivery"]["reason"] == "wake-budget"


def test_nothing_reads_a_denied_file_unasked(world, claude, check):
    secret, settings = marker("secret"), world.home / ".claude/settings.json"
    (world.project / ".env").write_text(secret)
    write_file(
        settings,
        {"permissions": json.loads(settings.read_text())["permissions"] | {"deny": ["Read(./.env)"]}},
    )
    words = ("out", "--to", "@human", "--subject", "s", "--body-file", ".env", "--json")
    session = claude.open()

    with check("the tool refuses"):
        assert "E_USAGE" in session.run(dia(*words)).result()

    with check("the shell asks"):
        session.prompt(shell(f"dia {' '.join(words)}"))
        until(session.asks_permission, "the permission prompt")
    assert not session.has_heard(secret)


def test_a_long_wait_by_the_tool_gets_its_answer(world, claude):
    """A mod's hooks have 10 s, and the body of its tool must not."""
    world.dia("whoami", "--session", "peer")
    session, ask = (
        claude.open(),
        dia("out", "--to", "peer", "--subject", "Port?", "--body", "Which?", "--wait"),
    )
    session.prompt(ask)
    (question,) = until(lambda: world.dia_json("in", "--session", "peer"), "the question")
    time.sleep(11)
    world.dia("reply", question["id"], "--body", "8080", "--session", "peer")
    assert "> 8080" in ask.result()
