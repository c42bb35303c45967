"""Finishes the two-part changes of commands that were killed. Each step can be run twice."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from dia.core.base.errors import DiaError
from dia.core.store import layout, locks
from dia.core.store.store import UNWRITABLE, Store


def finish_interrupted(store: Store) -> None:
    with store.if_writable():
        for key in sorted({name.partition(".")[0] for name in store.names(layout.INTENTS)}):
            with store.if_writable():
                if (fd := locks.acquire(store, layout.INTENTS, f"{key}.lock", 0)) is not None:
                    try:
                        _finish(store, key)
                    finally:
                        os.close(fd)


@contextmanager
def _unless_refused(store: Store) -> Iterator[None]:
    """A step that can never work is given up, or it would fail every later command."""
    try:
        yield
    except DiaError as error:
        if error.code in UNWRITABLE:
            raise
        store.note(f"an interrupted change could not be finished: {error.message}")


def _finish(store: Store, key: str) -> None:
    # Every command comes through here, and almost none finds anything.
    from dia.core.mail import intents, sending, threads
    from dia.core.sessions import sessions
    from dia.core.upkeep import adoption
    from dia.core.work import claims, ledger

    if intent := store.load_derived(layout.INTENTS, key, intents.Intent, intents.LIMIT):
        action, subject = intent["action"], intent["subject"]
        happened = False
        if action == "adopt":
            with _unless_refused(store):
                adoption.hand_over(store, subject)
                happened = sessions.heir_of(store, subject) != subject
        elif action == "handle":
            with _unless_refused(store):
                adoption.finish_taking_handle(store, subject)
        elif action == "reply" and subject.startswith("th-"):
            # Reading a thread's messages finishes those that were answered.
            with _unless_refused(store), threads.locked(store, subject) as thread:
                thread.messages()
        elif action in ("reply", "close"):
            happened = any(message["state"] == "closed" for _, message in threads.each(store, [subject]))
        else:
            happened = (claims.JOURNAL if action == "claims" else ledger.JOURNAL).has_op(store, subject)
        for letter in intent["letters"] if happened else ():
            with _unless_refused(store):
                sending.post(store, letter)
    intents.forget(store, key)
