import pytest

from dia.core.base.times import DAY, HOUR
from tests.support import ids


def state(machine, message_id):
    return machine.json(None, "show", message_id)["state"]


def question_in(machine, wanted):
    asked = machine.ask("api", "web", "--deadline", "1h")
    steps = {
        "delivered": ("in",),
        "acked": ("ack", asked),
        "needs_info": ("reply", asked, "Which?", "--needs-info"),
        "replied": ("reply", asked, "Yes"),
        "closed": ("close", asked),
    }
    if wanted in steps:
        machine.json("web", *steps[wanted])
    machine.seconds_ahead = 2 * HOUR * (wanted == "escalated")
    assert state(machine, asked) == wanted
    return asked


@pytest.mark.parametrize(
    ("before", "after_ack"),
    [("pending", "acked"), ("delivered", "acked"), *((s, s) for s in ("acked", "needs_info", "escalated"))],
)
@pytest.mark.parametrize(("words", "end"), [(("reply", "Yes"), "replied"), (("close",), "closed")])
def test_from_every_open_state(peers, before, after_ack, words, end):
    asked = question_in(peers, before)
    assert peers.json("web", "ack", asked)["state"] == after_ack
    peers.json("web", words[0], asked, *words[1:])
    assert state(peers, asked) == end
    assert not peers.inbox_file("web", asked).exists()


@pytest.mark.parametrize("end", ["replied", "closed"])
def test_finished_mail_stays_as_it_is(peers, end):
    asked = question_in(peers, end)
    before = peers.json(None, "show", asked)
    assert peers.outcome("web", "ack", asked) == peers.outcome("web", "reply", asked, "More") == "E_STATE"
    assert peers.json("web", "close", asked, "--reason", "duplicate") == before


def test_in_shows_the_parties_the_subject_and_the_reply_command(peers):
    peers.json("api", "whoami", "--name", "API work")
    peers.json("docs", "claim", "README.md")
    asked = peers.ask("api", "web", body="x" * 2001)
    lines = peers.text("web", "in").splitlines()
    assert lines[1:4] == ['from "API work" (api) to web', 'subject: "Subject"', "> " + "x" * 2000]
    assert lines[4].endswith(f"dia show {asked}")
    assert lines[5] == f"answer: dia reply {asked} --body …"
    assert lines[-1] == 'Others hold 1 claim here: "README.md" (docs)'
    assert state(peers, asked) == "delivered"


def test_in_puts_new_questions_first_and_marks_only_what_it_shows(peers):
    seen = peers.send("api", "web", "Seen")["id"]
    peers.json("web", "in")
    peers.seconds_ahead = 0.5
    new = peers.send("api", "web", "New")["id"]
    peers.seconds_ahead = 1
    owed = peers.ask("api", "web")
    assert ids(peers.json("web", "in", "--limit", "1")) == [owed]
    assert state(peers, new) == "pending"
    peers.seconds_ahead = 2
    assert ids(peers.json("web", "in")) == [new, owed, seen]


def test_ack_shows_to_the_sender_and_wakes_nobody(peers):
    asked = peers.ask("api", "web")
    peers.json("web", "ack", asked, "--note", "after lunch")
    assert state(peers, asked) == "acked"
    assert "after lunch" in peers.text("api", "sent")
    assert peers.json("api", "in") == peers.json("web", "in", "--unread") == []
    assert peers.text("web", "in").split("\n\n")[0].count("\n") == 0
    assert peers.json("web", "ack", asked)["ack_note"] == "after lunch"


def test_closed_mail_shows_only_with_all(peers):
    sent = peers.send("api", "web", "Hello")["id"]
    assert peers.json("web", "close", sent)["closure_reason"] == "done"
    assert peers.json("web", "in", "--unread") == peers.json("web", "in") == peers.json("api", "sent") == []
    assert ids(peers.json("web", "in", "--all")) == ids(peers.json("api", "sent", "--all")) == [sent]
    assert peers.notices("api") == []


