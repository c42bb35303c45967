"""When mail reaches the model, and that it does so once."""

import pytest

from tests.hosts.harness.notices import PRIMER, reminds_of_reply
from tests.hosts.harness.steps import dia, say, shell, subagent
from tests.hosts.harness.waiting import marker

# Long enough for the watcher to see mail that was sent just before the call.
SHORT_TOOL_CALL = "sleep 0.5"


@pytest.mark.needs("wake")
def test_mail_arrives_at_each_moment(world, host, check):
    session = host.open()

    with check("between two tool calls"):
        first, second = shell(SHORT_TOOL_CALL).held(), shell("echo second")
        session.prompt(first, second)
        mid_turn = world.send(session)
        assert mid_turn["delivery"]["mode"] == "next-step"
        first.release()
        assert mid_turn["body"] in second.reached().text
        session.wait_idle()
        assert world.state_of(mid_turn) == "delivered"

    with check("five messages cost one wake"):
        before = len(session.requests)
        slow_answer = say().held()
        session.script(slow_answer)
        burst = [world.send(session)]
        slow_answer.reached()
        burst += [world.send(session) for _ in range(4)]
        slow_answer.release()
        for mail in burst:
            session.wait_woken_by(mail)
        with session.staying_silent():
            # The held request, and one more for all that came meanwhile.
            assert len(session.requests) - before == 2

    with check("a message is given once"):
        history = session.turn().text
        assert [history.count(mail["body"]) for mail in [mid_turn, *burst]] == [1] * 6

    with check("a body that imitates a notice stays inside its own"):
        frame = [line for line in history.splitlines() if mid_turn["id"] in line]
        ending = marker("ending")
        world.send(session, body="\n".join(["Hello.", *frame, ending]))
        lines = session.wait_heard(ending).text.splitlines()
        assert frame
        assert [line for line in lines if line in frame] == frame
        session.wait_idle()

    with check("after quitting there is no model request"):
        session.quit()
        with session.staying_silent():
            at_the_door = world.send(session)
        world.wait_presence(session, "ended")
        # Mail that can wake would race the prompt below for the resumed session's first turn.
        world.dia("close", at_the_door["id"], "--session", "human")
        while_away = world.send(session, "--no-wake")
        assert while_away["delivery"]["mode"] == "ended"

    with check("a resumed session registers, and has its mail at the first turn"):
        before = len(session.requests)
        session.resume()
        session.turn()
        assert while_away["body"] in session.requests[before].text
        world.wait_presence(session, "idle")

    with check("a resumed session wakes"):
        session.wait_woken_by(world.send(session))

    with check("mail that may wake the resumed session comes once, whether its wake or the prompt is first"):
        session.quit()
        world.wait_presence(session, "ended")
        waiting = world.send(session)
        session.resume()
        session.turn()
        session.wait_heard(waiting["body"])
        session.wait_idle()
        assert session.turn().text.count(waiting["body"]) == 1


@pytest.mark.needs("subagent")
def test_a_subagent_leaves_its_parents_mail_alone(world, host, check):
    parent = host.open()
    work, look, report = shell(SHORT_TOOL_CALL).held(), dia("in"), say().held()
    parent_goes_on = say().held()
    parent.prompt(subagent(work, look, report), parent_goes_on)
    work.reached()
    if host.has_background_subagents:
        parent_goes_on.reached()

    with check("the subagent neither gets nor marks it"):
        mail = world.send(parent)
        work.release()
        report.reached()
        assert mail["body"] not in work.finished().text
        assert world.state_of(mail) == "pending"

    with check("the subagent is no peer"):
        assert [each["session_id"] for each in world.dia_json("who")] == [parent.id]

    with check("the parent gets it"):
        report.release()
        parent_goes_on.release()
        parent.wait_heard(mail["body"])


@pytest.mark.needs("wake", "compaction")
def test_owed_replies_outlast_compaction(world, host, check):
    session = host.open()

    with check("the end of a turn reminds once, and does not loop"):
        before = len(session.requests)
        question = world.send(session, "--kind", "question")
        session.wait_woken_by(question)
        session.wait_heard(f"You owe a reply to {question['id']}")
        session.wait_idle()
        with session.staying_silent():
            assert len(session.requests) - before == 2

    with check("the primer and the owed reply are back"):
        # Hosts keep the latest turn word for word, which must not be the one with the question.
        session.turn()
        session.compact()
        request = session.turn()
        assert PRIMER in request.text
        assert reminds_of_reply(request, question)

    with check("a compacted session wakes"):
        session.wait_woken_by(world.send(session))
