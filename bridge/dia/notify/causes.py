"""What the person is to be told of, and what they have been told of already."""

import os
import zlib
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from dia.core.sessions import activity, presence, sessions
from dia.core.store import layout
from dia.core.store.store import Store
from dia.notify import settings

# Most prompts are answered sooner, by a person who is looking at them.
APPROVAL_SECONDS = 10


class Need(NamedTuple):
    session_id: str
    what: str
    detail: str | None
    since: float

    @property
    def key(self) -> str:
        return f"{self.session_id} {self.what} {self.since}"

    @property
    def due_at(self) -> float:
        return self.since + APPROVAL_SECONDS if self.what == "approval" else self.since


class _Told(TypedDict):
    keys: list[str]


def record_name(store: Store) -> str:
    """Several stores share the data folder."""
    return f"told-{zlib.crc32(os.fsencode(os.path.realpath(store.root))):08x}"


def told(store: Store) -> set[str]:
    record = settings.records(store).load_derived(settings.FOLDER, record_name(store), _Told, 64 << 20)
    return set(record["keys"]) if record else set()


def remember(store: Store, keys: Iterable[str]) -> None:
    settings.records(store).save_derived(settings.FOLDER, record_name(store), {"keys": sorted(keys)})


def mail_keys(store: Store) -> list[str]:
    return [key for key in store.keys(layout.inbox(sessions.HUMAN)) if key.isascii()]


def needs(store: Store, session_ids: Iterable[str]) -> list[Need]:
    return [
        Need(session_id, state["needs"], state["needs_detail"], state["needs_since"])
        for session_id in session_ids
        if (state := activity.get(store, session_id))
        and state["needs"]
        and presence.given(store, session_id, state) != "ended"
    ]
