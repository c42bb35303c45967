"""In fixtures/stores, `first` and `second` are from dia 0.1.0, and `third` from 0.2.0.

Every later version must open them: never edit them.
"""

import shutil
import time

import pytest

from dia.core.base import times
from dia.core.store import config, outbox
from dia.core.upkeep import audit
from tests.support import FIXTURES

WRITTEN = times.instant("2027-01-02T12:01:00Z")


@pytest.fixture
def earlier(machine):
    shutil.copytree(FIXTURES / "stores/first", machine.root)
    machine.seconds_ahead = WRITTEN - time.time()
    return machine


def fields(records, *names):
    return [tuple(record[name] for name in names) for record in records]


def test_it_reads_as_it_was_written(earlier):
    assert audit.damage(earlier.store) == []
    assert config.load(earlier.store)["max_hops"] == 5
    assert fields(earlier.json(None, "who", "--all"), "session_id", "handle", "presence") == [
        ("api", "backend", "manual"),
        ("web", None, "manual"),
        ("old", None, "ended"),
    ]
    mail = earlier.json("web", "in")
    # The handoff is from a `task assign` that was killed half-way.
    subjects = ["Release", "Split the installer", "Adopted", "Re: Port", "Log"]
    assert [message["subject"] for message in mail] == subjects
    assert mail[4]["body"] == "日志\n" * 9400
    thread = earlier.json(None, "thread", mail[3]["id"])
    assert fields(thread, "body", "state") == [("Which port?", "replied"), ("8080", "delivered")]
    assert len(earlier.json("api", "sent")) == 5
    assert fields(earlier.json(None, "claims", "--all"), "path", "holder") == [("src", "api")]
    assert fields(earlier.json(None, "task", "list", "--all"), "title", "status", "owner") == [
        ("Move the root", "done", None),
        ("Split the installer", "doing", "web"),
    ]
    assert len(earlier.json(None, "in", "--legacy")) == 2


def test_work_goes_on_in_it(earlier):
    assert earlier.send("web", "@backend", "Hello")["to"]["session_id"] == "api"
    assert earlier.send("api", "old", "Hello")["to"]["session_id"] == "web"
    release = earlier.send("api", "web", "Again", "--idempotency-key", "release")
    assert release["body"] == "Ready by then?"
    earlier.seconds_ahead += 2 * times.DAY
    assert earlier.json(None, "show", release["id"])["state"] == "escalated"
    assert earlier.json("web", "reply", release["id"], "Yes")["seq"] == 2
    assert earlier.json(None, "gc")["claim_events"] == 3
    assert audit.damage(earlier.store) == []


def test_conversations_that_were_stuck_in_it_can_be_finished(machine):
    shutil.copytree(FIXTURES / "stores/second", machine.root)
    machine.seconds_ahead = times.instant("2027-01-04T18:15:50Z") + 60 - time.time()
    machine.repository(machine.project, "https://example.invalid/acme/app.git")
    assert audit.damage(machine.store) == []
    assert fields(machine.json("api", "claims"), "path", "holder") == [("src/api.py", "api")]
    assert fields(machine.json("api", "task", "list"), "title") == [("In the clone",)]

    # Its second question back was at the old limit of three replies.
    (asked_back,) = machine.json("api", "in")
    answer = machine.json("api", "reply", asked_back["id"], "Like this")["id"]
    machine.json("web", "in")
    machine.json("web", "reply", answer, "Done")
    assert machine.json(None, "thread", answer)[0]["state"] == "replied"

    (waiting,) = machine.json("new", "whoami", "--handle", "lead")["mail_taken"]
    assert machine.json("new", "show", waiting)["subject"] == "For the handle"

    # Its gc had removed the asker, whom web had adopted.
    assert (
        machine.json("docs", "reply", machine.json("docs", "in")[0]["id"], "Yes")["to"]["session_id"] == "web"
    )
    assert audit.damage(machine.store) == []


def test_a_linked_store_with_work_in_review_goes_on(machine):
    shutil.copytree(FIXTURES / "stores/third", machine.root)
    machine.seconds_ahead = times.instant("2027-01-05T21:05:00Z") - time.time()
    machine.repository(machine.project, "https://git.example.invalid/team/app.git")
    assert audit.damage(machine.store) == []
    assert len(outbox.items(machine.store)) == 8
    assert fields(machine.json("web", "who", "--all"), "session_id", "handle", "presence") == [
        ("web", None, "manual"),
        ("api", "backend", "manual"),
        ("api@box", None, "away"),
        ("old", "lead", "ended"),
    ]
    assert fields(machine.json("web", "claims"), "path", "holder") == [
        ("src", "api@box"),
        ("src/api.py", "api"),
    ]
    route, page = machine.json("web", "task", "list")
    assert fields([route], "status", "owner", "priority", "body", "rejection") == [
        ("rejected", "web", 1, "With a test.", "no test")
    ]
    assert page["blocked_by"] == [route["id"]]
    question, log, _ = machine.json("web", "in")
    assert (question["from"]["session_id"], log["body"]) == ("api@box", "日志\n" * 9400)
    assert machine.json("web", "reply", question["id"], "Yes")["seq"] == 100_002
    machine.json("web", "task", "done", route["id"], "--evidence", "tested")
    assert machine.json("api", "task", "show", page["id"])["blocked_by"] == []
    assert audit.damage(machine.store) == []
