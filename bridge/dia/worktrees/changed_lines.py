"""What each worktree has changed, kept so that a look for one file costs an edit next to nothing.

A worktree's file has a line with its folder and branch, and then a line for each path.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import orjson

from dia.core.base.errors import DiaError, encodable
from dia.core.sessions.git_folders import checksum
from dia.core.store import layout
from dia.core.store.layout import Folder
from dia.core.store.store import Store

MOST_PATHS = 2000


class Changed(NamedTuple):
    folder: str
    branch: str
    # As in "changed lines 3-5 of".
    how: str


def _folder(common: str) -> Folder:
    return (*layout.COLLAB, "changes", checksum(common))


def encode(root: str, branch: str, hows: Mapping[str, str]) -> bytes:
    rows = [[encodable(root), branch], *list(hows.items())[:MOST_PATHS]]
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def replace_all(store: Store, common: str, by_root: Mapping[str, bytes]) -> None:
    folder, wanted = _folder(common), {checksum(root): data for root, data in by_root.items()}
    for name in set(store.names(folder)) - wanted.keys():
        store.remove(folder, name)
    for name, data in wanted.items():
        with suppress(DiaError):
            if store.read(folder, name) == data:
                continue
        store.write(folder, name, data, sync=False)


def elsewhere(store: Store, common: str, root: str, path: str) -> Iterator[Changed]:
    """In the other worktrees of this repository."""
    folder, own, start = _folder(common), checksum(root), b"\n[" + orjson.dumps(path) + b","
    with suppress(DiaError):
        for name in store.names(folder):
            data = b"" if name == own else store.read(folder, name) or b""
            if (found := data.find(start)) >= 0:
                with suppress(ValueError, TypeError):
                    other_root, branch = orjson.loads(data.partition(b"\n")[0])
                    _, how = orjson.loads(data[found + 1 :].partition(b"\n")[0])
                    yield Changed(str(other_root), str(branch), str(how))
