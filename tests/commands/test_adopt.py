import os

import pytest

from tests.support import ids


def test_one_adopt_from_another_worktree_takes_everything_over(peers, tmp_path):
    peers.repository(peers.project)
    peers.git("worktree", "add", "-b", "rescue", tmp_path / "rescue")
    lock = peers.host("old")
    peers.json("old", "whoami", "--handle", "lead")
    owed, asked = peers.ask("api", "old"), peers.ask("old", "web")
    peers.json("old", "in")
    claim = peers.json("old", "claim", "src/")["claims"][0]["id"]
    task = peers.json("old", "task", "add", "Work", "--owner", "old")["id"]
    os.close(lock)

    taken = peers.json("heir", "adopt", "@lead", cwd=tmp_path / "rescue")

    assert taken == {
        "session_id": "old",
        "handle": "lead",
        "messages": [owed],
        "claims": [claim],
        "tasks": [task],
    }
    assert [(held["holder"], held["branch"]) for held in peers.json(None, "claims")] == [("heir", "rescue")]
    assert ids(peers.json("heir", "task", "list", "--mine")) == [task]
    assert ids(peers.json("heir", "sent")) == [asked]
    late = [peers.json("web", "reply", asked, "Late")["id"], peers.send("docs", "old", "Later")["id"]]
    mail = {message["id"]: message["state"] for message in peers.json("heir", "in")}
    assert mail == dict.fromkeys([owed, *late], "pending")
    assert peers.json("heir", "reply", owed, "Mine now")["to"]["session_id"] == "api"


def test_mail_that_was_read_and_needs_no_reply_is_handed_over_as_read(peers):
    answer = peers.json("docs", "reply", peers.ask("api", "docs"), "Yes")["id"]
    peers.json("api", "in")
    assert peers.json("web", "adopt", "api", "--force")["messages"] == [answer]
    assert [(message["id"], message["state"]) for message in peers.json("web", "in")] == [
        (answer, "delivered")
    ]


@pytest.mark.parametrize("address", ["api", "@lead"])
def test_adopting_again_is_harmless(peers, address):
    peers.json("api", "whoami", "--handle", "lead")
    peers.end("api")
    peers.json("web", "adopt", address)
    again = peers.json("web", "adopt", address)
    assert (again["session_id"], again["messages"]) == ("api", [])


def test_a_live_session_needs_force_and_nobody_adopts_itself_or_the_person(peers):
    assert peers.outcome("web", "adopt", "api") == "E_LIVE"
    assert peers.outcome("web", "adopt", "web") == peers.outcome("web", "adopt", "@human") == "E_ADOPT"
    assert peers.json("web", "adopt", "api", "--force")["session_id"] == "api"


def test_an_heir_keeps_its_own_handle_and_the_other_is_forwarded(peers):
    peers.json("api", "whoami", "--handle", "first")
    peers.json("web", "whoami", "--handle", "second")
    peers.json("web", "adopt", "api", "--force")
    assert peers.json("web", "whoami")["handle"] == "second"
    assert peers.send("docs", "@first", "Hello")["to"]["session_id"] == "web"


def test_forwarding_ends_when_the_session_starts_again(peers):
    os.close(peers.host("old"))
    peers.end("old")
    peers.json("web", "adopt", "old")
    lock = peers.host("old")
    assert peers.send("docs", "old", "Hello")["to"]["session_id"] == "old"
    os.close(lock)


def test_mail_can_be_adopted_there_and_back(peers):
    asked = peers.ask("docs", "api")
    peers.json("web", "adopt", "api", "--force")
    peers.json("api", "adopt", "web", "--force")
    assert (ids(peers.json("api", "in")), peers.json("web", "in")) == ([asked], [])


def test_what_the_former_session_sent_leaves_no_marker_once_answered(peers):
    asked = peers.ask("api", "docs")
    peers.json("web", "adopt", "api", "--force")
    peers.json("docs", "reply", asked, "Yes")
    assert peers.json("web", "sent") == []
    assert os.listdir(peers.root / "collab/sent/web") == []


def test_mail_that_races_an_adoption_reaches_the_heir(peers):
    senders = [
        [(f"s{s}", "out", "--to", "api", "--subject", "S", f"{n}") for n in range(20)] for s in range(3)
    ]
    peers.race([*senders, [("web", "who")] * 5 + [("web", "adopt", "api", "--force")]])
    assert len(peers.json("web", "in")) == 60
    assert list(peers.root.glob("collab/inbox/api/*")) == []
