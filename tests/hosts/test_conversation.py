"""Sessions find each other and talk, with nobody typing a command."""

from types import SimpleNamespace

import pytest

from tests.hosts.drivers import DRIVERS, MORE_HOSTS
from tests.hosts.harness.notices import PRIMER
from tests.hosts.harness.steps import dia, shell, undecided
from tests.hosts.harness.waiting import marker


def ask(recipient, body):
    return dia(
        "out", "--to", recipient.id, "--kind", "question", "--subject", "Help", "--body", body, "--json"
    )


@pytest.mark.needs("wake")
def test_two_sessions_register_and_talk(world, host, check):
    asker, answerer = host.open(), host.open()

    with check("both register by themselves"):
        assert asker.id != answerer.id
        listed = {each["session_id"]: each["host"] for each in world.dia_json("who")}
        assert listed == {asker.id: host.family, answerer.id: host.family}

    for session in (asker, answerer):
        with check("the first request has the primer, once"):
            assert session.requests[0].text.count(PRIMER) == 1

        with check("whoami gives each its own id"):
            in_shell, in_tool = shell("dia whoami --json"), dia("whoami", "--json")
            session.run_allowed(in_shell)
            session.run(in_tool)
            assert in_shell.json()["session_id"] == in_tool.json()["session_id"] == session.id

    with check("a question wakes the idle recipient"):
        world.wait_presence(answerer, "idle")
        question, answer = marker("question"), marker("answer")
        reply = undecided()
        answerer.script(reply)
        sent = asker.run(ask(answerer, question)).json()
        assert sent["delivery"]["mode"] == "wake"
        assert question in reply.reached().text
        assert sent["id"] in reply.request.text

    with check("one tool call answers it, and wakes the asker"):
        reply.release_as(dia("reply", sent["id"], "--body", answer))
        asker.wait_heard(answer)
        shown = world.dia_json("show", sent["id"])
        assert (shown["state"], shown["transport"]) == ("replied", f"{host.family}-plugin")


@pytest.mark.parametrize("opencode", ["opencode1", "opencode2"])
def test_a_question_goes_round_all_hosts(world, opencode, check):
    hosts = [world.host(opencode), world.host("codex"), world.host("dsh"), world.host("claude", sandbox=True)]
    pass_round(world, hosts, check)


@pytest.mark.parametrize(
    "first",
    [
        pytest.param(["claude"], id="short"),
        pytest.param(["opencode2", "codex", "dsh", "claude"], id="all"),
    ],
)
@pytest.mark.long_list
def test_a_question_goes_round_the_other_hosts_that_wake(world, first, check):
    names = [name for name in (*first, *MORE_HOSTS) if "wake" not in DRIVERS[name].lacks]
    pass_round(world, [world.host(name) for name in names], check)


def pass_round(world, hosts, check):
    world.enable()
    ring = [host.open() for host in hosts]
    for session in ring:
        world.wait_presence(session, "idle")

    bodies = [marker("question") for _ in ring]
    recipients = [*ring[1:], ring[0]]
    sends = [ask(recipient, body).held() for recipient, body in zip(recipients, bodies, strict=True)]
    for session, send in zip(ring[1:], sends[1:], strict=True):
        session.script(send)
    ring[0].prompt(sends[0])

    # Nobody answers a permission prompt here, so one would stop the ring.
    for sender, recipient, send, body in zip(ring, recipients, sends, bodies, strict=True):
        with check(f"{sender.host.name} wakes {recipient.host.name}"):
            send.release()
            assert send.json()["from"]["session_id"] == sender.id
            assert send.json()["delivery"]["mode"] == "wake"
            recipient.wait_heard(body)
            sender.wait_idle()


def test_the_plugin_also_loads_on_dsh_0_1(world):
    old_dsh = world.host("dsh01")
    world.enable()
    whoami = dia("whoami", "--json")
    old_dsh.run_headless(whoami)
    assert PRIMER in whoami.request.text
    assert whoami.json()["session_id"] == whoami.request.session


@pytest.mark.needs("mid-turn")
def test_a_headless_run_has_mail_between_tool_calls_and_exits(world, host):
    first, second = shell("sleep 0.5").held(), dia("whoami", "--json")
    if host.name == "codex":
        # Hooks can be approved only in the TUI.
        host.open().quit()
    command = host.headless_command(first, second)
    terminal = world.tmux.open(host.name, ["sh", "-c", command], world.project, world.env)
    session = SimpleNamespace(id=first.reached().session)
    assert PRIMER in first.request.text
    mail = world.send(session)
    first.release()
    assert mail["body"] in second.reached().text
    assert second.json()["session_id"] == session.id
    assert terminal.wait_exit() == 0
    world.wait_presence(session, "ended")


def test_two_agents_work_the_skills_loop(world, check):
    opencode, claude = world.host("opencode2"), world.host("claude", sandbox=True)
    world.enable()
    planner, builder = opencode.open(), claude.open(dia("whoami", "--handle", "builder"))

    with check("a task is handed over, and wakes its new owner"):
        first = planner.run(dia("task", "add", "Build it", "--judge", "it builds", "--json")).json()["id"]
        planner.run(dia("task", "add", "Ship it", "--owner", planner.id, "--depends", first))
        take, claim, answer = dia("task", "take", first), dia("claim", "src/"), undecided()
        builder.script(take, claim, answer)
        planner.run(dia("task", "assign", first, "--to", "@builder"))
        assert "doing" in take.result()
        assert "Claimed src" in claim.result()

    with check("a body with quotes arrives whole, and finishing wakes the planner"):
        (handoff,) = world.dia_json("sent", "--session", planner.id)
        body = "Use `parse()`; it's in $HOME/src."
        builder.script(dia("task", "done", first, "--evidence", "it built"), dia("unclaim", "src/"))
        answer.release_as(dia("reply", handoff["id"], "--body", body))
        planner.wait_heard(body)
        planner.wait_heard("Unblocked: Ship it")
        builder.wait_idle()
        assert world.dia_json("status")["problems"] == world.dia_json("claims") == []


def test_the_tool_answers_arguments_that_the_protocol_cannot_carry(world):
    dsh = world.host("dsh")
    world.enable()
    letter = ("out", "--to", "@human", "--subject", "Hello", "--body")
    half_an_emoji, huge = dia(*letter, "cut \ud83d"), dia(*letter, "x" * (3 << 20))
    dsh.open(half_an_emoji, huge)
    assert "Sent m-" in half_an_emoji.result()
    assert "E_TOO_LARGE" in huge.result()
