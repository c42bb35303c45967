"""Files that are damaged, stale, or from a later version."""

import shutil

import orjson
import pytest

from dia.core.base.times import HOUR
from dia.core.store import config
from dia.core.upkeep import audit
from tests.support import edit_json, ids

DEEP = b'{"later":' + b"[" * 300 + b"]" * 300 + b","


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:50],
        lambda data: b"\xff" + data,
        lambda data: data.replace(b'"pending"', b"[]"),
        lambda data: data.replace(b'"session_id":"web"', b'"session_id":"docs"'),
        lambda data: DEEP + data[1:],
    ],
    ids=["empty", "torn", "not UTF-8", "wrong type", "misplaced", "too deep"],
)
def test_a_damaged_message_is_named_and_kept_and_hides_nothing(peers, damage):
    first = peers.ask("api", "web")
    second = peers.send("api", "web", "Whole", "--thread", first)["id"]
    path = peers.inbox_file("web", first)
    path.write_bytes(damaged := damage(path.read_bytes()))
    for line in (("web", "in"), ("api", "sent"), (None, "thread", second)):
        assert ids(peers.json(*line)) == [second]
        assert str(path) in peers.notes[0]
    assert peers.outcome("web", "ack", first) == "E_DAMAGED"
    assert str(path) in audit.damage(peers.store)[0]
    assert path.read_bytes() == damaged


def test_a_missing_body_is_named(peers):
    sent = peers.send("api", "web", "x" * 70_000)["id"]
    (peers.root / f"collab/bodies/{sent}.md").unlink()
    assert ids(peers.json("web", "in")) == [sent]
    assert f"{sent}.md" in peers.notes[0]


@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), lambda path: path.mkdir()])
def test_a_damaged_record_is_set_aside_when_its_session_returns(peers, damage):
    path = peers.root / "collab/sessions/api.json"
    path.unlink()
    damage(path)
    assert len(peers.json(None, "who")) == 2
    assert str(path) in peers.notes[0]
    assert peers.json("api", "whoami")["session_id"] == "api"
    assert len(list(peers.root.glob("collab/damaged/*-api.json"))) == 1


def test_a_bad_setting_is_named_and_the_others_hold(peers):
    (peers.root / "collab/config.json").write_text('{"max_hops": "many", "enabled": false}')
    assert peers.json("web", "reply", peers.send("api", "web", "Hello")["id"], "Yes")["hops"] == 1
    assert "config.json is damaged (bad or missing field 'max_hops')" in peers.notes[0]
    assert not config.load(peers.store)["enabled"]


@pytest.mark.parametrize(
    ("log", "add", "listing"),
    [
        ("collab/claims.jsonl", ("claim",), ("claims",)),
        ("tasks/ledger.jsonl", ("task", "add"), ("task", "list")),
    ],
)
def test_an_append_after_a_torn_line_is_whole(peers, log, add, listing):
    peers.json("api", *add, "first")
    with (peers.root / log).open("ab") as file:
        file.write(b'{"event":"unknown","id":"x-1"}\n{"ts":"2027')
    peers.json("api", *add, "second")
    assert len(peers.json(None, *listing)) == 2
    assert peers.notes == [f"{peers.root / log} is damaged at line 3, which is skipped"]


def test_unknown_fields_survive_a_rewrite(peers):
    asked = peers.ask("api", "web")
    for path in (peers.inbox_file("web", asked), peers.root / "collab/sessions/docs.json"):
        edit_json(path, later={"kept": [1]})
    peers.json("docs", "adopt", "web", "--force")
    peers.json("docs", "in")
    peers.json("docs", "reply", asked, "Yes")
    assert peers.json(None, "show", asked)["later"] == {"kept": [1]}
    assert peers.json("docs", "whoami", "--name", "Renamed")["later"] == {"kept": [1]}


def test_a_newer_schema_is_refused_and_left_alone(peers):
    asked = peers.ask("api", "web")
    paths = [peers.inbox_file("web", asked), peers.root / "collab/sessions/docs.json"]
    for path in paths:
        edit_json(path, schema=9)
    before = [path.read_bytes() for path in paths]
    assert peers.outcome("web", "close", asked) == peers.outcome("docs", "whoami") == "E_SCHEMA"
    assert peers.json("web", "in") == []
    assert "newer dia" in peers.notes[0]
    assert [path.read_bytes() for path in paths] == before


def test_a_lost_thread_index_is_rebuilt_and_no_seq_repeats(peers):
    asked = peers.ask("api", "web")
    peers.json("web", "close", peers.send("api", "web", "Aside", "--thread", asked)["id"])
    shutil.rmtree(peers.root / "collab/threads")
    peers.json("web", "reply", asked, "Yes")
    assert [message["body"] for message in peers.json(None, "thread", asked)] == ["Well?", "Aside", "Yes"]


def test_a_lost_handle_index_is_no_loss(peers):
    peers.json("api", "whoami", "--handle", "lead")
    (peers.root / "collab/handles/lead.json").write_text('{"session_id": "docs"}')
    assert peers.send("web", "@lead", "Hello")["to"]["session_id"] == "api"


def test_a_wrong_deadline_marker_escalates_nothing(peers):
    asked = peers.ask("api", "web", "--deadline", "2h")
    (peers.root / f"collab/due/1.{asked}").touch()
    peers.seconds_ahead = HOUR
    assert peers.json(None, "show", asked)["state"] == "pending"


def test_an_interrupted_change_that_cannot_be_finished_blocks_no_command(peers):
    peers.json("api", "whoami", "--handle", "lead")
    edit_json(peers.root / "collab/sessions/api.json", forward_to="web")
    edit_json(peers.root / "collab/sessions/web.json", schema=9)
    (peers.root / "collab/intents").mkdir(exist_ok=True)
    note = orjson.dumps({"action": "adopt", "subject": "api", "letters": []})
    (peers.root / "collab/intents/1.json").write_bytes(note)
    assert peers.json("docs", "in") == []
    assert any("could not be finished" in note for note in peers.notes)
    assert list(peers.root.glob("collab/intents/*")) == []
