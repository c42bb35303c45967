"""An SQLite file that is only a cache: damaged, it is made again; out of reach, a copy in memory answers.

Such files lie in dia's cache folder, which no agent's sandbox can write.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from typing import NamedTuple

from dia.core.base import times
from dia.core.base.errors import DiaError

Index = sqlite3.Connection

_PATIENCE_SECONDS = 0.5
_UNUSED_ARE_KEPT = 30 * times.DAY
_OUT_OF_REACH = ("BUSY", "LOCKED", "READONLY", "CANTOPEN", "PERM", "FULL", "IOERR")
FAILURES = (sqlite3.Error, OSError, ValueError)


def file_name(subject: str) -> str:
    """For the index of a folder."""
    path = os.fsencode(os.path.realpath(subject))
    return f"{zlib.crc32(path):08x}{zlib.adler32(path):08x}.sqlite"


def _connect(path: str) -> Index:
    index = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)
    # A sandbox may have no temporary folder.
    index.execute("PRAGMA temp_store = MEMORY")
    return index


def _is_damage(error: Exception) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return not (isinstance(error, OSError) or name.removeprefix("SQLITE_").startswith(_OUT_OF_REACH))


class Database(NamedTuple):
    path: str
    # Statements, each ending in a semicolon and a line break.
    tables: str
    # A file of another format is made again.
    format: int

    def discard(self) -> None:
        for name in (self.path, f"{self.path}-journal"):
            with suppress(OSError):
                os.unlink(name)

    def _answer[T](self, index: Index, question: Callable[[Index], T], begin: str = "BEGIN") -> T:
        index.execute(begin)
        (found,) = index.execute("PRAGMA user_version").fetchone()
        if found == 0:
            for statement in self.tables.split(";\n"):
                index.execute(statement)
            index.execute(f"PRAGMA user_version = {self.format}")
        elif found != self.format:
            raise sqlite3.DatabaseError("another version of dia made it")
        answer = question(index)
        index.execute("COMMIT")
        return answer

    def _make_file(self) -> None:
        folder = os.path.dirname(self.path)
        os.makedirs(folder, 0o700, exist_ok=True)
        os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        # An index outlives a folder that was deleted.
        for entry in list(os.scandir(folder)):
            if time.time() - entry.stat().st_mtime > _UNUSED_ARE_KEPT:
                os.unlink(entry.path)

    def _in_the_file[T](self, question: Callable[[Index], T]) -> T:
        if not os.path.exists(self.path):
            self._make_file()
        with closing(_connect(self.path)) as index:
            # One that cannot be written still answers, as long as it is current.
            return self._answer(
                index, question, "BEGIN IMMEDIATE" if os.access(self.path, os.W_OK) else "BEGIN"
            )

    def on_disk[T](self, question: Callable[[Index], T]) -> T:
        """Raises one of FAILURES if the file is out of reach."""
        try:
            return self._in_the_file(question)
        except FAILURES as error:
            if not _is_damage(error):
                raise
        self.discard()
        return self._in_the_file(question)

    def in_a_copy[T](self, question: Callable[[Index], T]) -> T:
        os.stat(self.path)
        with closing(_connect(self.path)) as original, closing(_connect(":memory:")) as index:
            # `backup` would wait for ever for a lock. This takes it first, or fails.
            original.execute("BEGIN")
            original.execute("SELECT count(*) FROM sqlite_master").fetchone()
            original.backup(index)
            original.close()
            return self._answer(index, question)

    def ask[T](self, question: Callable[[Index], T], *, keep: bool = True) -> T:
        """The question first brings the index up to date. It may be put more than once."""
        if keep:
            with suppress(*FAILURES):
                return self.on_disk(question)
        with suppress(*FAILURES):
            return self.in_a_copy(question)
        try:
            with closing(_connect(":memory:")) as index:
                return self._answer(index, question)
        except sqlite3.Error as error:
            hint = "dia needs a Python whose SQLite has FTS5, such as the one that uv installs."
            raise DiaError("E_IO", f"no index can be made: {error}", hint) from None
