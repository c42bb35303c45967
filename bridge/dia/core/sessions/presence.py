"""Who is there. A watcher holds a lock; pids and heartbeats mean nothing inside a sandbox."""

import time
from collections.abc import Iterable
from typing import Literal

from dia.core.base import times
from dia.core.sessions import activity, sessions
from dia.core.sessions.activity import Activity
from dia.core.sessions.sessions import Session
from dia.core.store import layout, locks
from dia.core.store.store import Store

Presence = Literal["busy", "idle", "manual", "ended"]

# Longer than a crashed bridge takes to come back.
CONFIRM_SECONDS = 2.0
LONGEST_GAP = 15.0


def _lock_name(session_id: str, wakes: bool) -> str:
    return f"{session_id}.waker" if wakes else f"{session_id}.watcher"


def hold(store: Store, session_id: str, *, wakes: bool, patience: float) -> int | None:
    """A descriptor to keep open, or None if another watcher of this kind has the session."""
    return locks.acquire(store, layout.LOCKS, _lock_name(session_id, wakes), patience)


def has_watcher(store: Store, session_id: str, *, wakes: bool) -> bool:
    return locks.is_held(store, layout.LOCKS, _lock_name(session_id, wakes))


def is_watched(store: Store, session_id: str) -> bool:
    return has_watcher(store, session_id, wakes=True) or has_watcher(store, session_id, wakes=False)


def is_expected(store: Store, state: Activity) -> bool:
    return 0 < state["expected_until"] - store.now() <= LONGEST_GAP


def given(store: Store, session_id: str, state: Activity | None) -> Presence:
    if state is None:
        return "manual"
    if state["state"] == "ended" or is_expected(store, state) or is_watched(store, session_id):
        return state["state"]
    return "ended"


def of(store: Store, session_id: str) -> Presence:
    return given(store, session_id, activity.get(store, session_id))


def is_live(store: Store, session: Session, presence: Presence | None = None) -> bool:
    presence = presence or of(store, session["session_id"])
    if presence != "manual" or session["session_id"] == sessions.HUMAN:
        return presence != "ended"
    return not session["forward_to"] and store.now() - times.instant(session["last_seen"]) < times.DAY


def is_gone(store: Store, session_id: str) -> bool:
    session = sessions.get(store, session_id)
    return session is None or not is_live(store, session)


def confirm_gone(store: Store, session_ids: Iterable[str]) -> set[str]:
    """Those seen gone twice, two seconds apart. A recorded end counts as the first sighting."""
    gone = {session_id for session_id in session_ids if is_gone(store, session_id)}
    wait = 0.0
    for session_id in gone:
        if of(store, session_id) == "ended":
            ended_at = sessions.get_or_blank(store, session_id)["ended_at"]
            wait = max(wait, CONFIRM_SECONDS - (store.now() - times.instant(ended_at) if ended_at else 0))
    time.sleep(min(wait, CONFIRM_SECONDS))
    return {session_id for session_id in gone if is_gone(store, session_id)}


def retire(store: Store, session_id: str) -> None:
    """Moves a session that is not live out of everyone's way."""
    with sessions.editing(store, session_id, durable=False) as session:
        if is_live(store, session):
            return
        session["ended_at"] = session["ended_at"] or store.stamp()
    store.remove_if_empty(layout.inbox(session_id))
    store.remove_if_empty(layout.sent(session_id))


def live_sessions(store: Store) -> list[tuple[Session, Presence]]:
    """Oldest first. Retires the others on the way, so that the next listing skips them."""
    live = []
    for session in sorted(sessions.current(store), key=lambda s: (s["started_at"], s["session_id"])):
        presence = of(store, session["session_id"])
        if is_live(store, session, presence):
            live.append((session, presence))
        elif store.now() - times.instant(session["last_seen"]) > times.MINUTE:
            with store.if_writable():
                retire(store, session["session_id"])
    return live
