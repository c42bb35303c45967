"""Who waits to hear, once, that a session has stopped or that a task has finished."""

from typing import Literal

from dia.core.base.text import is_session_id, one_line, shorten
from dia.core.mail import intents, sending
from dia.core.sessions import activity, addresses, presence, sessions
from dia.core.store import layout
from dia.core.store.layout import Folder
from dia.core.store.store import Store

Followed = Literal["sessions", "tasks"]
Stop = Literal["idle", "ended", "approval", "error"]

STOPS: dict[Stop, str] = {
    "idle": "is idle",
    "ended": "has ended",
    "approval": "waits for the person's approval",
    "error": "stopped on an error",
}


def _folder(kind: Followed, followed_id: str) -> Folder:
    return (*layout.FOLLOWS, kind, followed_id)


def add(store: Store, kind: Followed, followed_id: str, follower: str) -> None:
    store.touch(_folder(kind, followed_id), follower)
    store.sync(_folder(kind, followed_id))


def remove(store: Store, kind: Followed, followed_id: str, follower: str) -> None:
    store.remove(_folder(kind, followed_id), follower)
    store.remove_if_empty(_folder(kind, followed_id))


def _names(store: Store, folder: Folder) -> list[str]:
    with store.noting_damage():
        return sorted(filter(is_session_id, store.names(folder)))
    return []


def followed(store: Store, kind: Followed) -> list[str]:
    return _names(store, (*layout.FOLLOWS, kind))


def followers(store: Store, kind: Followed, followed_id: str) -> list[str]:
    return _names(store, _folder(kind, followed_id))


def is_following(store: Store, follower: str) -> bool:
    kinds: tuple[Followed, ...] = ("sessions", "tasks")
    return any(follower in followers(store, kind, key) for kind in kinds for key in followed(store, kind))


def _tell(store: Store, kind: Followed, followed_id: str, subject: str, body: str, **refs: str) -> None:
    for follower in followers(store, kind, followed_id):
        with store.if_writable():
            if marker := store.stat(_folder(kind, followed_id), follower):
                # The key is this request's own, so a kill or a race between two tellers sends one message.
                key = f"follow:{followed_id}:{marker.st_mtime_ns}"
                sending.post(store, intents.telling(follower, subject, body, key, wake=True, **refs))
                remove(store, kind, followed_id, follower)


def session_stopped(store: Store, session_id: str, stop: Stop) -> None:
    """Call it once the new state is on record."""
    if followers(store, "sessions", session_id):
        session = sessions.get_or_blank(store, session_id)
        name = addresses.short(session)
        _tell(store, "sessions", session_id, f"{name} {STOPS[stop]}", f"See `dia peek {name}`.")


def task_finished(store: Store, task_id: str, title: str, status: str) -> None:
    """Call it once the event is in the ledger."""
    subject = f"{task_id} is {status}: {shorten(one_line(title), 200)}"
    _tell(store, "tasks", task_id, subject, f"See `dia task show {task_id}`.", task=task_id)


def stop_of(store: Store, session_id: str) -> Stop | None:
    """None while the session works, or may be working for all that dia knows."""
    state = activity.get(store, session_id)
    if presence.is_gone(store, session_id):
        return "ended"
    if state is None or presence.given(store, session_id, state) == "away":
        return None
    if state["needs"]:
        return state["needs"]
    return "idle" if state["state"] == "idle" else None
