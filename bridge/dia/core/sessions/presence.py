"""Who is there. A watcher holds a lock; pids and heartbeats mean nothing inside a sandbox."""

import os
import time
from collections.abc import Iterable
from typing import Literal

from dia.core.base import times
from dia.core.sessions import activity, sessions
from dia.core.sessions.activity import Activity
from dia.core.sessions.sessions import Session
from dia.core.store import layout, locks
from dia.core.store.store import Store

# A session is `away` while its machine cannot be reached.
Presence = Literal["busy", "idle", "manual", "ended", "away"]

# Longer than a crashed bridge takes to come back.
CONFIRM_SECONDS = 2.0
# A watcher touches its lock this often, so that one that was just killed is told from one long gone.
HEARTBEAT_SECONDS = 10.0


def _lock_name(session_id: str, wakes: bool) -> str:
    return f"{session_id}.waker" if wakes else f"{session_id}.watcher"


def hold(store: Store, session_id: str, *, wakes: bool, patience: float) -> int | None:
    """A descriptor to keep open, or None if another watcher of this kind has the session."""
    lock = locks.acquire(store, layout.LOCKS, _lock_name(session_id, wakes), patience)
    if lock is not None:
        # Only a running watcher's beat says that it may be started again.
        os.utime(lock, (0, 0))
    return lock


def has_watcher(store: Store, session_id: str, *, wakes: bool) -> bool:
    return locks.is_held(store, layout.LOCKS, _lock_name(session_id, wakes))


def is_watched(store: Store, session_id: str) -> bool:
    return has_watcher(store, session_id, wakes=True) or has_watcher(store, session_id, wakes=False)


def is_standing(store: Store, session_id: str, lock: int, *, wakes: bool) -> bool:
    """False once the lock's file was deleted, as with the whole store."""
    status = store.stat(layout.LOCKS, _lock_name(session_id, wakes))
    return status is not None and os.path.samestat(status, os.fstat(lock))


def beat(lock: int) -> None:
    os.utime(lock)


def _is_coming_back(store: Store, session_id: str) -> bool:
    """Its watcher was killed. The host starts another, unless it was killed too, which only time tells."""
    names = [_lock_name(session_id, wakes) for wakes in (True, False)]
    beats = {name: status.st_mtime for name in names if (status := store.stat(layout.LOCKS, name))}
    if not any(0 <= time.time() - when < HEARTBEAT_SECONDS + CONFIRM_SECONDS for when in beats.values()):
        return False
    # One command waits once, however many sessions have lost their watcher.
    while time.monotonic() < store.waiting_since() + CONFIRM_SECONDS:
        time.sleep(0.02)
        if is_watched(store, session_id):
            return True
    with store.if_writable():
        for name in beats:
            with store.folder(layout.LOCKS, name) as folder:
                os.utime(name, (0, 0), dir_fd=folder, follow_symlinks=False)
    return False


def given(store: Store, session_id: str, state: Activity | None) -> Presence:
    if sessions.machine_of(session_id):
        from dia.core.sessions import peers

        return peers.presence_of(store, session_id)
    if state is None:
        return "manual"
    if state["state"] == "ended" or is_watched(store, session_id):
        return state["state"]
    return (
        (activity.get(store, session_id) or state)["state"] if _is_coming_back(store, session_id) else "ended"
    )


def of(store: Store, session_id: str) -> Presence:
    return given(store, session_id, activity.get(store, session_id))


def is_live(store: Store, session: Session, presence: Presence | None = None) -> bool:
    presence = presence or of(store, session["session_id"])
    if presence != "manual" or session["session_id"] == sessions.HUMAN or "@" in session["session_id"]:
        return presence != "ended"
    return not session["forward_to"] and store.now() - times.instant(session["last_seen"]) < times.DAY


def is_gone(store: Store, session_id: str) -> bool:
    if sessions.machine_of(session_id):
        return of(store, session_id) == "ended"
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
