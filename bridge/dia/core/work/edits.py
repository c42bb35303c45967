"""Who edited a file lately."""

import zlib
from typing import TypedDict

from dia.core.base import times
from dia.core.store import layout, locks
from dia.core.store.store import Store

RECENT = 30 * times.MINUTE


class _Edits(TypedDict):
    # When each session last edited each file whose name has this checksum.
    files: dict[str, dict[str, float]]


def record(store: Store, session_id: str, scope: str, path: str) -> list[str]:
    """Returns the other sessions that edited the file in the last half hour."""
    file = f"{scope}//{path}"
    key, now = f"{zlib.crc32(file.encode()):08x}", store.now()
    with locks.named(store, "edits"):
        edits = store.load_derived(layout.EDITS, key, _Edits) or {"files": {}}
        recent = {who: when for who, when in edits["files"].get(file, {}).items() if now - when < RECENT}
        edits["files"][file] = recent | {session_id: now}
        store.save_derived(layout.EDITS, key, edits)
    return sorted(recent.keys() - {session_id})
