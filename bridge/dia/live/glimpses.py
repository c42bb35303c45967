"""What only the person may see of a session: its last prompt and answer, and its terminal.

They lie in dia's data folder, and never in the store, which agents' commands read.
"""

from contextlib import suppress
from typing import Any, TypedDict

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.store import config, layout
from dia.core.store.store import Store

FOLDER = ("glimpses",)
LIMIT = 4000
KEPT = 30 * times.DAY


class _Unchecked(TypedDict):
    pass


def record(store: Store, session_id: str, **facts: str | None) -> None:
    records = Store(store.outside.data)
    earlier: Any = records.load_derived(FOLDER, session_id, _Unchecked) or {}
    glimpse = earlier | {name: fact and shorten(fact, LIMIT) for name, fact in facts.items()}
    if glimpse != earlier and config.load(store)["enabled"]:
        with suppress(DiaError):
            records.save_derived(FOLDER, session_id, glimpse)


def forget(store: Store, *, older_than: float = 0) -> None:
    records = Store(store.outside.data)
    with suppress(DiaError):
        for name in records.names(FOLDER):
            if (status := records.stat(FOLDER, name)) and store.now() - status.st_mtime >= older_than:
                records.remove(FOLDER, name)
        if not older_than:
            records.remove_if_empty(FOLDER)
            records.remove_if_empty(layout.TEMPORARY)
            records.remove_if_empty(layout.COLLAB)
