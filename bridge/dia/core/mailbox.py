"""Listings of mail."""

from collections.abc import Iterable

from dia.core import envelope, layout, threads
from dia.core.envelope import Message
from dia.core.files import damaged
from dia.core.layout import Folder
from dia.core.store import Store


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
