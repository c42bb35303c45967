"""What waits for the uplink, which alone talks to other machines. Each item is a file, named by its time."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dia.core.store import layout, locks
from dia.core.store.store import Store

# The uplink holds this lock, in `layout.LINK`, while it runs.
RUNNING = "running"
_LOOK_SECONDS = 0.002


def is_served(store: Store) -> bool:
    return locks.is_held(store, layout.LINK, RUNNING)


def _name(subject: str) -> str:
    return f"{time.time_ns():020d}.{subject}"


def made_at(name: str) -> int:
    """In nanoseconds."""
    digits = name.partition(".")[0]
    return int(digits) if digits.isascii() and digits.isdigit() else 0


def items(store: Store) -> list[tuple[str, str]]:
    """Each item's file name and subject, oldest first."""
    return [(name, name.partition(".")[2]) for name in sorted(store.names(layout.OUTBOX))]


def mark(store: Store, message_id: str, *, durable: bool = True) -> None:
    """The uplink sends the message as it is by then. Hold its thread's lock."""
    store.touch(layout.OUTBOX, _name(message_id))
    if durable:
        store.sync(layout.OUTBOX)


def put(store: Store, subject: str, record: Mapping[str, Any], *, durable: bool = True) -> None:
    store.save(layout.OUTBOX, _name(subject), record, durable=durable)


@contextmanager
def asking(store: Store, subject: str, record: Mapping[str, Any]) -> Iterator[str]:
    """An item that counts only while its asker waits. It yields the key of the answer."""
    key = _name(subject)
    with locks.held(store, layout.ANSWERS, f"{key}.lock"):
        try:
            store.save_derived(layout.OUTBOX, key, record)
            store.poke(layout.ANSWERS)
            yield key
        finally:
            store.remove(layout.OUTBOX, f"{key}.json")
            for name in (f"{key}.json", f"{key}.lock"):
                store.remove(layout.ANSWERS, name)


def looks(seconds: float) -> Iterator[None]:
    """Yields again and again, until the time is up."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < seconds:
        yield
        time.sleep(max(_LOOK_SECONDS, min(waited / 20, 0.05)))


def is_awaited(store: Store, name: str) -> bool:
    return locks.is_held(store, layout.ANSWERS, f"{os.path.splitext(name)[0]}.lock")


def answer(store: Store, name: str, record: Mapping[str, Any]) -> None:
    if is_awaited(store, name):
        store.save_derived(layout.ANSWERS, name.removesuffix(".json"), record)
    store.remove(layout.OUTBOX, name)


def forget_unawaited(store: Store) -> None:
    """What askers that were killed have left."""
    for name in store.names(layout.ANSWERS):
        if name.endswith(".lock"):
            locks.remove_if_free(store, layout.ANSWERS, name)
        elif not is_awaited(store, name):
            store.remove(layout.ANSWERS, name)
