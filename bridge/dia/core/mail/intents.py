"""A change in two parts leaves a note of itself while it runs, so that `recovery` can finish it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypedDict

import orjson

from dia.core.base.text import LINE_LIMIT, Name, SessionId, shorten
from dia.core.sessions import sessions
from dia.core.store import layout, locks
from dia.core.store.store import Store

# One finished task may unblock thousands.
LIMIT = 16 << 20


class Letter(TypedDict):
    """Mail that a change sends."""

    sender: Name
    to: SessionId
    kind: Literal["notify", "handoff"]
    subject: str
    body: str
    wake: bool
    refs: dict[str, str]
    key: str


class Intent(TypedDict):
    action: Literal["reply", "close", "adopt", "handle", "claims", "tasks"]
    # A message's or a thread's id, a session's id, or the `op` of events in a log.
    subject: Name
    letters: list[Letter]


def telling(to: str, subject: str, body: str, key: str, *, wake: bool = False, **refs: str) -> Letter:
    """A notice from dia itself. Its key makes sure that it is told once."""
    return {
        "sender": sessions.SYSTEM,
        "to": to,
        "kind": "notify",
        "subject": shorten(subject, LINE_LIMIT),
        "body": body,
        "wake": wake,
        "refs": {kind: shorten(value, LINE_LIMIT) for kind, value in refs.items()},
        "key": key,
    }


@contextmanager
def noted(store: Store, intent: Intent, *, durable: bool = True) -> Iterator[None]:
    key = os.urandom(8).hex()
    with locks.held(store, layout.INTENTS, f"{key}.lock"):
        store.write(layout.INTENTS, f"{key}.json", orjson.dumps(intent), sync=durable)
        if durable:
            store.sync(layout.INTENTS)
        yield
        forget(store, key)


def forget(store: Store, key: str) -> None:
    with store.if_writable():
        store.remove(layout.INTENTS, f"{key}.json")
        store.remove(layout.INTENTS, f"{key}.lock")
