"""Opens the index and brings it up to date for each question. Nothing that writes the store touches it.

No agent's sandbox can write it, so what it holds can be trusted as far as the store can.
"""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from dia import __version__
from dia.core.base.errors import DiaError
from dia.core.store import locks
from dia.core.store.store import Store
from dia.core.work import ledger
from dia.search import database, from_folders, from_logs, schema

Index = database.Index
Part = Literal["mail", "sessions", "tasks", "claims"]

_UPDATES: dict[Part, Callable[[Store, Index], None]] = {
    "mail": from_folders.update_mail,
    "sessions": from_folders.update_sessions,
    "tasks": from_logs.update_tasks,
    "claims": from_logs.update_claims,
}
_FOLDER = "index"
_LONGEST_BUILD_SECONDS = 20
_FORMAT = zlib.crc32(f"{__version__} {list(ledger.Recorded.__annotations__)} {schema.TABLES}".encode()) >> 1


def location(store: Store) -> str:
    return os.path.join(store.outside.cache, _FOLDER, database.file_name(store.root))


def _database(store: Store) -> database.Database:
    return database.Database(location(store), schema.TABLES, _FORMAT)


def discard(store: Store) -> None:
    """The next question builds it again."""
    _database(store).discard()


@contextmanager
def _in_turn(store: Store) -> Iterator[None]:
    """Waits for another dia that is building the index, which is cheaper than building one in memory."""
    turn = None
    with suppress(DiaError):
        name = f"{database.file_name(store.root)}.lock"
        turn = locks.acquire(Store(store.outside.cache), (_FOLDER,), name, _LONGEST_BUILD_SECONDS)
    try:
        yield
    finally:
        if turn is not None:
            os.close(turn)


def ask[T](store: Store, parts: Sequence[Part], question: Callable[[Index], T]) -> T:
    """Puts a question to an index whose `parts` are current. It may be put more than once."""

    def answer(index: Index) -> T:
        for part in parts:
            _UPDATES[part](store, index)
        return question(index)

    # With no store there is nothing to keep.
    if os.path.isdir(store.root):
        with suppress(*database.FAILURES), _in_turn(store):
            return _database(store).on_disk(answer)
    return _database(store).ask(answer, keep=False)
