"""Keeps the index's mail and sessions in step with their files. A folder that has not changed is not read."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from sqlite3 import Connection

from dia.core.base import times
from dia.core.base.text import is_session_id
from dia.core.mail import mailbox, threads
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.layout import Folder
from dia.core.store.store import Store
from dia.search import words

BATCH = 500


def stamp_of(status: os.stat_result) -> str | None:
    """None if it changed so lately that a second change could carry the same time."""
    has_fine_times = status.st_ctime_ns % 10**9 != 0
    if abs(time.time() - status.st_ctime) < (0.05 if has_fine_times else 2.5):
        return None
    return f"{status.st_ino} {status.st_ctime_ns} {status.st_size}"


def _stamps(store: Store, folder: Folder) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    with store.noting_damage(), suppress(FileNotFoundError), store.folder(folder) as fd:
        for name in filter(str.isascii, os.listdir(fd)):
            with suppress(FileNotFoundError):
                found[name] = stamp_of(os.stat(name, dir_fd=fd, follow_symlinks=False))
    return found


def _changed_files(
    store: Store, index: Connection, table: str, folder: Folder
) -> tuple[list[str], dict[str, str | None]]:
    """For files that are rewritten: the ids whose rows are stale, and those to read, with their stamps."""
    present = {name[:-5]: stamp for name, stamp in _stamps(store, folder).items() if name.endswith(".json")}
    known = dict(index.execute(f"SELECT id, stamp FROM {table} WHERE folder = ?", ["/".join(folder)]))
    fresh = {key: stamp for key, stamp in present.items() if stamp is None or known.get(key) != stamp}
    return [key for key in known if key in fresh or key not in present], fresh


def _remember(index: Connection, folder: Folder, stamp: str | None) -> None:
    index.execute("REPLACE INTO folders VALUES (?, ?)", ["/".join(folder), stamp])


def _delay(message: Message, reached: str | None) -> float | None:
    """dia's own notices have none: no session sent them, and none can answer them."""
    if reached is None or message["from"]["session_id"] == sessions.SYSTEM:
        return None
    return max(0, times.instant(reached) - times.instant(message["created_at"]))


def mail_text(message: Message) -> tuple[str, str]:
    """The title and the body that are searched."""
    return message["subject"], "\n".join([message["body"] or "", *message["refs"].values()])


