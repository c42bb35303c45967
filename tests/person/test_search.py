"""`dia search` and `dia log`, and the index behind them."""

import os
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import orjson
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dia.core.base.errors import DiaError
from dia.core.mail import mailbox
from dia.search import database, finding, from_folders, history, index
from tests.support import edit_json, ids


def found(machine, *words, session=None):
    return ids(machine.json(session, "search", *words))


@pytest.fixture
def talk(machine):
    machine.register("api", "web", "db")
    return {
        "code": machine.send("api", "web", "I renamed parse_config in src/api.py.", subject="Rename")["id"],
        "chinese": machine.send("web", "api", "数据库迁移已经完成了", subject="进展")["id"],
        "theirs": machine.send("web", "db", "The config has a secret, café 🚀", subject="Tokens")["id"],
        "task": machine.json("api", "task", "add", "Split the config parser", "--judge", "tests pass")["id"],
    }


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("parse_config", ["code"]),
        ("src/api.py", ["code"]),
        ("迁移", ["chinese"]),
        ("移迁", []),
        ("CAFE", ["theirs"]),
        ("🚀", ["theirs"]),
        ("renaming", ["code"]),
        ("secr", ["theirs"]),
        ('"config parser"', ["task"]),
        ("config secret", ["theirs"]),
        ("config OR secret", []),
        ("->", []),
    ],
)
def test_what_is_found(machine, talk, typed, expected):
    assert ids(machine.json(None, "search", f" {typed}")) == [talk[name] for name in expected]


def test_a_title_ranks_first_and_the_excerpt_is_as_written(machine, talk):
    assert found(machine, "config")[0] == talk["task"]
    long = machine.send("api", "web", "filler " * 20_000 + "the Needle_here 数据 " + "more " * 100)["id"]
    (hit,) = machine.json(None, "search", "needle_here")
    assert hit.keys() == {"id", "kind", "excerpt"}
    assert (hit["id"], hit["kind"]) == (long, "mail")
    assert "the Needle_here 数据" in hit["excerpt"] and len(hit["excerpt"]) < 170


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, max_examples=150)
@given(st.text("\"'*^():-+{} \\abNEAR,%_数\u0301\0", max_size=12) | st.text(max_size=8))
def test_no_input_is_a_syntax_error(machine, talk, typed):
    try:
        assert isinstance(finding.search(machine.store, typed, None, 5), list)
    except DiaError as error:
        assert (error.code, typed.strip()) == ("E_USAGE", "")


def test_an_agent_sees_its_own_mail_and_its_repositorys_work(machine, talk, tmp_path):
    elsewhere = machine.repository(tmp_path / "other")
    foreign = machine.json("db", "task", "add", "Another config", cwd=elsewhere)["id"]
    machine.json("db", "claim", "foreign.py", cwd=elsewhere)
    assert set(ids(machine.tool("api", "search", "config").value)) == {talk["code"], talk["task"]}
    assert set(found(machine, "config", session="api")) == {talk["code"], talk["task"]}
    assert {foreign, talk["theirs"]} < set(found(machine, "config"))
    log = machine.tool("api", "log").text
    assert talk["chinese"] in log and talk["task"] in log
    assert not [word for word in (talk["theirs"], "Tokens", foreign, "foreign.py") if word in log]
    nameless = machine.execute(None, "search", "config", rights=("machine",)).value
    assert ids(nameless) == [talk["task"]]


def test_an_heir_finds_its_forerunners_mail(machine, talk):
    machine.json("db", "close", talk["theirs"])
    machine.json("api", "adopt", "db", "--force")
    assert found(machine, "secret", session="api") == [talk["theirs"]]


