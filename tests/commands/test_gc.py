import os
import shutil
from unittest.mock import ANY

import pytest

from dia.core.base.times import DAY, HOUR
from dia.core.work import claims
from tests.support import contents, edit_json, ids


def finished(machine, body="Done with"):
    return machine.json("web", "close", machine.send("api", "web", body)["id"])["id"]


def a_month_later(machine, *still_there):
    machine.seconds_ahead += 31 * DAY
    machine.register(*still_there)


def test_gc_removes_only_threads_that_finished_long_ago(peers):
    old = finished(peers, "x" * 70_000)
    still_open, half_open = peers.ask("api", "web"), peers.ask("api", "docs")
    answer = peers.json("docs", "reply", half_open, "Yes")["id"]
    a_month_later(peers, "api", "web", "docs")
    recent = finished(peers)
    before = contents(peers.root)
    planned = peers.json(None, "gc", "--dry-run")
    assert contents(peers.root) == before
    assert peers.json(None, "gc") == planned | {"dry_run": False, "cutoff": ANY}
    assert (planned["threads"], planned["messages"]) == (1, 1)
    assert not [name for name in contents(peers.root) if old[2:10] in name]
    for kept in (still_open, half_open, answer, recent):
        assert peers.json(None, "show", kept)["id"] == kept
    assert peers.json(None, "gc", "--older-than", "0")["threads"] == 1


def test_gc_forgets_ended_sessions_with_nothing_open_and_drops_their_mail(peers):
    peers.register("owner")
    peers.json("owner", "task", "add", "Work", "--owner", "owner")
    asked = peers.ask("api", "web")
    peers.end("web", "docs", "owner")
    assert peers.json(None, "gc")["sessions"] == 0
    a_month_later(peers, "api")
    done = peers.json("api", "in", "--gc")
    assert (done["sessions"], done["closed"]) == (2, 1)
    assert {session["session_id"] for session in peers.json(None, "who", "--all")} == {"api", "owner"}
    assert peers.json(None, "show", asked)["closure_reason"] == "dropped"
    assert len(peers.notices("api")) == 1


def test_gc_removes_leftovers_once_no_command_can_be_using_them(peers):
    leftovers = [peers.root / "collab" / name for name in ("tmp/abc", "bodies/m-00000000-1.md")]
    for path in leftovers:
        path.parent.mkdir(exist_ok=True)
        path.write_text("half")
    assert peers.json(None, "gc")["leftovers"] == 0
    peers.seconds_ahead = 2 * HOUR
    assert peers.json(None, "gc")["leftovers"] == 2
    assert not any(path.exists() for path in leftovers)


def test_gc_removes_old_cues_with_their_folder(peers):
    peers.store.touch(("collab", "cues", "codex"), "gone")
    peers.seconds_ahead = DAY + 1
    assert (peers.json(None, "gc")["leftovers"], peers.notes) == (1, [])
    assert not (peers.root / "collab/cues").exists()


@pytest.mark.parametrize("change", [{"schema": 4}, {"state": 7}])
def test_gc_keeps_all_that_belongs_to_a_message_it_cannot_read(peers, change):
    sent = peers.send("api", "web", "x" * 70_000, "--idempotency-key", "k")["id"]
    edit_json(peers.inbox_file("web", sent), **change)
    a_month_later(peers, "api", "web", "docs")
    before = contents(peers.root)
    peers.json(None, "gc")
    assert sent in peers.notes[0]
    assert contents(peers.root) == before


def test_gc_compacts_claims_to_one_line_each(peers, monkeypatch):
    monkeypatch.setattr(claims, "LONG_LOG", 5)
    log = peers.root / "collab/claims.jsonl"
    for number in range(6):
        peers.json("api", "claim", "kept", "--reason", f"round {number}")
    peers.json("web", "claim", "released")
    peers.json("web", "unclaim", "released")
    foreign = b'not json\n{"event":"lease","id":"c-1"}\n'
    log.write_bytes(foreign + log.read_bytes())
    before = peers.json(None, "claims")
    assert any("dia gc" in note for note in peers.notes)
    assert peers.json(None, "gc")["claim_events"] == 7
    assert peers.json(None, "claims") == before
    assert not any("dia gc" in note for note in peers.notes)
    assert log.read_bytes().startswith(foreign)


def test_gc_rebuilds_every_index(peers):
    closed, asked = finished(peers), peers.ask("api", "web", "--deadline", "1h")
    for index in ("threads", "sent", "due"):
        shutil.rmtree(peers.root / "collab" / index)
    peers.json(None, "gc")
    assert peers.json(None, "show", closed)["state"] == "closed"
    assert ids(peers.json("api", "sent")) == os.listdir(peers.root / "collab/sent/api") == [asked]
    peers.seconds_ahead = 2 * HOUR
    assert peers.json(None, "show", asked)["state"] == "escalated"
