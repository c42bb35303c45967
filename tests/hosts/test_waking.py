"""A wake changes nothing else, and does not come when it should not."""

import pytest

from tests.hosts.drivers.base import AskingSession, TuiSession
from tests.hosts.harness.notices import PRIMER
from tests.hosts.harness.steps import dia, say, shell
from tests.hosts.harness.waiting import marker, until


@pytest.mark.needs("wake")
def test_a_wake_respects_the_person(world, host, check):
    session = host.open(plan=host.can("plan"))

    if host.can("plan"):
        with check("plan mode and the model are kept"):
            wake = session.wait_woken_by(world.send(session))
            assert wake.model == host.other_model
            assert session.is_planning()

    with check("no wake after Esc"):
        session.prompt(say().held())
        session.interrupt()
        with session.staying_silent():
            mail = world.send(session)
        assert mail["delivery"]["mode"] == "next-prompt"

    with check("the next prompt brings the mail and ends the pause"):
        assert mail["body"] in session.turn().text
        session.wait_woken_by(world.send(session))

    with check("--no-wake does not"), session.staying_silent():
        assert world.send(session, "--no-wake")["delivery"]["mode"] == "next-prompt"

    if isinstance(session, TuiSession):
        with check("a half-typed prompt is kept"):
            draft = marker("draft")
            session.terminal.type(draft)
            session.wait_heard(world.send(session)["body"])
            session.terminal.wait_for(session.requests[-1].step.args[0])
            assert draft in session.screen()
            assert not session.has_heard(draft)


@pytest.mark.needs("wake")
def test_esc_with_mail_waiting_stays_stopped(world, host, check):
    session = host.open()
    started = world.project / "started"
    session.prompt(shell(f"touch {started}; sleep 60"))
    if host.name == "claude":
        until(lambda: started.exists() or session.terminal.press("Enter"), "the tool to be allowed")
    elif isinstance(session, AskingSession):
        until(
            lambda: started.exists() or (session.asks_permission() and session.terminal.press("Enter")),
            "the tool to be allowed",
        )
    until(started.exists, "the tool to run")
    mail = world.send(session)

    with check("Esc during a tool call starts no turn"), session.staying_silent():
        session.interrupt()

    with check("the next prompt has the mail, once"):
        assert session.turn().text.count(mail["body"]) == 1

    if isinstance(session, TuiSession):
        with check("the person sees that a wake came from dia"):
            session.wait_woken_by(world.send(session))
            session.terminal.wait_for(session.wake_text)


def test_mail_outlasts_a_prompt_that_is_stopped_before_its_answer(world, host):
    session = host.open()
    world.wait_presence(session, "idle")
    mail = world.send(session, "--no-wake")
    assert mail["body"] in session.prompt(say().held()).text
    session.interrupt()
    heard = session.turn().text
    assert (heard.count(mail["body"]), PRIMER in heard) == (1, True)

    # Qwen runs a wake again by itself, if it is stopped before its answer.
    if host.can("wake") and host.name != "qwen":
        world.wait_presence(session, "idle")
        session.script(say().held())
        session.wait_heard((mail := world.send(session))["body"])
        session.interrupt()
        assert session.turn().text.count(mail["body"]) == 1


@pytest.mark.needs("wake")
def test_a_ring_that_answers_everything_runs_down(world, host, check):
    budget = 2
    world.configure_dia(wake_budget=budget)
    ring = [host.open() for _ in range(3)]
    batons = [marker("baton")]

    def pass_on(place):
        def responder(request):
            if (len(batons) - 1) % len(ring) != place or batons[-1] not in request.text:
                return None
            batons.append(marker("baton"))
            successor = ring[(place + 1) % len(ring)]
            return dia("out", "--to", successor.id, "--subject", "Yours", "--body", batons[-1])

        return responder

    for place, session in enumerate(ring):
        session.respond(pass_on(place))

    with check("dia's own wakes do not refill the budget"):
        world.send(ring[0], body=batons[0])
        until(lambda: len(batons) > budget * len(ring), "the budget to be used")
        with ring[0].staying_silent():
            ring[-1].wait_idle()
        assert len(batons) == budget * len(ring) + 1

    with check("the person is told once"):
        told = world.dia_json("in", "--session", "human")
        assert [mail["from"]["session_id"] for mail in told] == ["dia"]

    with check("a sender is told the truth"):
        assert world.send(ring[0])["delivery"]["mode"] == "next-prompt"

    with check("a person's prompt brings the mail and refills the budget"):
        ring[0].respond(None)
        assert batons[-1] in ring[0].turn().text
        ring[0].wait_woken_by(world.send(ring[0]))


@pytest.mark.slow
def test_opencode_2_wakes_after_unloading_the_idle_folder(world):
    opencode = world.host("opencode2", experimental={"location_idle_timeout": "1 second"})
    world.enable()
    unloaded = opencode.watch_for_unload()
    session = opencode.open()
    until(unloaded.exists, "opencode to unload the folder", timeout=150)
    mail = world.send(session)
    assert mail["delivery"]["mode"] == "wake"
    session.wait_woken_by(mail)
