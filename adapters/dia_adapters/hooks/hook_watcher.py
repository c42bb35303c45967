"""The watcher of one session, run by its host as a hook that does not return."""

import os
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from dia.core.sessions import activity, presence
from dia.core.store.store import Store
from dia.live import moments
from dia.live.moments import Arrival
from dia_adapters.hooks import cues
from dia_adapters.hooks.hooking import Hook, Waker

# A probe, or the watcher that is on its way out, may have the lock for a moment.
COPY_PATIENCE = 1.0


def _await_hangup(then: Callable[[], None]) -> None:
    """Our stdout closes when the host dies, however it dies."""
    poll = select.poll()
    poll.register(1, select.POLLERR | select.POLLHUP)
    poll.poll()
    then()


def _leave_watches_to_a_child() -> None:
    """Linux takes up to 25 ms to close file watches, and the host would wait for that before it wakes."""
    with suppress(OSError):
        if os.fork() == 0:
            os.closerange(0, 3)
            time.sleep(0.02)
            os._exit(0)


def watch(hook: Hook, arrival: Arrival, waker: Waker | None, log: Callable[[str], None]) -> int:
    """Returns the hook's exit code."""
    store, session_id = hook.store, hook.session_id
    threading.Thread(target=_await_hangup, args=(lambda: os._exit(0),), daemon=True).start()
    if hook.event == "SessionStart":
        moments.start(store, arrival, watcher_follows=True)
    lock = presence.hold(store, session_id, wakes=waker is not None, patience=COPY_PATIENCE)
    if lock is None:
        return 0
    with activity.editing(store, session_id) as state:
        state["expected_until"] = 0

    # Most runs are copies, and end before paying for these.
    from dia.live.watcher import Signal, Watcher
    from dia.watch import Watches

    last_wakes: list[Signal] = []

    def on_signal(signal: Signal) -> None:
        if not signal.wake:
            if signal.is_busy:
                cues.put(store, hook.host, session_id)
        elif waker and waker.exits:
            last_wakes.append(signal)
            watcher.stop()
        elif waker:
            waker.wake(signal.notice)

    watcher = Watcher(lambda: Store(store.root), Watches(), on_signal, log, on_end=lambda: watcher.stop())
    watcher.attach(arrival, wakes=waker is not None, fixed=bool(waker and waker.fixed), lock=lock)
    watcher.run()
    if not (waker and last_wakes):
        return 0
    moments.expect_watcher(store, session_id)
    _leave_watches_to_a_child()
    return waker.wake(last_wakes[0].notice) or 0
