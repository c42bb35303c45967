"""The part that runs in watchers and senders. It reads a few small files, and never waits."""

import os
from collections.abc import Sequence
from contextlib import suppress

from dia.core.base.errors import DiaError
from dia.core.store import locks
from dia.core.store.store import Store
from dia.notify import causes, settings


def _start_telling(store: Store, session_ids: Sequence[str]) -> bool:
    """False if another process is at it. The new one inherits the lock, so only one ever starts."""
    lock = locks.acquire(settings.records(store), settings.FOLDER, f"{causes.record_name(store)}.lock", 0)
    if lock is None:
        return False
    from dia import background

    try:
        background.start(
            background.module_command("dia.notify.telling", store, str(lock), *session_ids), lock
        )
    finally:
        os.close(lock)
    return True


def look(store: Store, session_ids: Sequence[str] = ()) -> float | None:
    """Sees to it that the person is told of their mail and of these sessions' needs.

    Returns in how many seconds to look again, if that matters. In a sandbox it does nothing.
    """
    with suppress(DiaError, OSError):
        mail, needs = causes.mail_keys(store), causes.needs(store, session_ids)
        if not (mail or needs) or not settings.routes(store):
            return None
        told, now = causes.told(store), store.now()
        waits = [need.due_at - now for need in needs if need.key not in told]
        is_due = not told.issuperset(mail) or any(wait <= 0 for wait in waits)
        if is_due and not _start_telling(store, session_ids):
            return 1.0
        return min((wait for wait in waits if wait > 0), default=None)
    return None
