"""What every host must do, in one start of it. CI runs only this on MORE_HOSTS."""

import pytest

from tests.hosts.drivers import MORE_HOSTS
from tests.hosts.harness.notices import PRIMER
from tests.hosts.harness.steps import dia, shell, undecided
from tests.hosts.harness.waiting import marker


@pytest.mark.essential
@pytest.mark.parametrize("bare_host", MORE_HOSTS, indirect=True)
def test_a_session_registers_gets_mail_and_answers(world, host, check):
    world.dia("whoami", "--session", "outer-session")
    # As if it were started from the shell of another host.
    session = host.open(env={"CODEX_THREAD_ID": "outer-session"})

    with check("it registers once, as itself, and has the primer and the skill"):
        listed = {each["session_id"]: each["host"] for each in world.dia_json("who")}
        listed.pop("outer-session", None)
        assert listed == {session.id: host.family}
        assert session.requests[0].text.count(PRIMER) == 1
        assert "dia-msg" in str(session.requests[0].body)

    with check("its shell has its identity"):
        assert session.run_allowed(shell("dia whoami --json")).json()["session_id"] == session.id

    with check("mail reaches a running turn"):
        first = dia("whoami", "--json").held()
        session.prompt(first)
        mail = world.send(session)
        assert mail["delivery"]["mode"] == "next-step"
        assert mail["delivery"]["reason"] == ("busy" if host.can("mid-turn") else "turn-end")
        first.release()
        assert first.json()["session_id"] == session.id
        assert (mail["body"] in first.finished().text) == host.can("mid-turn")
        session.wait_woken_by(mail)

    with check("a question reaches it when it is idle, and the tool answers without asking"):
        world.wait_presence(session, "idle")
        session.script(reply := undecided())
        # In a person's prompt, most hosts would put the file in the place of its name.
        (world.project / "private.txt").write_text(private := marker("private"))
        question = world.send(session, "--kind", "question", body=f"{marker('body')} @private.txt")
        reply.release_as(dia("reply", question["id"], "--body", marker("answer")))
        session.receive(question)
        assert world.state_of(question) == "replied"
        assert session.requests[-1].text.count(question["body"]) == 1
        assert not session.has_heard(private)
