"""A conversation can always be finished."""

import os

import pytest

from dia.commands.engine.request import Streams
from dia.core.base.errors import DiaError
from dia.core.base.times import DAY
from tests.support import ids


def state(machine, message_id):
    return machine.json(None, "show", message_id)["state"]


def chatter(machine):
    """A note and six replies to it. The last is to web."""
    last = machine.send("api", "web", "Hello")["id"]
    for session in ("web", "api") * 3:
        last = machine.json(session, "reply", last, "And?")["id"]
    return last


def clarified(machine):
    """A question from api to web, web's question back, and the answer to that, which web has read."""
    asked = machine.ask("api", "web")
    asked_back = machine.json("web", "reply", asked, "Which?", "--needs-info")["id"]
    answer = machine.json("api", "reply", asked_back, "That one")["id"]
    machine.json("web", "in")
    return asked, asked_back, answer


def test_a_handoff_can_be_asked_about_again_and_again(peers):
    handoff = peers.send("api", "web", "Take it", "--kind", "handoff")["id"]
    newest = handoff
    for number in range(10):
        asked_back = peers.json("web", "reply", newest, f"And {number}?", "--needs-info")["id"]
        assert peers.json("api", "wait", handoff, "--timeout", "0")["id"] == asked_back
        newest = peers.json("api", "reply", asked_back, "Yes")["id"]
    assert state(peers, handoff) == "needs_info"
    peers.json("web", "reply", newest, "Done")
    assert peers.json("api", "wait", handoff, "--timeout", "0")["body"] == "Done"


def test_chatter_ends_after_three_round_trips(peers):
    last = chatter(peers)
    error = peers.refusal("web", "reply", last, "And?")
    assert (error.code, f"dia reply {last} --kind question" in error.hint) == ("E_HOPS", True)
    assert peers.outcome("web", "out", "--to", "api", "--to", "docs", "Hi", "--reply-to", last) == "E_HOPS"
    (peers.root / "collab/config.json").write_text('{"max_hops": 4}')
    assert peers.json("web", "reply", last, "And?")["hops"] == 7


@pytest.mark.parametrize("flags", [("--kind", "question"), ("--needs-info",)])
def test_a_question_is_never_chatter_and_starts_the_count_again(peers, flags):
    asked = peers.json("web", "reply", chatter(peers), "Really?", *flags)
    assert asked["requires_reply"]
    last = peers.json("api", "reply", asked["id"], "Yes")["id"]
    assert peers.json("web", "reply", last, "Good")["unowed_run"] <= 1


def test_the_person_and_an_owed_answer_are_never_refused(peers):
    (peers.root / "collab/config.json").write_text('{"max_hops": 0}')
    assert peers.json("web", "reply", peers.ask("api", "web"), "Yes")
    assert peers.json("human", "reply", peers.send("api", "@human", "Hello")["id"], "Hi")


@pytest.mark.parametrize(
    "line",
    [
        "reply {asked} 8080",
        "reply {newest} 8080",
        "out --to api 8080 --reply-to {asked}",
        "out --to api 8080 --reply-to {newest}",
        "out --to api 8080 --thread {asked}",
        "out --to api 8080 --kind reply",
        "out --to api 8080 --subject Re:Subject",
    ],
)
def test_any_natural_way_of_answering_ends_the_debt_and_the_wait(peers, line):
    asked, _, newest = clarified(peers)
    answer = peers.json("web", *line.format(asked=asked, newest=newest).split())["id"]
    for awaited in (asked, newest):
        assert peers.json("api", "wait", awaited, "--timeout", "0")["id"] == answer
    assert peers.json("web", "in") == []


@pytest.mark.parametrize(
    "line",
    [
        "out --to docs Know? --reply-to {asked}",
        "out --to api Soon --reply-to {asked} --kind notify",
        "send api Hi",
    ],
)
def test_other_mail_leaves_the_debt(peers, line):
    asked = peers.ask("api", "web")
    peers.json("web", "in")
    text = peers.text("web", *line.format(asked=asked).split())
    assert state(peers, asked) == "delivered"
    assert (f"You still owe it a reply: dia reply {asked}" in text) is ("docs" not in line)


def test_of_two_questions_in_a_thread_a_reply_pays_the_one_above_it(peers):
    asked, _, newest = clarified(peers)
    other = peers.ask("api", "web", "--thread", asked, body="And this?")
    peers.json("web", "in")
    peers.json("web", "reply", newest, "8080")
    assert (state(peers, asked), state(peers, other)) == ("replied", "delivered")


def test_an_unseen_clarification_is_not_finished_unread(peers):
    asked = peers.ask("api", "web")
    unseen = peers.json(
        "api", "reply", peers.json("web", "reply", asked, "Which?", "--needs-info")["id"], "That"
    )
    peers.json("web", "reply", asked, "Never mind: 8080")
    assert state(peers, unseen["id"]) == "pending"


