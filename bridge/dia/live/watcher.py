"""Watches the inboxes of the sessions that one host process runs, and holds their presence."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from dia.core.base import times
from dia.core.base.errors import describe
from dia.core.mail import handling, mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import activity, presence
from dia.core.sessions.activity import Activity
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.upkeep import recovery
from dia.live import moments, offers, waking
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia.watch import Bell, Watches

# Events can be lost, so everything is looked at this often anyway.
SLOW_LOOK_SECONDS = 10.0
HELD_BACK_SECONDS = 1.0


class Signal(NamedTuple):
    """With `wake`, start a turn with the notice. Without, there is something to fetch at the next step."""

    session_id: str
    notice: Notice
    wake: bool
    is_busy: bool


class _Attached:
    def __init__(self, arrival: Arrival, wakes: bool, fixed: bool) -> None:
        self.arrival, self.wakes, self.fixed = arrival, wakes, fixed
        self.lock: int | None = None
        self.new_mail = mailbox.NewMail(arrival.session_id)
        self.announced: object = None
        self.look_at: float | None = None


class Watcher:
    def __init__(
        self,
        open_store: Callable[[], Store],
        watches: Watches,
        signal: Callable[[Signal], None],
        report: Callable[[str], None],
        on_end: Callable[[], None] | None = None,
    ) -> None:
        self._open_store, self._watches = open_store, watches
        self._signal, self._report, self._on_end = signal, report, on_end
        self._attached: dict[str, _Attached] = {}
        self._lock = threading.RLock()
        self._bell = Bell()
        self._is_stopping = False
        self._next_deadline: float | None = None
        self._next_tidying = 0.0
        self._reported: set[str] = set()

    def attach(self, arrival: Arrival, *, wakes: bool, fixed: bool = False, lock: int | None = None) -> None:
        """Register the session first. While another watcher has it, this one stands by."""
        store = self._open_store()
        with self._lock:
            attached = self._attached.setdefault(arrival.session_id, _Attached(arrival, wakes, fixed))
            if attached.lock is None:
                attached.lock = lock or presence.hold(store, arrival.session_id, wakes=wakes, patience=0.05)
            self._listen(store, layout.DUE)
            self._listen(store, layout.inbox(arrival.session_id))
        self._bell.ring(store.path(layout.inbox(arrival.session_id)))

    def detach(self, session_id: str) -> None:
        """The session ends, unless another watcher has it too."""
        store = self._open_store()
        with self._lock:
            if (attached := self._attached.pop(session_id, None)) is None:
                return
            self._watches.remove(store.path(layout.inbox(session_id)), self._bell)
            if attached.lock is not None:
                os.close(attached.lock)
        if not presence.is_watched(store, session_id):
            moments.end(store, session_id)

    def sessions(self) -> list[str]:
        return list(self._attached)

    def stop(self) -> None:
        self._is_stopping = True
        self._bell.ring()

    def run(self) -> None:
        next_slow_look = time.monotonic() + 1
        while not self._is_stopping:
            with self._lock:
                alarms = [attached.look_at for attached in self._attached.values()]
            alarm = min(filter(None, (*alarms, self._next_deadline, next_slow_look)))
            rung = self._bell.wait(max(0, alarm - time.monotonic()))
            store, now = self._open_store(), time.monotonic()
            is_slow_look = now >= next_slow_look
            names = {os.path.basename(folder) for folder in rung}
            for session_id, attached in list(self._attached.items()):
                if is_slow_look or session_id in names or now >= (attached.look_at or now + 1):
                    self._guarded(self._look, store, attached)
            if is_slow_look or layout.DUE[-1] in names or now >= (self._next_deadline or now + 1):
                self._guarded(self._keep_up, store)
            if is_slow_look:
                next_slow_look = now + SLOW_LOOK_SECONDS
            if self._watches.is_polling:
                store.note("file watches are used up, so inboxes are polled")
            self._report_once(*store.notes)

    def _report_once(self, *problems: str) -> None:
        for problem in set(problems) - self._reported:
            self._reported.add(problem)
            self._report(problem)

    def _guarded(self, work: Callable[..., None], *arguments: object) -> None:
        """One session's trouble must not deafen the others."""
        try:
            work(*arguments)
        except Exception as error:
            self._report_once(describe(error))

    def _listen(self, store: Store, folder: layout.Folder) -> None:
        store.make(folder)
        self._watches.add(store.path(folder), self._bell)

    def _keep_up(self, store: Store) -> None:
        self._next_deadline = None
        if not self._attached:
            return
        self._listen(store, layout.DUE)
        if deadline := handling.escalate_overdue(store):
            self._next_deadline = time.monotonic() + deadline - store.now() + 0.005
        recovery.finish_interrupted(store)
        if time.monotonic() >= self._next_tidying:
            self._next_tidying = time.monotonic() + times.HOUR
            handling.tidy_inboxes(store, self.sessions())

    def _is_mine(self, store: Store, attached: _Attached) -> bool:
        """Also takes over from a watcher that left, and starts again if the store was deleted."""
        if attached.lock is not None and os.fstat(attached.lock).st_nlink == 0:
            os.close(attached.lock)
            attached.lock = None
        if attached.lock is None:
            attached.lock = presence.hold(
                store, attached.arrival.session_id, wakes=attached.wakes, patience=0
            )
            if attached.lock is not None:
                moments.start(store, attached.arrival)
        return attached.lock is not None

    def _look(self, store: Store, attached: _Attached) -> None:
        session_id = attached.arrival.session_id
        with self._lock:
            attached.look_at = None
            if self._is_stopping or session_id not in self._attached or not self._is_mine(store, attached):
                return
            mail = attached.new_mail.read(store)
            # With mail there, the state is read only once, under its lock.
            state = None if mail else activity.get(store, session_id)
            is_due = state and (state["reminders"] or (state["state"] == "busy" and not state["briefed"]))
            if (mail or is_due) and offers.is_enabled(store):
                attached.look_at = time.monotonic() + HELD_BACK_SECONDS
                with activity.editing(store, session_id) as state:
                    signal = self._decide(store, attached, state, mail)
                # Only once it is on record: on a full disk, wakes would otherwise never run out.
                if signal:
                    self._signal(signal)
            state = state or activity.get(store, session_id)
            if state and state["state"] == "ended":
                if self._on_end:
                    self._on_end()
                    return
                # Another watcher ended it on its way out, just as this one came.
                moments.start(store, attached.arrival)
                attached.look_at = time.monotonic()
            with suppress(FileNotFoundError):
                self._listen(store, layout.inbox(session_id))

    def _decide(
        self, store: Store, attached: _Attached, state: Activity, mail: list[Message]
    ) -> Signal | None:
        session_id, is_busy = attached.arrival.session_id, state["state"] == "busy"
        new = offers.offerable(store, session_id, state, mail)
        if attached.wakes and (notice := waking.wake(store, session_id, state, new, fixed=attached.fixed)):
            return Signal(session_id, notice, True, False)
        is_waking = offers.is_fresh(store, state["wake_at"])
        if len(new) == len(mail) and not is_waking:
            attached.look_at = None
        waiting = ([message["id"] for message in new], is_busy, state["briefed"], state["givings"])
        if (new or (is_busy and not state["briefed"])) and not is_waking and waiting != attached.announced:
            attached.announced = waiting
            return Signal(session_id, offers.notice(store, session_id, state, new), False, is_busy)
        return None
