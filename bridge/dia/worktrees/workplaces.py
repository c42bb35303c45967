"""Which sessions work in which worktree. A session's folder and the worktree that it edits may differ."""

import os
from typing import Literal, TypedDict

from dia.core.base.errors import encodable
from dia.core.base.text import is_safe_name
from dia.core.sessions import git_folders, presence, sessions
from dia.core.store import layout
from dia.core.store.store import Store

WORKPLACES = (*layout.COLLAB, "workplaces")
MOST_FOLDERS = 32

# Whoever made a worktree counts as working there only while nobody else does.
Tie = Literal["edited", "made"]


class _Workplaces(TypedDict):
    folders: dict[str, Tie]


def of_session(store: Store, session_id: str) -> dict[str, Tie]:
    """The worktrees besides its own folder, the latest last."""
    record = store.load_derived(WORKPLACES, session_id, _Workplaces)
    return {folder: tie for folder, tie in record["folders"].items() if "\0" not in folder} if record else {}


def note(store: Store, session_id: str, root: str, tie: Tie) -> None:
    folders, root = of_session(store, session_id), encodable(root)
    if session_id != sessions.HUMAN and folders.get(root) != tie:
        kept = [(folder, old) for folder, old in folders.items() if folder != root and os.path.isdir(folder)]
        with store.if_writable():
            store.save_derived(
                WORKPLACES, session_id, {"folders": dict([*kept, (root, tie)][-MOST_FOLDERS:])}
            )


def forget(store: Store, root: str) -> None:
    """For a worktree that is removed, since another may get its name."""
    with store.if_writable():
        for session_id in filter(is_safe_name, store.keys(WORKPLACES)):
            folders = of_session(store, session_id)
            if sessions.get(store, session_id) is None:
                store.remove(WORKPLACES, f"{session_id}.json")
            elif folders.pop(encodable(root), None):
                store.save_derived(WORKPLACES, session_id, {"folders": folders})


def root_of(folder: str | None) -> str | None:
    found = git_folders.enclosing(os.path.realpath(folder)) if folder and "\0" not in folder else None
    return encodable(found.root) if found else None


def occupants(store: Store, *, with_makers: bool = True) -> dict[str, list[str]]:
    """The live sessions of each worktree, by its folder."""
    working: dict[str, list[str]] = {}
    makers: dict[str, list[str]] = {}
    noted, roots = set(store.keys(WORKPLACES)), dict[str | None, str | None]()
    for session, _ in presence.live_sessions(store):
        session_id, cwd = session["session_id"], session["cwd"]
        folders = of_session(store, session_id) if session_id in noted else {}
        if cwd not in roots:
            roots[cwd] = root_of(cwd)
        if root := roots[cwd]:
            folders[root] = "edited"
        for folder, tie in folders.items():
            (working if tie == "edited" else makers).setdefault(folder, []).append(session_id)
    return makers | working if with_makers else working
