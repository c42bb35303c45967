"""Who edited a file lately."""

import zlib
from typing import TypedDict

from dia.core.base import times
from dia.core.base.errors import encodable
from dia.core.sessions.paths import Located
from dia.core.store import layout, locks
from dia.core.store.store import Store

RECENT = 30 * times.MINUTE


class _Edits(TypedDict):
    # When each session last edited each file whose name has this checksum.
    files: dict[str, dict[str, float]]


def editors(store: Store, session_id: str, place: Located) -> list[str]:
    """Notes an edit. Returns the other sessions that edited the file in the last half hour."""
    where = place.repo
    # Outside git, sessions in different folders have different roots.
    scope, path = (where.scope, place.path) if where.in_git else ("", encodable(place.absolute))
    path = where.fold(path)
    key, now = f"{zlib.crc32(path.encode()):08x}", store.now()
    with locks.named(store, "edits"):
        edits = store.load_derived(layout.EDITS, key, _Edits) or {"files": {}}
        files = {
            file: recent
            for file, editors in edits["files"].items()
            if (recent := {who: when for who, when in editors.items() if now - when < RECENT})
        }
        files.setdefault(f"{scope}//{path}", {})[session_id] = now
        store.save_derived(layout.EDITS, key, {"files": files})
    return sorted(
        {who for name in {scope, *where.names} for who in files.get(f"{name}//{path}", ())} - {session_id}
    )
