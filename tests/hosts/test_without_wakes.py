"""A host that cannot be woken gets its mail with the next prompt, and senders are told so."""

import pytest

from tests.hosts.drivers import DRIVERS
from tests.hosts.harness import processes
from tests.hosts.harness.notices import PRIMER, reminds_of_reply
from tests.hosts.harness.steps import dia, fail, guarded, say, shell
from tests.hosts.harness.waiting import marker, until
from tests.hosts.test_failures import DIA_PROCESS
from tests.hosts.test_person import problems

pytestmark = pytest.mark.long_list

UNWOKEN = [
    *(pytest.param(name, {}, id=name) for name, driver in DRIVERS.items() if "wake" in driver.lacks),
    pytest.param("copilot", {"experimental": False}, id="copilot"),
]


@pytest.mark.parametrize(("name", "options"), UNWOKEN)
def test_mail_waits_for_the_next_prompt(world, name, options, check):
    host = world.host(name, **options)
    world.enable()
    session = host.open(env={"CODEX_THREAD_ID": "outer-session"})
    world.wait_presence(session, "idle")

    with check("no turn starts, and the sender hears why"):
        with session.staying_silent():
            mail = world.send(session)
        assert (mail["delivery"]["mode"], mail["delivery"]["reason"]) == ("next-prompt", "unattended")
        assert world.state_of(mail) == "pending"

    with check("the next prompt brings it, and the person's own words"):
        words = marker("words")
        assert "next prompt" in world.as_person("say", session.id, words)
        heard = session.turn().text
        assert (heard.count(mail["body"]), heard.count(f"):\n{words}\n")) == (1, 1)
        assert world.state_of(mail) == "delivered"

    with check("mail that comes during the last answer makes the turn longer"):
        last_words = say().held()
        session.prompt(last_words)
        (world.project / "private.txt").write_text(private := marker("private"))
        question = world.send(session, "--kind", "question", body=f"{marker('body')} @private.txt")
        last_words.release()
        session.wait_woken_by(question)
        assert not session.has_heard(private)
        world.wait_presence(session, "idle")

    with check("its shell is its own, though the host was started from another's"):
        assert session.run_allowed(shell("dia whoami --json")).json()["session_id"] == session.id

    with check("the person can peek at its answer"):
        session.turn(answer := say())
        until(lambda: answer.args[0] in world.as_person("peek", session.id), "the answer to show")

    with check("an open permission prompt shows, and clears"):
        step = guarded()
        session.prompt(step)
        until(lambda: "approval" in problems(world), "the prompt to show")
        session.answer_permission(step)
        session.wait_idle()
        world.wait_presence(session, "idle")
        assert "approval" not in problems(world)

    with check("after Esc it is idle, and the sender hears that mail waits"):
        session.prompt(say().held())
        session.interrupt()
        world.wait_presence(session, "idle")
        session.receive(world.send(session))

    with check("a failed turn shows"):
        session.prompt(fail())
        until(lambda: "error" in problems(world), "the error to show")
        world.wait_presence(session, "idle")
        session.wait_not_busy()
        session.turn()
        assert "error" not in problems(world)

    with check("the primer and the owed reply outlast compaction"):
        session.compact()
        request = session.turn()
        assert PRIMER in request.text
        assert reminds_of_reply(request, question)

    with check("mail and the tool work after kill -9 of dia's process"):
        pids = world.pids("-m dia_cli")
        processes.kill(pids)
        until(lambda: set(world.pids("-m dia_cli")) - set(pids), "another process")
        world.wait_presence(session, "idle")
        session.receive(world.send(session))
        assert session.run(dia("whoami", "--json")).json()["session_id"] == session.id

    with check("a cleared session is a new one, and has the tool"):
        session = session.clear()
        assert session.run(dia("whoami", "--json")).json()["session_id"] == session.id
        assert session.requests[0].text.count(PRIMER) == 1

    with check("mail for a session that was quit waits until it is resumed"):
        session.quit()
        world.wait_presence(session, "ended")
        until(lambda: not world.pids(DIA_PROCESS), "dia's process to end")
        mail = world.send(session)
        assert mail["delivery"]["mode"] == "ended"
        last_words = session.requests[-1].step.args[0]
        session.resume()
        if name == "gemini":
            # It takes input before it has loaded the conversation, and can then drop it.
            session.terminal.wait_for(last_words)
        assert mail["body"] in session.turn().text

    with check("the host works with dia gone"):
        (world.home / ".local/share/dia/bin/dia").unlink()
        assert "working" in session.run_allowed(shell("echo working")).result()