def test_it_follows_each_change_at_once(machine, talk):
    for number in range(20):
        sent = machine.send("api", "web", f"word{number}x")["id"]
        assert found(machine, f"word{number}x") == [sent]
        machine.json("web", "close", sent)
        assert found(machine, f"word{number}x") == [sent]
    edit_json(machine.inbox_file("web", talk["code"]), body="Rewritten")
    assert (found(machine, "parse_config"), found(machine, "rewritten")) == ([], [talk["code"]])
    machine.json("api", "task", "done", talk["task"], "--evidence", "zebra ran")
    assert found(machine, "zebra") == [talk["task"]]
    (machine.root / "tasks/ledger.jsonl").unlink()
    assert found(machine, "zebra") == []


def test_what_gc_removed_is_not_found(machine, talk):
    machine.json("db", "close", talk["theirs"])
    assert found(machine, "secret") == [talk["theirs"]]
    machine.seconds_ahead = 40 * 86400
    machine.json(None, "gc")
    assert not os.path.exists(index.location(machine.store))
    assert found(machine, "secret") == []


def test_a_message_in_two_folders_counts_once(machine, talk):
    path = machine.inbox_file("db", talk["theirs"])
    before = path.read_bytes()
    machine.json("db", "close", talk["theirs"])
    path.write_bytes(before)
    for _ in ("built", "current"):
        assert (found(machine, "secret"), machine.json(None, "stats")["sent"]) == ([talk["theirs"]], 3)
    path.unlink()
    assert found(machine, "secret") == [talk["theirs"]]


def everything(machine):
    stats = machine.json(None, "stats", "--since", "2020-01-01")
    return machine.json(None, "search", "config"), machine.json(None, "log"), stats