class _MailUpdate:
    def __init__(self, store: Store, index: Connection) -> None:
        self.store, self.index = store, index
        self.is_first = index.execute("SELECT 1 FROM mail LIMIT 1").fetchone() is None
        self.touched: set[str] = set()

    def drop(self, folder: Folder, ids: Sequence[str]) -> None:
        rows = [("/".join(folder), key) for key in ids]
        chosen = "FROM mail WHERE folder = ? AND id = ?"
        if rows:
            self.index.executemany(f"DELETE FROM words WHERE rowid = (SELECT 2 * number {chosen})", rows)
            self.index.executemany(f"DELETE {chosen}", rows)
            self.touched.update(ids)

    def _in_batches(self, folder: Folder, keys: Sequence[str]) -> Iterator[Message]:
        for first in range(0, len(keys), BATCH):
            yield from mailbox.read_folder(self.store, folder, keys[first : first + BATCH])

    def add(self, folder: Folder, stamps: dict[str, str | None]) -> bool:
        """Returns whether each file could be read."""
        count = 0
        for message in self._in_batches(folder, list(stamps)):
            replied = message["replied_at"] if message["requires_reply"] else None
            delays = [_delay(message, at) for at in (message["delivered_at"], message["acked_at"], replied)]
            number = self.index.execute(
                "INSERT INTO mail VALUES (NULL, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    *("/".join(folder), message["id"], stamps[message["id"]]),
                    times.instant(message["created_at"]),
                    *(message["from"]["session_id"], message["to"]["session_id"]),
                    *(message["refs"].get("task"), message["requires_reply"], *delays),
                ],
            ).lastrowid
            texts = map(words.indexed, mail_text(threads.whole(self.store, message)))
            self.index.execute(
                "INSERT INTO words (rowid, title, body) VALUES (2 * ?, ?, ?)", [number, *texts]
            )
            if not self.is_first:
                self.touched.add(message["id"])
            count += 1
        return count == len(stamps)

    def inboxes(self) -> None:
        """Open mail is little and changes often, so each file is looked at."""
        prefix = "/".join(layout.INBOXES)
        within = [f"{prefix}/", f"{prefix}0"]
        rows = self.index.execute("SELECT DISTINCT folder FROM mail WHERE folder BETWEEN ? AND ?", within)
        known = {folder.rpartition("/")[2] for (folder,) in rows}
        for owner in known.union(filter(is_session_id, mailbox.owners(self.store))):
            stale, fresh = _changed_files(self.store, self.index, "mail", layout.inbox(owner))
            self.drop(layout.inbox(owner), stale)
            self.add(layout.inbox(owner), fresh)

    def finished(self) -> None:
        """Finished mail never changes, so only a folder's list of names is compared."""
        prefix = "/".join(layout.FINISHED) + "/"
        rows = self.index.execute("SELECT * FROM folders WHERE folder GLOB ?", [f"{prefix}*"])
        known = {folder.removeprefix(prefix): stamp for folder, stamp in rows}
        present = _stamps(self.store, layout.FINISHED)
        for owner in known.keys() | present.keys():
            stamp, folder = present.get(owner), layout.finished(owner)
            if stamp is not None and known.get(owner) == stamp:
                continue
            # As one string, since a row at a time takes several times as long.
            listing = "SELECT group_concat(id, ' ') FROM mail WHERE folder = ?"
            indexed = set((self.index.execute(listing, [prefix + owner]).fetchone()[0] or "").split())
            keys = set(self.store.keys(folder))
            self.drop(folder, list(indexed - keys))
            # What could not be read is tried again, and reported again, the next time.
            is_whole = self.add(folder, dict.fromkeys(keys - indexed))
            if owner not in present:
                self.index.execute("DELETE FROM folders WHERE folder = ?", [prefix + owner])
            elif (owner, stamp if is_whole else None) not in known.items():
                _remember(self.index, folder, stamp if is_whole else None)

    def count_each_once(self) -> None:
        """Of a message's copies the finished one counts, whose folder sorts first."""
        if self.is_first:
            twice = self.index.execute("SELECT id FROM mail GROUP BY id HAVING count(*) > 1")
            self.touched = {key for (key,) in twice}
        is_first = "(folder = (SELECT min(folder) FROM mail WHERE id = :id))"
        update = f"UPDATE mail SET counts = {is_first} WHERE id = :id AND counts != {is_first}"
        if self.touched:
            self.index.executemany(update, [{"id": key} for key in self.touched])


def update_mail(store: Store, index: Connection) -> None:
    update = _MailUpdate(store, index)
    # In the order in which mail moves, so that a message which finishes meanwhile is not missed.
    update.inboxes()
    update.finished()
    update.count_each_once()


def update_sessions(store: Store, index: Connection) -> None:
    for folder in (layout.SESSIONS, layout.ENDED):
        name, stamp = "/".join(folder), None
        with store.noting_damage():
            status = store.stat(folder[:-1], folder[-1])
            stamp = stamp_of(status) if status else "missing"
        known = index.execute("SELECT stamp FROM folders WHERE folder = ?", [name]).fetchone()
        if stamp is not None and known == (stamp,):
            continue
        stale, fresh = _changed_files(store, index, "sessions", folder)
        index.executemany("DELETE FROM sessions WHERE folder = ? AND id = ?", [(name, key) for key in stale])
        records = store.load_all(folder, Session, keys=fresh)
        for key, session in records.items():
            instants = (
                session["started_at"],
                session["ended_at"],
                session["last_seen"],
                session["last_read_at"],
            )
            index.execute(
                "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [name, key, fresh[key], session["project"], session["forward_to"]]
                + [times.instant(at) if at else None for at in instants],
            )
        _remember(index, folder, stamp if len(records) == len(fresh) else None)
