import os
from datetime import datetime

import orjson
import pytest

from dia.core.mail import envelope
from tests.support import ids

AWKWARD = "\"'`$(x)` \\ 中文\r\n\t" * 10_000
FIELDS = {
    *("schema", "id", "thread_id", "seq", "from", "to", "kind", "subject", "body", "body_bytes", "refs"),
    *("requires_reply", "deadline", "hops", "reply_to", "reply_id", "idempotency_key", "created_at", "state"),
    *("transport", "degraded_reason", "closure_reason", "ack_note"),
    *("delivered_at", "acked_at", "replied_at", "closed_at"),
}


def test_the_envelope_has_every_field(peers):
    sent = peers.send("api", "web", "Héllo", "--ref", "task=t-1", "--ref", "commit=a=b")
    stored = orjson.loads(peers.inbox_file("web", sent["id"]).read_bytes())
    assert stored.keys() >= FIELDS
    assert sent.items() >= stored.items()
    expected = {
        "schema": 2,
        "seq": 1,
        "from": {
            "session_id": "api",
            "display_name": "manual:api",
            "host": "manual",
            "cwd": str(peers.project),
        },
        "to": {"session_id": "web", "display_name": "manual:web", "host": "manual"},
        "kind": "notify",
        "body_bytes": 6,
        "refs": {"task": "t-1", "commit": "a=b"},
        "requires_reply": False,
        "idempotency_key": f"{sent['thread_id']}#1",
        "state": "pending",
        "transport": "file",
    }
    assert stored.items() >= expected.items()
    assert sent["delivery"].keys() == {"mode", "reason", "hint"}


@pytest.mark.parametrize(
    ("flags", "owed"),
    [
        ("--kind question", True),
        ("--kind handoff", True),
        ("--kind reply", False),
        ("--requires-reply", True),
    ],
)
def test_which_mail_is_owed_a_reply(peers, flags, owed):
    assert peers.send("api", "web", "Hello", *flags.split())["requires_reply"] is owed


def test_a_body_file_is_copied(peers):
    (peers.project / "note.md").write_bytes(AWKWARD.encode())
    sent = peers.json("api", "out", "--to", "web", "--subject", "S", "--body-file", "note.md")
    (peers.project / "note.md").unlink()
    assert peers.json("web", "in")[0]["body"] == AWKWARD
    assert (peers.root / f"collab/bodies/{sent['id']}.md").read_bytes() == AWKWARD.encode()


def test_200_kb_survive_stdin_on_out_and_reply(peers):
    def piped(*words):
        return orjson.loads(peers.run(*words, "--json", input=AWKWARD.encode(), encoding=None).stdout)["id"]

    asked = piped("out", "--to", "web", "--subject", "S", "--body", "-", "--session", "api")
    piped("reply", asked, "--body-file", "-", "--session", "web")
    assert len(AWKWARD.encode()) == 200_000
    assert [message["body"] for message in peers.json(None, "thread", asked)] == [AWKWARD, AWKWARD]


@pytest.mark.parametrize(("size", "inline"), [(65_536, True), (65_537, False), (262_144, False)])
def test_a_body_over_64_kib_lies_beside_its_envelope(peers, size, inline):
    sent = peers.send("api", "web", "\x01" * size)
    stored = orjson.loads(peers.inbox_file("web", sent["id"]).read_bytes())
    assert (stored["body_ref"] is None) is inline
    assert peers.json(None, "show", sent["id"])["body"] == "\x01" * size


def test_a_deadline_with_no_offset_is_local_time(peers):
    words = ("out", "--to", "web", "--subject", "S", "Hi", "--deadline", "2040-01-01T08:00", "--json")
    sent = orjson.loads(peers.run(*words, "--session", "api", env={"TZ": "XXX-8"}).stdout)
    assert datetime.fromisoformat(sent["deadline"]) == datetime.fromisoformat("2040-01-01T00:00Z")


def test_reply_to_goes_on_in_the_thread_and_leaves_the_original(peers):
    asked = peers.ask("api", "web")
    passed_on = peers.send("web", "docs", "Do you know?", "--reply-to", asked)
    assert (passed_on["seq"], passed_on["hops"], passed_on["reply_to"]) == (2, 1, asked)
    assert peers.send("api", "docs", "Also", "--thread", passed_on["thread_id"])["hops"] == 0
    assert peers.json(None, "show", asked)["state"] == "pending"
    unknown = ("--thread", "th-00000000")
    assert peers.outcome("api", "out", "--to", "web", "--subject", "S", "Hi", *unknown) == "E_NOT_FOUND"


def test_a_key_returns_the_first_message_for_one_sender_and_recipient(peers):
    key = ("--idempotency-key", "release")
    first = peers.send("api", "web", "One", *key)
    peers.json("web", "close", first["id"])
    again = peers.send("api", "web", "Two", *key)
    assert (again["id"], again["body"], again["repeat"]) == (first["id"], "One", True)
    assert not peers.send("api", "docs", "One", *key)["repeat"]
    assert not peers.send("docs", "web", "One", *key)["repeat"]


def test_the_default_key_can_be_repeated_too(peers):
    first = peers.send("api", "web", "One")
    assert peers.send("api", "web", "Two", "--idempotency-key", first["idempotency_key"])["id"] == first["id"]


def test_an_equal_send_is_a_retry_and_says_so(peers):
    first = peers.send("api", "web", "Hello", "--deadline", "1h")["id"]
    again = peers.text("api", "out", "--to", "web", "--subject", "Subject", "Hello", "--deadline", "1h")
    assert again.startswith(f"Already sent as {first}")
    assert ids(peers.json("web", "in")) == [first]


@pytest.mark.parametrize(
    "between",
    [
        lambda peers, first: setattr(peers, "seconds_ahead", 61),
        lambda peers, first: peers.json("web", "ack", first),
        lambda peers, first: peers.send("api", "web", "Other"),
        lambda peers, first: peers.send("api", "docs", "Other"),
        lambda peers, first: peers.send("api", "web", "Other", "--idempotency-key", "k"),
    ],
    ids=["a minute", "an ack", "another body", "another recipient", "a keyed send"],
)
def test_what_makes_an_equal_send_a_new_one(peers, between):
    first = peers.send("api", "web", "Hello")["id"]
    between(peers, first)
    assert peers.send("api", "web", "Hello")["id"] != first


def test_twelve_senders_to_one_thread_lose_and_double_nothing(peers):
    first = peers.send("api", "web", "Start")
    line = ("out", "--to", "web", "--subject", "S", "--thread", first["thread_id"])
    peers.race([[(f"s{sender}", *line, f"{sender}/{n}") for n in range(50)] for sender in range(12)])
    thread = peers.json(None, "thread", first["id"])
    assert [message["seq"] for message in thread] == list(range(1, 602))
    assert len({message["body"] for message in thread}) == 601
    assert len(os.listdir(peers.root / "collab/inbox/web")) == 601


def test_ten_racing_sends_with_one_key_make_one_message(peers):
    line = ("api", "out", "--to", "web", "--subject", "S", "--idempotency-key", "once")
    results = peers.race([[(*line, f"Try {number}")] for number in range(10)])
    assert [sent["id"] for (sent,) in results] == ids(peers.json("web", "in")) * 10


def test_a_full_thread_is_refused(peers, monkeypatch):
    monkeypatch.setattr(envelope, "LONGEST_THREAD", 1)
    assert peers.outcome("web", "reply", peers.ask("api", "web"), "Yes") == "E_TOO_LARGE"
