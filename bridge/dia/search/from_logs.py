"""Keeps the index's tasks and events in step with the two logs, reading only what was appended."""

import os
from collections.abc import Iterator
from contextlib import suppress
from sqlite3 import Connection
from typing import Any

import orjson

from dia.core.base import times
from dia.core.base.shapes import conform
from dia.core.store.store import Store
from dia.core.work import claims, journal, ledger
from dia.core.work.journal import Event, Journal
from dia.core.work.ledger import Recorded
from dia.search import words
from dia.search.from_folders import stamp_of

_SEARCHED = ("body", "judge", "evidence", "blocked_reason", "rejection", "role", "branch")


def task_text(task: Recorded) -> tuple[str, str]:
    """The title and the body that are searched."""
    fields: Any = task
    return task["title"], "\n".join([*filter(None, map(fields.get, _SEARCHED)), *task["touches"]])


def _forget(index: Connection, name: str) -> None:
    index.execute("DELETE FROM logs WHERE log = ?", [name])
    index.execute("DELETE FROM events WHERE log = ?", [name])
    if name == "tasks":
        index.execute("DELETE FROM words WHERE rowid IN (SELECT 2 * number + 1 FROM tasks)")
        index.execute("DELETE FROM tasks")


def _last_bytes(fd: int, offset: int) -> bytes:
    return os.pread(fd, min(offset, 256), max(0, offset - 256))


def _new_events(store: Store, index: Connection, name: str, log: Journal[Any]) -> Iterator[Event]:
    """If the log was replaced or rewritten, what came from it is forgotten, and all its events are new."""
    known = index.execute(
        "SELECT stamp, inode, offset, last_bytes FROM logs WHERE log = ?", [name]
    ).fetchone()
    with suppress(FileNotFoundError), log.opened(store) as (fd, status):
        stamp, size, start = stamp_of(status), status.st_size, 0
        if known and stamp is not None and known[0] == stamp:
            return
        if known:
            was_edited = known[2] == size and known[0] is not None
            if (known[1], known[3]) == (str(status.st_ino), _last_bytes(fd, known[2])) and not was_edited:
                start = known[2]
            else:
                _forget(index, name)
        end = start
        for block in journal.blocks_of(fd, start, size):
            for line in block.splitlines(keepends=True):
                try:
                    event = journal.event_of(line)
                except ValueError:
                    event = None
                    if end + len(line) == size and not line.endswith(b"\n"):
                        break  # It is still being written.
                end += len(line)
                if event:
                    yield event
        row = (stamp, str(status.st_ino), end, _last_bytes(fd, end))
        if row != known:
            index.execute("REPLACE INTO logs VALUES (?, ?, ?, ?, ?)", [name, *row])
        return
    if known:
        _forget(index, name)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def _add_event(index: Connection, name: str, event: Event, *facts: object) -> None:
    """`facts` are its actor, owner, scope and home."""
    if (at := _text(event.get("ts"))) and times.is_instant(at):
        with suppress(orjson.JSONEncodeError):
            row = [name, event["id"], times.instant(at), *map(_text, facts), orjson.dumps(event)]
            index.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def _save_task(index: Connection, task: Recorded) -> None:
    instants = map(times.instant, (task["created_at"], task["updated_at"]))
    row = [
        task["id"],
        task["scope"],
        task["folder"],
        *instants,
        not ledger.is_unfinished(task),
        orjson.dumps(task),
    ]
    same_number = "(SELECT number FROM tasks WHERE id = ?1)"
    number = index.execute(f"REPLACE INTO tasks VALUES ({same_number}, ?1, ?, ?, ?, ?, ?, ?)", row).lastrowid
    title, body = task_text(task)
    texts = map(words.indexed, (title, f"{body}\n{task['id']}"))
    index.execute("REPLACE INTO words (rowid, title, body) VALUES (2 * ? + 1, ?, ?)", [number, *texts])


def update_tasks(store: Store, index: Connection) -> None:
    changed: dict[str, Recorded] = {}
    for event in _new_events(store, index, "tasks", ledger.JOURNAL):
        if (before := changed.get(event["id"])) is None:
            row = index.execute("SELECT record FROM tasks WHERE id = ?", [event["id"]]).fetchone()
            before = orjson.loads(row[0]) if row else None
        # A damaged event is skipped, as it is when the ledger itself is read.
        with suppress(KeyError, TypeError, ValueError):
            if after := ledger.apply(before, event):
                changed[event["id"]] = task = conform(after, Recorded)
                _add_event(
                    index, "tasks", event, event.get("by"), task["owner"], task["scope"], task["folder"]
                )
    for task in changed.values():
        _save_task(index, task)


def update_claims(store: Store, index: Connection) -> None:
    for event in _new_events(store, index, "claims", claims.JOURNAL):
        if event.get("event") == "release":
            # A release names only the claim's id.
            latest = "SELECT event FROM events WHERE id = ? ORDER BY number DESC LIMIT 1"
            if row := index.execute(latest, [event["id"]]).fetchone():
                claim = orjson.loads(row[0])
                event = {"path": claim.get("path"), "scope": claim.get("scope")} | event
        kept = {
            field: event.get(field) for field in ("ts", "event", "id", "path", "scope", "holder", "reason")
        }
        _add_event(index, "claims", kept, kept["holder"], None, kept["scope"], None)
