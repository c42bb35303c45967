"""Opens the index and brings it up to date for each question. Nothing that writes the store touches it.

It lies in dia's cache folder, which no agent's sandbox can write, so what it holds can be trusted as far as
the store can. Where it cannot be written, or is locked, a copy in memory answers instead.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Literal, TypeVar

from dia import __version__
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.store import locks
from dia.core.store.store import Store
from dia.core.work import ledger
from dia.search import from_folders, from_logs, schema

T = TypeVar("T")
Index = sqlite3.Connection
Part = Literal["mail", "sessions", "tasks", "claims"]

_UPDATES: dict[Part, Callable[[Store, Index], None]] = {
    "mail": from_folders.update_mail,
    "sessions": from_folders.update_sessions,
    "tasks": from_logs.update_tasks,
    "claims": from_logs.update_claims,
}
_FORMAT = zlib.crc32(f"{__version__} {list(ledger.Recorded.__annotations__)} {schema.TABLES}".encode()) >> 1
_FOLDER = "index"
_PATIENCE_SECONDS = 0.5
_LONGEST_BUILD_SECONDS = 20
_UNUSED_ARE_KEPT = 30 * times.DAY
_OUT_OF_REACH = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "PERM", "FULL", "IOERR")


def location(store: Store) -> str:
    root = os.fsencode(os.path.realpath(store.root))
    return os.path.join(
        store.outside.cache, _FOLDER, f"{zlib.crc32(root):08x}{zlib.adler32(root):08x}.sqlite"
    )


def discard(store: Store) -> None:
    """The next question builds it again."""
    for name in (location(store), f"{location(store)}-journal"):
        with suppress(OSError):
            os.unlink(name)


def _connect(path: str) -> Index:
    index = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)
    # A sandbox may have no temporary folder.
    index.execute("PRAGMA temp_store = MEMORY")
    return index


def _answer(
    store: Store, index: Index, parts: Sequence[Part], question: Callable[[Index], T], begin: str = "BEGIN"
) -> T:
    index.execute(begin)
    (found,) = index.execute("PRAGMA user_version").fetchone()
    if found == 0:
        for statement in schema.TABLES.split(";\n"):
            index.execute(statement)
        index.execute(f"PRAGMA user_version = {_FORMAT}")
    elif found != _FORMAT:
        raise sqlite3.DatabaseError("another version of dia made it")
    for part in parts:
        _UPDATES[part](store, index)
    answer = question(index)
    index.execute("COMMIT")
    return answer


def _make_file(path: str) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    # An index outlives a store that was deleted.
    for entry in list(os.scandir(folder)):
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > _UNUSED_ARE_KEPT:
                os.unlink(entry.path)


@contextmanager
def _in_turn(store: Store) -> Iterator[None]:
    """Waits for another dia that is building the index, which is cheaper than building one in memory."""
    turn = None
    with suppress(DiaError):
        name = f"{os.path.basename(location(store))}.lock"
        turn = locks.acquire(Store(store.outside.cache), (_FOLDER,), name, _LONGEST_BUILD_SECONDS)
    try:
        yield
    finally:
        if turn is not None:
            os.close(turn)


def _on_disk(store: Store, parts: Sequence[Part], question: Callable[[Index], T]) -> T:
    path = location(store)
    if not os.path.exists(path):
        _make_file(path)
    with _in_turn(store), closing(_connect(path)) as index:
        # One that cannot be written still answers, as long as it is current.
        may_write = os.access(path, os.W_OK)
        return _answer(store, index, parts, question, "BEGIN IMMEDIATE" if may_write else "BEGIN")


def _in_a_copy(store: Store, parts: Sequence[Part], question: Callable[[Index], T]) -> T:
    path = location(store)
    os.stat(path)
    with closing(_connect(path)) as original, closing(_connect(":memory:")) as index:
        # `backup` would wait for ever for a lock. This takes it first, or fails.
        original.execute("BEGIN")
        original.execute("SELECT count(*) FROM sqlite_master").fetchone()
        original.backup(index)
        original.close()
        return _answer(store, index, parts, question)


def _is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return not (isinstance(error, OSError) or name.removeprefix("SQLITE_").startswith(_OUT_OF_REACH))


def ask(store: Store, parts: Sequence[Part], question: Callable[[Index], T]) -> T:
    """Puts a question to an index whose `parts` are current. It may be put more than once."""
    failures = (sqlite3.Error, OSError, ValueError)
    # With no store there is nothing to keep.
    for _ in range(2 if os.path.isdir(store.root) else 0):
        try:
            return _on_disk(store, parts, question)
        except failures as error:
            if not _is_damage(error):
                break
            discard(store)
    with suppress(*failures):
        return _in_a_copy(store, parts, question)
    try:
        with closing(_connect(":memory:")) as index:
            return _answer(store, index, parts, question)
    except sqlite3.Error as error:
        hint = "dia needs a Python whose SQLite has FTS5, such as the one that uv installs."
        raise DiaError("E_IO", f"history cannot be indexed: {error}", hint) from None
