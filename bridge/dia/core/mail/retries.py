"""Tells a send that is tried again from a new one: by its key, or by being the sender's previous send."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol, TypedDict

import orjson

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.mail import depositing, envelope, threads
from dia.core.mail.envelope import Draft, Message, MessageId
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout, locks
from dia.core.store.files import read_open
from dia.core.store.store import Store, decode

RETRY_SECONDS = 60


class _Key(TypedDict):
    id: MessageId


class _Previous(TypedDict):
    wording: str | None
    ids: dict[str, MessageId]


class Memory(Protocol):
    """Where one sender's message to one recipient is remembered."""

    def first(self, sender: Session, recipient: Session, draft: Draft) -> Message | None:
        """The message that an earlier try left."""

    def remember(self, sender: Session, recipient: Session, message_id: str) -> None:
        """Call it before the send: one that is killed has often landed, and its retry must find it."""


def _landed(
    store: Store,
    sender: Session,
    recipient: Session,
    message_id: str | None,
    is_same: Callable[[Message], bool],
) -> Message | None:
    """The id was remembered before its send, so it may be unused, or another message's by now."""
    for thread, message in threads.each(store, [message_id] if message_id else []):
        parties = (recipient["session_id"], sessions.forwarded(store, recipient)["session_id"])
        is_ours = (
            message["from"]["session_id"] == sender["session_id"] and message["to"]["session_id"] in parties
        )
        if is_ours and is_same(message):
            # The first send may have been killed before it was durable.
            return depositing.confirm(thread, message) if envelope.is_open(message) else message
    return None


def is_retry(store: Store, earlier: Message, draft: Draft) -> bool:
    """Once the first has been read, the same words again are meant again."""
    return (
        envelope.is_new(earlier)
        and 0 <= store.now() - times.instant(earlier["created_at"]) < RETRY_SECONDS
        and (earlier["subject"], threads.whole(store, earlier)["body"]) == (draft.subject, draft.body)
    )


def keyed(store: Store, name: str) -> str | None:
    known = store.load_derived(layout.KEYS, name, _Key)
    return known["id"] if known else None


class ByKey:
    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key

    def _name(self, sender: Session, recipient: Session) -> str:
        import hashlib

        parts = [sender["session_id"], recipient["session_id"], self._key]
        return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32]

    def first(self, sender: Session, recipient: Session, draft: Draft) -> Message | None:
        # A default key is not indexed, since it spells its message's id.
        first_id = keyed(self._store, self._name(sender, recipient)) or f"m-{self._key[3:].replace('#', '-')}"
        return _landed(self._store, sender, recipient, first_id, lambda m: m["idempotency_key"] == self._key)

    def remember(self, sender: Session, recipient: Session, message_id: str) -> None:
        self._store.save(layout.KEYS, self._name(sender, recipient), {"id": message_id})


class PreviousSend:
    """It is kept on the first line of the sender's lock file."""

    def __init__(self, store: Store, name: str, fd: int, wording: str | None) -> None:
        self._store, self._name, self._fd = store, name, fd
        self._record: _Previous = {"wording": wording, "ids": {}}
        with suppress(DiaError, OSError):
            stored = decode(read_open(fd).partition(b"\n")[0], _Previous, name)
            if wording is not None and stored["wording"] == wording:
                self._record = stored

    def first(self, sender: Session, recipient: Session, draft: Draft) -> Message | None:
        store, first_id = self._store, self._record["ids"].get(recipient["session_id"])
        return _landed(store, sender, recipient, first_id, lambda earlier: is_retry(store, earlier, draft))

    def remember(self, sender: Session, recipient: Session, message_id: str) -> None:
        self._record["ids"][recipient["session_id"]] = message_id
        self._write(orjson.dumps(self._record))

    def forget(self) -> None:
        self._write(b"")

    def _write(self, line: bytes) -> None:
        with self._store.explaining(layout.LOCKS, self._name):
            os.pwrite(self._fd, line + b"\n", 0)


@contextmanager
def previous_send(store: Store, sender: Session, wording: str | None) -> Iterator[PreviousSend]:
    """Holds the sender's lock, so that of racing tries one is the first."""
    name = f"{sender['session_id']}.send"
    with locks.held(store, layout.LOCKS, name, os.O_CREAT | os.O_RDWR) as fd:
        yield PreviousSend(store, name, fd, wording)
