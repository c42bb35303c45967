import os

import orjson
import pytest

from dia.core.work import journal, tasks

TS = "2027-01-01T00:00:00Z"


@pytest.fixture
def ledger(machine):
    """A thousand finished tasks and one open one, behind a snapshot."""
    path = machine.root / "tasks/ledger.jsonl"
    path.parent.mkdir(parents=True)
    append(path, *(added(f"t-{number}", status="done") for number in range(1000)), added("t-open"))
    tasks.listed(machine.store)
    assert (machine.root / "collab/cache/tasks.snapshot").exists()
    return path


def added(task_id, **fields):
    return {"event": "add", "id": task_id, "title": "Work", **fields}


def append(path, *events):
    with path.open("ab") as file:
        file.writelines(orjson.dumps({"ts": TS, **event}) + b"\n" for event in events)


def agreed(machine):
    """The open tasks, which the snapshot and the whole log must agree on."""
    store = machine.store
    quick = {task["id"]: task for task in tasks.listed(store)}
    assert quick == {t["id"]: t for t in tasks.listed(store, finished=True) if t["status"] != "done"}
    assert store.notes == []
    return quick


def test_history_behind_the_snapshot_is_not_read(machine, ledger, monkeypatch):
    append(ledger, added("t-new"))
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *arguments: sizes.append(len(data := pread(*arguments))) or data)
    assert len(tasks.listed(machine.store)) == 2
    assert sum(sizes) < ledger.stat().st_size / 50


def test_a_long_tail_that_reopens_an_old_task_is_read_once(machine, ledger):
    reopened = {"event": "status", "id": "t-1", "status": "todo"}
    append(ledger, reopened, *(added(f"t-new{number}", deps=["t-2"]) for number in range(2000)))
    assert len(agreed(machine)) == 2002
    assert b'"lines":3002,' in (machine.root / "collab/cache/tasks.snapshot").read_bytes()


def test_claims_that_have_expired_leave_the_snapshot(machine):
    machine.json("api", "claim", *(f"file-{number}.py" for number in range(200)))
    assert len(machine.json("api", "claims")) == 200
    machine.seconds_ahead = 86400
    assert machine.json("api", "claims") == []
    assert b"file-" not in (machine.root / "collab/cache/claims.snapshot").read_bytes()


def test_a_line_longer_than_a_block_is_one_line(machine, ledger):
    append(ledger, added("t-long", touches=["x" * 900] * (journal.BLOCK // 300)), added("t-after"))
    assert agreed(machine).keys() == {"t-open", "t-long", "t-after"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.replace(
            b'"t-7","title":"Work","status":"done"', b'"t-7","title":"Work","status":"todo"'
        ),
        lambda data: data.replace(b',"status":"done"', b"", 1),
        lambda data: data.replace(b'"status":"done"', b'"status":"review"', 1),
    ],
    ids=["same size", "shorter", "longer"],
)
def test_a_snapshot_is_not_trusted_after_an_edit_by_hand(machine, ledger, edit):
    modified = ledger.stat().st_mtime
    ledger.write_bytes(edit(ledger.read_bytes()))
    os.utime(ledger, (modified + 1, modified + 1))
    assert len(agreed(machine)) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"lines":1001', b'"lines":-101'),
        (b'"ends":[', b'"endz":['),
        (b'"ends":[', b'"ends":{'),
        (b'"title":"Work"', b'"title":123456'),
        (b'"status":"todo"', b'"status":"done"'),
        (b'{"id":"t-open"', b'["id":"t-open"'),
    ],
)
def test_a_damaged_snapshot_is_rebuilt(machine, ledger, old, new):
    snapshot = machine.root / "collab/cache/tasks.snapshot"
    saved = snapshot.read_bytes()
    assert old in saved
    snapshot.write_bytes(saved.replace(old, new))
    assert tasks.get(machine.store, "t-open")["status"] == "todo"
    append(ledger, *(added(f"t-new{number}") for number in range(200)))
    assert len(agreed(machine)) == 201
