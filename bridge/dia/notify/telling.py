"""The short-lived process that tells the person. It holds a lock, so there is one at a time."""

import os
import threading
import time
from collections.abc import Sequence

from dia import background
from dia.core.base import times
from dia.core.mail import envelope, mailbox
from dia.core.sessions import sessions
from dia.core.store import layout, locks
from dia.core.store.store import Store
from dia.notify import causes, notifiers, settings, wording

# What comes this soon after the first cause joins it, and what comes later waits for a pause.
GATHERING_SECONDS = 0.7
PAUSE_SECONDS = 5.0


def _untold(store: Store, own_sessions: Sequence[str]) -> tuple[list[str], set[str]]:
    """A line for each new cause, and the keys of all the causes that stand."""
    told, mail_keys, now = causes.told(store), causes.mail_keys(store), store.now()
    everyone = dict.fromkeys([*own_sessions, *store.keys(layout.SESSIONS)])
    needs = [need for need in causes.needs(store, everyone) if need.due_at <= now]
    lines = [wording.of_need(store, need) for need in needs if need.key not in told]
    lines += [
        wording.of_mail(store, message)
        for message in mailbox.read_folder(store, layout.inbox(sessions.HUMAN), set(mail_keys) - told)
        if envelope.is_new(message)
        and message["from"]["session_id"] != sessions.HUMAN
        and now - times.instant(message["created_at"]) < times.DAY
    ]
    return lines, {*mail_keys, *(need.key for need in needs)}


def _tell_new(store: Store, own_sessions: Sequence[str]) -> bool:
    lines, standing = _untold(store, own_sessions)
    if not (routes := settings.routes(store)):
        # The linked machine has gone since this began. A process that has a desktop tells instead.
        return False
    # Remembered first: on a full disk, the person would otherwise be told again and again.
    causes.remember(store, standing)
    if lines:
        # In a thread, so that a notifier which hangs does not hold up the next notification.
        arguments = (store, routes, wording.together(lines))
        threading.Thread(target=notifiers.send, args=arguments).start()
    return bool(lines)


def tell(store: Store, lock: int | None, own_sessions: Sequence[str]) -> None:
    while lock is not None:
        time.sleep(GATHERING_SECONDS)
        while os.path.isdir(store.root) and _tell_new(store, own_sessions):
            time.sleep(PAUSE_SECONDS)
        os.close(lock)
        # A sender who found the lock held a moment ago has left its mail to this process.
        if not (settings.routes(store) and _untold(store, own_sessions)[0]):
            return
        lock = locks.acquire(settings.records(store), settings.FOLDER, f"{causes.record_name(store)}.lock", 0)


if __name__ == "__main__":
    given_store, (inherited_lock, *session_ids) = background.given()
    tell(given_store, int(inherited_lock), session_ids)
