"""The index of a folder of notes. Each question first brings it up to date, at one note's work a change."""

import os
import threading
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, NamedTuple

import orjson

from dia import __version__
from dia.core.base.errors import DiaError
from dia.core.store.store import Store
from dia.notes import note
from dia.notes.note import Note
from dia.notes.shelf import Shelf
from dia.search import database, words
from dia.search.database import Database, Index

if TYPE_CHECKING:
    from dia.notes.changes import Changes

State = Literal["fresh", "stale", "missing"]

# Up to this many, looking at each note takes a few milliseconds.
FEW_NOTES = 500
MOST_WATCHED = 4
# A file's times move in steps, so a second write within this many nanoseconds may leave them as they are.
_CLOCK_STEP = 10_000_000
_TABLES = f"""\
CREATE TABLE notes (
    number INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, id TEXT, title TEXT, review_by TEXT, flaws TEXT
);
CREATE TABLE bodies (number INTEGER PRIMARY KEY, body TEXT);
CREATE TABLE fields (number INTEGER, name TEXT, value TEXT, PRIMARY KEY (number, name, value)) WITHOUT ROWID;
CREATE INDEX by_value ON fields (name, value);
CREATE VIRTUAL TABLE words USING fts5(title, labels, body, tokenize = "{words.TOKENIZER}");
CREATE TABLE state (build INTEGER, changes INTEGER);
INSERT INTO state VALUES (random(), 0)"""
_FORMAT = zlib.crc32(f"{__version__} {_TABLES}".encode()) >> 1


class _Seen(NamedTuple):
    """What this process last saw of an index, and what has happened to the notes since."""

    build: int
    changes: int
    since: Changes | None


_seen: dict[str, _Seen] = {}
_one_at_a_time = threading.Lock()


def _database(store: Store, shelf: Shelf) -> Database:
    return Database(
        os.path.join(store.outside.cache, "notes", database.file_name(shelf.root)), _TABLES, _FORMAT
    )


def read(shelf: Shelf, path: str) -> Note:
    try:
        return note.parse(path, shelf.read(path))
    except ValueError as error:
        return note.unreadable(path, str(error))


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _forget(index: Index, path: str) -> None:
    for (number,) in index.execute("SELECT number FROM notes WHERE path = ?", [os.fsencode(path)]).fetchall():
        for table in ("notes", "bodies", "fields"):
            index.execute(f"DELETE FROM {table} WHERE number = ?", [number])
        index.execute("DELETE FROM words WHERE rowid = ?", [number])


def _enter(index: Index, shelf: Shelf, path: str, status: os.stat_result) -> None:
    is_settled = abs(time.time_ns() - status.st_ctime_ns) > _CLOCK_STEP
    found = read(shelf, path)
    due = found.review_by
    flaws = orjson.dumps([list(flaw) for flaw in found.flaws]).decode() if found.flaws else None
    row = (
        os.fsencode(path),
        _stamp(status) if is_settled else "",
        found.id,
        found.title,
        due and str(due),
        flaws,
    )
    number = index.execute("INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
    index.execute("INSERT INTO bodies VALUES (?, ?)", [number, found.body])
    index.executemany(
        "INSERT OR IGNORE INTO fields VALUES (?, ?, ?)", ((number, *each) for each in found.values())
    )
    described = [*found.listed("aliases"), *found.listed("description"), *found.tags]
    folders = os.path.splitext(os.fsencode(path).decode(errors="replace"))[0]
    labels = "\n".join([found.id, folders, *described, *(text for _, text in note.headings(found.body))])
    texts = map(words.indexed, (found.title, labels, found.body))
    index.execute("INSERT INTO words (rowid, title, labels, body) VALUES (?, ?, ?, ?)", [number, *texts])


Differences = dict[str, os.stat_result | None]


def _differences(index: Index, on_disk: Iterable[tuple[str, os.stat_result]]) -> Differences:
    """A note that is gone has no status."""
    stamps = {os.fsdecode(path): stamp for path, stamp in index.execute("SELECT path, stamp FROM notes")}
    changed: Differences = {
        path: status for path, status in on_disk if stamps.pop(path, None) != _stamp(status)
    }
    return changed | dict.fromkeys(stamps)


def _watching(index: Index, shelf: Shelf) -> Changes | None:
    if index.execute("SELECT count(*) FROM notes").fetchone()[0] > FEW_NOTES:
        from dia.notes.changes import Changes

        with suppress(OSError):
            return Changes(shelf.root)
    return None


def _refresh(index: Index, shelf: Shelf) -> int:
    """Returns how many notes had changed."""
    build, changes = index.execute("SELECT build, changes FROM state").fetchone()
    seen = _seen.pop(shelf.root, None)
    # The index is behind this process if its last changes went into a copy in memory.
    since = seen.since if seen and seen.build == build and seen.changes <= changes else None
    if since and (touched := since.take()) is not None:
        differences = {path: shelf.status(path) for path in touched}
    else:
        # A process that asks a second time is likely to go on asking.
        since = _watching(index, shelf) if seen else None
        differences = _differences(index, shelf.walk(since.add) if since else shelf.walk())
    for path, status in sorted(differences.items()):
        _forget(index, path)
        if status:
            _enter(index, shelf, path, status)
    if differences:
        index.execute("UPDATE state SET changes = ?", [changes := changes + 1])
    _seen[shelf.root] = _Seen(build, changes, since)
    if len(_seen) > MOST_WATCHED:
        del _seen[next(iter(_seen))]
    return len(differences)


def exists(store: Store, shelf: Shelf) -> bool:
    return os.path.exists(_database(store, shelf).path)


def ask[T](store: Store, shelf: Shelf, question: Callable[[Index], T]) -> T:
    def answer(index: Index) -> T:
        _refresh(index, shelf)
        return question(index)

    file = _database(store, shelf)
    with _one_at_a_time:
        # An index that has long been neither changed nor used is deleted.
        with suppress(OSError):
            os.utime(file.path)
        return file.ask(answer, keep=shelf.origin != "root" or exists(store, shelf))


def build[T](store: Store, shelf: Shelf, question: Callable[[Index], T]) -> tuple[int, T]:
    """Unlike `ask`, this has to reach the disk. Also returns how many notes had changed."""
    file = _database(store, shelf)
    try:
        with _one_at_a_time:
            _seen.pop(shelf.root, None)
            return file.on_disk(lambda index: (_refresh(index, shelf), question(index)))
    except database.FAILURES as error:
        hint = (
            "If another dia is indexing these notes, let it finish. In a sandbox, ask the person to run this."
        )
        raise DiaError("E_IO", f"cannot write {file.path}: {error}", hint) from None


def state(store: Store, shelf: Shelf) -> State:
    """This changes nothing."""
    with suppress(*database.FAILURES):
        is_stale = _database(store, shelf).in_a_copy(lambda index: bool(_differences(index, shelf.walk())))
        return "stale" if is_stale else "fresh"
    return "stale" if exists(store, shelf) else "missing"