def test_a_reply_to_ones_own_question_back_names_the_right_id(peers):
    asked, asked_back, _ = clarified(peers)
    assert f"dia reply {asked} " in peers.refusal("web", "reply", asked_back, "8080").hint


def test_a_retried_question_back_lands_once(peers):
    asked = peers.ask("api", "web")
    first, again = (peers.json("web", "reply", asked, "Which?", "--needs-info") for _ in range(2))
    assert (again["id"], again["repeat"]) == (first["id"], True)


def test_the_same_words_after_the_first_were_read_are_a_second_message(peers):
    first = peers.send("api", "web", "Rerun the tests")["id"]
    peers.json("web", "in")
    peers.seconds_ahead = 30
    assert peers.send("api", "web", "Rerun the tests")["id"] != first


def test_out_says_sent_before_it_waits_and_the_timeout_names_the_message(peers):
    class Recording(Streams):
        def progress(self, text):
            events.append(text)

        def begin_waiting(self):
            events.append("waits")

    events = []
    with pytest.raises(DiaError, match="E_TIMEOUT") as raised:
        peers.execute("api", "ask", "web", "Port?", "--wait", "0", streams=Recording())
    (asked,) = ids(peers.json("web", "in"))
    assert (events[0].startswith(f"Sent {asked} to web"), events[1:]) == (True, ["waits"])
    assert asked in raised.value.message
    peers.json("web", "reply", asked, "8080")
    assert f"answering {asked}" in peers.text("api", "wait", asked)


@pytest.fixture
def ended(peers):
    """@lead has ended."""
    os.close(peers.host("old"))
    peers.json("old", "whoami", "--handle", "lead")
    peers.end("old")
    return peers


def test_a_handles_mail_comes_with_it_and_adopting_it_takes_the_rest(ended):
    by_handle, by_id = ended.ask("api", "@lead"), ended.ask("docs", "old")
    assert "1 open message came with @lead" in ended.text("web", "whoami", "--handle", "lead")
    assert ids(ended.json("web", "in")) == [by_handle]
    assert ended.json("web", "adopt", "@lead")["messages"] == [by_id]


def test_mail_that_races_the_taking_of_a_handle_reaches_its_holder(ended):
    senders = [[(f"s{s}", "send", "@lead", f"{n}") for n in range(15)] for s in range(2)]
    ended.race([*senders, [("web", "who")] * 5 + [("web", "whoami", "--handle", "lead")]])
    assert len(ended.json("web", "in")) == 30


@pytest.mark.parametrize("is_record_lost", [False, True], ids=["now", "after the gc of dia 0.1"])
def test_after_gc_an_answer_still_reaches_the_adopter(ended, is_record_lost):
    asked, locks = ended.ask("old", "docs"), [ended.host("web"), ended.host("docs")]
    os.close(ended.host("middle"))
    ended.json("middle", "adopt", "old")
    ended.end("middle")
    ended.json("web", "adopt", "middle")
    ended.seconds_ahead = 31 * DAY
    ended.json(None, "gc")
    if is_record_lost:
        (ended.root / "collab/ended/old.json").unlink()
    assert ended.json("docs", "reply", asked, "Late")["to"]["session_id"] == "web"
    for lock in locks:
        os.close(lock)


def test_the_person_closes_anyones_question_and_the_asker_is_told(ended):
    asked = ended.ask("api", "@lead")
    assert ended.json("human", "close", asked, "--reason", "dropped")["state"] == "closed"
    (told,) = ended.notices("api")
    assert (asked in told["subject"], told["body"].startswith("@human closed it"), told["wake"]) == (
        True,
    ) * 3


def test_the_person_hands_an_ended_sessions_work_to_a_live_one(ended):
    asked = ended.ask("api", "@lead")
    assert ended.tool("api", "adopt", "@lead", "--to", "web").error.code == "E_USAGE"
    with pytest.raises(DiaError, match="E_NOT_PERSON"):
        ended.execute(None, "adopt", "@lead", "--to", "web", rights=("machine",))
    ended.end("docs")
    assert ended.outcome(None, "adopt", "@lead", "--to", "docs") == "E_ADOPT"
    assert ended.json(None, "adopt", "@lead", "--to", "web")["messages"] == [asked]
    assert "handed to you" in ended.notices("web")[0]["subject"]
    assert ended.json("web", "reply", asked, "Mine now")["to"]["session_id"] == "api"


def test_an_agent_adopts_no_live_session(peers):
    assert peers.tool("web", "adopt", "api", "--force").error.code == "E_LIVE"
    assert peers.run("adopt", "api", "--force", env={"CODEX_THREAD_ID": "web"}).stderr.startswith("E_LIVE")