def test_a_reply_joins_the_thread_and_finishes_the_original(peers):
    asked = peers.ask("api", "web")
    answer = peers.json("web", "reply", asked, "8080")
    original, reply = peers.json(None, "thread", answer["thread_id"])
    assert (original["state"], original["reply_id"]) == ("replied", answer["id"])
    assert (reply["kind"], reply["hops"], reply["reply_to"], reply["requires_reply"]) == (
        "reply",
        1,
        asked,
        False,
    )


def test_asking_back_is_itself_owed_a_reply(peers):
    assert peers.json("web", "reply", peers.ask("api", "web"), "Which?", "--needs-info")["requires_reply"]


def test_of_racing_replies_one_lands(peers):
    asked = peers.ask("api", "web")
    assert peers.race([[("web", "reply", asked, f"Answer {n}")] for n in range(5)]).count(["E_STATE"]) == 4
    assert len(peers.json("api", "in")) == 1


@pytest.mark.parametrize("verb", ["ack", "close"])
def test_one_bad_id_refuses_the_whole_command(peers, verb):
    mine, others = peers.ask("api", "web"), peers.ask("api", "docs")
    assert peers.outcome("web", verb, mine, others) == "E_NOT_RECIPIENT"
    assert peers.outcome("web", verb, mine, "m-00000000-1") == "E_NOT_FOUND"
    assert state(peers, mine) == "pending"


def test_only_the_recipient_replies(peers):
    assert peers.outcome("api", "reply", peers.ask("api", "web"), "Myself") == "E_NOT_RECIPIENT"


def test_a_sender_who_was_owed_a_reply_is_told_once_and_cannot_answer(peers):
    asked = peers.ask("api", "web")
    for _ in range(2):
        peers.json("web", "close", asked, "--reason", "escalated")
    (told,), (escalation,) = peers.notices("api"), peers.notices("human")
    assert (told["kind"], told["wake"]) == ("notify", True)
    assert asked in told["subject"]
    assert asked in escalation["subject"]
    assert peers.outcome("api", "reply", told["id"], "Why?") == "E_STATE"


def test_a_sender_withdraws_and_nobody_is_told(peers):
    peers.json("api", "close", peers.ask("api", "web"), "--reason", "dropped")
    assert peers.json("web", "in") == peers.json("api", "in") == []


@pytest.mark.parametrize("line", ["web in", "api sent", "docs show ID", "docs thread ID"])
def test_whoever_reads_overdue_mail_escalates_it_and_tells_once(peers, line):
    asked = peers.ask("api", "web", "--deadline", "1h")
    peers.json("web", "reply", peers.ask("docs", "web", "--deadline", "1h"), "In time")
    peers.seconds_ahead = HOUR + 1
    for _ in range(2):
        assert "escalated" in peers.text(*line.replace("ID", asked).split())
    assert [len(peers.notices(session)) for session in ("api", "human", "docs")] == [1, 1, 0]


def test_shown_mail_that_is_owed_nothing_is_closed_a_day_later(peers):
    shown, owed = peers.send("api", "web", "FYI")["id"], peers.ask("api", "web")
    peers.json("web", "in")
    unseen = peers.send("api", "web", "Unseen")["id"]
    peers.seconds_ahead = DAY + 1
    assert ids(peers.json("web", "in")) == [unseen, owed]
    assert peers.json(None, "show", shown)["closure_reason"] == "no-follow-on"


def test_the_v1_verbs_are_other_names(peers):
    sent = peers.json("api", "msg", "send", "--to", "web", "--subject", "S", "Hello")["id"]
    assert ids(peers.json("web", "msg", "inbox")) == [sent]
    assert peers.json("web", "msg", "ack", sent)["state"] == "acked"
    answer = peers.json("web", "msg", "reply", sent, "Hi")["id"]
    assert ids(peers.json(None, "msg", "thread", sent)) == [sent, answer]