@pytest.mark.parametrize("harm", ["deleted", "emptied", "cut", "garbled", "folder"])
def test_a_harmed_index_gives_the_same(machine, talk, harm):
    everything(machine)
    machine.json("web", "close", talk["code"])
    expected, path = everything(machine), Path(index.location(machine.store))
    data = path.read_bytes()
    path.unlink()
    contents = {
        "emptied": b"",
        "cut": data[: len(data) // 2],
        "garbled": data[:4096] + b"x" * len(data[4096:]),
    }
    if harm == "folder":
        path.mkdir()
    elif harm != "deleted":
        path.write_bytes(contents[harm])
    assert everything(machine) == expected


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_locked_index_gives_the_same_and_is_current(machine, talk, lock, monkeypatch):
    monkeypatch.setattr(database, "_PATIENCE_SECONDS", 0)
    everything(machine)
    with closing(sqlite3.connect(index.location(machine.store), isolation_level=None)) as holder:
        holder.execute(f"BEGIN {lock}")
        late = machine.send("api", "web", "A late config")["id"]
        while_locked = everything(machine)
    assert late in ids(while_locked[0])
    assert while_locked == everything(machine)


@pytest.mark.parametrize("has_index", [True, False])
def test_a_cache_that_cannot_be_written(machine, talk, has_index, monkeypatch):
    if has_index:
        everything(machine)
    connect = sqlite3.connect

    def read_only(path, **options):
        return connect(path if path == ":memory:" else f"file:{path}?mode=ro", uri=True, **options)

    def refuse(file):
        raise PermissionError(file.path)

    late = machine.send("api", "web", "A late config")["id"]
    with monkeypatch.context() as sandbox:
        sandbox.setattr(sqlite3, "connect", read_only)
        sandbox.setattr(database.Database, "_make_file", refuse)
        in_sandbox = everything(machine)
    assert late in ids(in_sandbox[0])
    assert in_sandbox == everything(machine)


def test_a_send_never_opens_the_index(machine, talk):
    assert not os.path.exists(index.location(machine.store))


def test_only_what_changed_is_read(machine, talk, monkeypatch):
    for number in range(30):
        machine.json("web", "close", machine.send("api", "web", f"old {number}")["id"])
    # As if all of that were long ago.
    later = time.time() + 60
    monkeypatch.setattr(from_folders.time, "time", lambda: later)
    found(machine, "nothing")
    fresh = machine.send("api", "web", "fresh")["id"]
    machine.json("web", "close", fresh)
    read, read_folder = [], mailbox.read_folder
    monkeypatch.setattr(
        mailbox, "read_folder", lambda *given: (read.extend(given[2]), read_folder(*given))[1]
    )
    found(machine, "nothing")
    assert read == [fresh]


def test_damage_in_the_store_is_reported_each_time_and_hides_nothing(machine, talk):
    machine.json("db", "close", talk["theirs"])
    (machine.root / "collab/finished/db/m-00000000-1.json").write_text("{")
    with (machine.root / "tasks/ledger.jsonl").open("a") as ledger:
        ledger.write('nonsense\n{"id": "t-x", "event": "add", "ts": 3}\n{"id": "t-half')
    for _ in range(2):
        assert len(found(machine, "config")) == 3
        assert "m-00000000-1.json is damaged" in machine.notes[0]


def test_a_tasks_history(machine, talk):
    about = machine.send("web", "db", "On it", "--ref", f"task={talk['task']}")["id"]
    machine.json("web", "task", "take", talk["task"])
    whole = history.of_task(machine.store, talk["task"], None)
    assert [event["by"] for event in whole.events] == ["api", "web"]
    assert about in ids(whole.mail)
    assert about not in ids(history.of_task(machine.store, talk["task"], "api").mail)


def test_the_log_and_its_filters(machine, talk):
    machine.seconds_ahead = 3600
    claim = machine.json("db", "claim", "db/schema.sql")["claims"][0]["id"]
    machine.json("db", "unclaim", claim)

    def log(*flags):
        return [(entry["event"], entry["id"]) for entry in machine.json(None, "log", *flags)]

    assert log() == [
        *(("started", name) for name in ("api", "web", "db")),
        *(("notify", talk[name]) for name in ("code", "chinese", "theirs")),
        *(("add", talk["task"]), ("claim", claim), ("release", claim)),
    ]
    assert log("--since", "10m") == log("--limit", "2") == [("claim", claim), ("release", claim)]
    assert log("--from", "web", "--to", "db") == [("notify", talk["theirs"])]
    assert log("--task", talk["task"]) == [("add", talk["task"])]
    assert re.search(f'db +release +{claim} +"db/schema.sql"', machine.text(None, "log"))
    assert machine.refusal(None, "log", "--from", "nobody").code == "E_UNKNOWN_RECIPIENT"


def test_the_log_gives_a_reply_its_own_words_and_a_change_one_line(machine, talk):
    machine.json("web", "reply", talk["code"], "--body", "It is private now.")
    machine.json("api", "task", "assign", talk["task"], "web")
    machine.json("web", "task", "done", talk["task"], "--evidence", "It runs", "--judge", "It runs")
    log = machine.json(None, "log")
    assert "It is private now." in [entry["text"] for entry in log]
    assert "dia" not in [entry["by"] for entry in log]
    assert "dia" in [entry["by"] for entry in machine.json(None, "log", "--to", "api")]
    assert found(machine, "runs")[0] == talk["task"]


def test_the_log_of_an_heir_has_what_its_forerunner_did(machine, talk):
    machine.json("human", "adopt", "web", "--to", "db", "--force")
    assert talk["theirs"] in ids(machine.json(None, "log", "--from", "db"))


def test_following_the_log_prints_each_thing_once(machine, talk):
    with machine.start("log", "--follow", "--json", "--limit", "1") as log:
        try:
            printed = [orjson.loads(log.stdout.readline())["id"]]
            sent = []
            for body in ("One", "Two"):
                sent.append(machine.send("api", "web", body)["id"])
                printed.append(orjson.loads(log.stdout.readline())["id"])
        finally:
            log.kill()
    assert printed == [talk["task"], *sent]
    assert machine.tool("api", "log", "--follow").error


def test_searchers_and_senders_at_once(machine, talk):
    def script(name):
        for number in range(8):
            yield name, "out", "--to", "db", "--body", f"{name}{number}x"
            yield name, "search", f"{name}{number}x"

    for results in machine.race([list(script(name)) for name in ("one", "two", "three")]):
        assert [[sent["id"]] for sent in results[::2]] == list(map(ids, results[1::2]))
