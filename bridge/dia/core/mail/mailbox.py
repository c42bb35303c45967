"""Listings of mail."""

import os
from collections.abc import Iterable

from dia.core.mail import envelope, threads
from dia.core.mail.envelope import Message
from dia.core.store import layout
from dia.core.store.files import damaged
from dia.core.store.layout import Folder
from dia.core.store.store import Store


def read_folder(store: Store, folder: Folder, keys: Iterable[str] | None = None) -> list[Message]:
    messages = []
    for key, message in store.load_all(folder, Message, envelope.SCHEMA, keys).items():
        if threads.lies_at(message, folder, key):
            messages.append(message)
        else:
            store.note(damaged(store.path(folder, f"{key}.json"), threads.MISPLACED).message)
    return sorted(messages, key=envelope.oldest_first)


def inbox(store: Store, session_id: str, keys: Iterable[str] | None = None) -> list[Message]:
    """Open mail, oldest first."""
    messages = read_folder(store, layout.inbox(session_id), keys)
    if half_moved := [message["id"] for message in messages if not envelope.is_open(message)]:
        with store.if_writable():
            list(threads.each(store, half_moved))
    return list(filter(envelope.is_open, messages))


class NewMail:
    """For a process that looks again and again. Mail is never new twice, so old files are skipped."""

    def __init__(self, session_id: str) -> None:
        self._session_id = session_id
        self._old: set[tuple[str, int]] = set()

    def read(self, store: Store) -> list[Message]:
        with store.folder(layout.inbox(self._session_id), create=True) as fd, os.scandir(fd) as entries:
            files = {(entry.name[:-5], entry.inode()) for entry in entries if entry.name.endswith(".json")}
        old = self._old & files
        unknown = dict(files - old)
        mail = inbox(store, self._session_id, unknown) if unknown else []
        self._old = old | {(m["id"], unknown[m["id"]]) for m in mail if not envelope.is_new(m)}
        return list(filter(envelope.is_new, mail))


def owners(store: Store, folder: Folder = layout.INBOXES) -> list[str]:
    with store.noting_damage():
        return sorted(name for name in store.names(folder) if not name.startswith("."))
    return []


def all_open(store: Store) -> dict[str, list[Message]]:
    return {owner: mail for owner in owners(store) if (mail := inbox(store, owner))}


def finished(store: Store, session_id: str) -> list[Message]:
    return read_folder(store, layout.finished(session_id))


def sent_open(store: Store, session_id: str) -> list[Message]:
    messages = []
    for _, message in threads.each(store, store.names(layout.sent(session_id))):
        if envelope.is_open(message):
            messages.append(message)
        else:
            # An adoption or a kill left the marker where finishing the message did not look.
            with store.if_writable():
                store.remove(layout.sent(session_id), message["id"])
    return sorted(messages, key=envelope.oldest_first)


def sent_finished(store: Store, session_id: str) -> list[Message]:
    """Reads all of history."""
    messages = [
        message
        for owner in owners(store, layout.FINISHED)
        for message in finished(store, owner)
        if message["from"]["session_id"] == session_id
    ]
    return sorted(messages, key=envelope.oldest_first)
