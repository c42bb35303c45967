"""Watches the inboxes of the sessions that one host process runs, and holds their presence."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from dia.core.base import times
from dia.core.base.errors import describe
from dia.core.mail import handling, mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import activity, presence, sessions
from dia.core.sessions.activity import Activity
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.upkeep import recovery
from dia.live import glimpses, moments, offers, policy, waking
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia.watch import Bell, Watches

if TYPE_CHECKING:
    from dia.live.linking import Keeper

# Events can be lost, so everything is looked at this often anyway.
SLOW_LOOK_SECONDS = presence.HEARTBEAT_SECONDS
FIRST_LOOK_SECONDS = 1.0
HELD_BACK_SECONDS = 1.0

_PERSONS_INBOX = layout.inbox(sessions.HUMAN)


class Signal(NamedTuple):
    """With `wake`, start a turn with the notice. Without, there is something to fetch at the next step."""

    session_id: str
    notice: Notice
    wake: bool


class _Attached:
    def __init__(self, arrival: Arrival, wakes: bool, fixed: bool) -> None:
        self.arrival, self.wakes, self.fixed = arrival, wakes, fixed
        self.lock: int | None = None
        # Held while another process wakes the session, so that it lives as long as either does.
        self.standby_lock: int | None = None
        self.new_mail = mailbox.NewMail(arrival.session_id)
        self.announced: object = None
        self.needs: str | None = None
        self.look_at: float | None = None

    def locks(self) -> list[int]:
        return [lock for lock in (self.lock, self.standby_lock) if lock is not None]

    def hold(self, store: Store, patience: float) -> bool:
        """Returns whether it has just become this session's watcher."""
        session_id = self.arrival.session_id
        if self.lock is not None:
            return False
        self.lock = presence.hold(store, session_id, wakes=self.wakes, patience=patience)
        if self.lock is not None and self.standby_lock is not None:
            os.close(self.standby_lock)
            self.standby_lock = None
        elif self.lock is None and self.standby_lock is None and self.wakes:
            self.standby_lock = presence.hold(store, session_id, wakes=False, patience=0)
        for lock in self.locks():
            presence.beat(lock)
        return self.lock is not None


class Watcher:
    def __init__(
        self,
        open_store: Callable[[], Store],
        watches: Watches,
        signal: Callable[[Signal], None],
        report: Callable[[str], None],
    ) -> None:
        self._open_store, self._watches, self._signal, self._report = open_store, watches, signal, report
        self._attached: dict[str, _Attached] = {}
        self._lock = threading.RLock()
        self._bell = Bell()
        self._is_stopping = False
        self._next_deadline: float | None = None
        self._next_notification: float | None = None
        self._next_tidying = 0.0
        self._reported: set[str] = set()
        self._keeper: Keeper | None = None

    def attach(self, arrival: Arrival, *, wakes: bool, fixed: bool = False) -> None:
        """Register the session first. While another watcher has it, this one stands by."""
        store = self._open_store()
        with self._lock:
            attached = self._attached.setdefault(arrival.session_id, _Attached(arrival, wakes, fixed))
            attached.hold(store, patience=0.05)
            for folder in (layout.DUE, _PERSONS_INBOX, layout.inbox(arrival.session_id)):
                self._listen(store, folder)
        self._bell.ring(store.path(layout.inbox(arrival.session_id)))

    def detach(self, session_id: str) -> None:
        """The session ends, unless another watcher has it too."""
        store = self._open_store()
        with self._lock:
            if (attached := self._attached.pop(session_id, None)) is None:
                return
            for lock in attached.locks():
                os.close(lock)
        if presence.is_watched(store, session_id):
            # One that stands by takes over.
            store.poke(layout.inbox(session_id))
        else:
            moments.end(store, session_id)
        self._watches.remove(store.path(layout.inbox(session_id)), self._bell)

    def sessions(self) -> list[str]:
        return list(self._attached)

    def stop(self) -> None:
        self._is_stopping = True
        self._bell.ring()

    def run(self) -> None:
        next_slow_look = time.monotonic() + min(FIRST_LOOK_SECONDS, SLOW_LOOK_SECONDS)
        while not self._is_stopping:
            with self._lock:
                alarms = [attached.look_at for attached in self._attached.values()]
            alarm = min(filter(None, (*alarms, self._next_deadline, self._next_notification, next_slow_look)))
            rung = self._bell.wait(max(0, alarm - time.monotonic()))
            now = time.monotonic()
            if is_slow_look := now >= next_slow_look:
                next_slow_look = now + SLOW_LOOK_SECONDS
            self._look_around(self._open_store(), rung, now, is_slow_look)

    def _look_around(self, store: Store, rung: set[str], now: float, is_slow_look: bool) -> None:
        def is_due(folder: layout.Folder, alarm: float | None) -> bool:
            return is_slow_look or store.path(folder) in rung or (alarm is not None and now >= alarm)

        for session_id, attached in list(self._attached.items()):
            if is_due(layout.inbox(session_id), attached.look_at):
                self._guarded(self._look, store, attached, is_slow_look)
        if is_due(layout.DUE, self._next_deadline):
            self._guarded(self._keep_up, store)
        if is_due(_PERSONS_INBOX, self._next_notification):
            self._guarded(self._notify, store)
        if self._watches.is_polling:
            store.note("file watches are used up or denied, so inboxes are polled")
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
        from dia.core.work import follow_up

        self._next_deadline = None
        self._keep_linked(store)
        if not self._attached:
            return
        self._listen(store, layout.DUE)
        if deadline := handling.escalate_overdue(store):
            self._next_deadline = time.monotonic() + deadline - store.now() + 0.005
        recovery.finish_interrupted(store)
        follow_up.catch_up(store)
        if time.monotonic() >= self._next_tidying:
            self._next_tidying = time.monotonic() + times.HOUR
            handling.tidy_inboxes(store, self.sessions())
            glimpses.forget(store, older_than=glimpses.KEPT)

    def _keep_linked(self, store: Store) -> None:
        if self._attached and store.is_linked():
            from dia.live.linking import Keeper

            self._keeper = self._keeper or Keeper()
            self._keeper.hold(store)
        elif self._keeper:
            self._keeper.release()

    def _notify(self, store: Store) -> None:
        from dia.notify import noticing

        self._next_notification = None
        if self._attached:
            self._listen(store, _PERSONS_INBOX)
            if (seconds := noticing.look(store, self.sessions())) is not None:
                self._next_notification = time.monotonic() + seconds

    def _is_mine(self, store: Store, attached: _Attached) -> bool:
        """Also takes over from a watcher that left, and starts again if the store was deleted."""
        if attached.lock is not None and not presence.is_standing(
            store, attached.arrival.session_id, attached.lock, wakes=attached.wakes
        ):
            os.close(attached.lock)
            attached.lock = None
        if attached.hold(store, patience=0):
            moments.start(store, attached.arrival, takes_over=True)
        return attached.lock is not None

    def _look(self, store: Store, attached: _Attached, is_slow_look: bool) -> None:
        session_id = attached.arrival.session_id
        with self._lock:
            attached.look_at = None
            if self._is_stopping or session_id not in self._attached or not self._is_mine(store, attached):
                return
            mail = attached.new_mail.read(store)
            # With mail there, the state is read only once, under its lock.
            state = None if mail else activity.get(store, session_id)
            is_due = state and (state["reminders"] or (state["state"] == "busy" and not state["briefed"]))
            if mail or is_due:
                attached.look_at = time.monotonic() + HELD_BACK_SECONDS
                with activity.editing(store, session_id) as state:
                    signal = self._signal_for(store, attached, state, mail)
                # Only once it is on record: on a full disk, wakes would otherwise never run out.
                if signal:
                    self._signal(signal)
            for lock in attached.locks() if is_slow_look else ():
                presence.beat(lock)
            # Another watcher ended it on its way out, just as this one came. Or its files were deleted.
            if (state and state["state"] == "ended") or (
                is_slow_look and not (state and sessions.get(store, session_id))
            ):
                moments.start(store, attached.arrival)
                attached.look_at = time.monotonic()
            if state and state["needs"] != attached.needs:
                attached.needs, self._next_notification = state["needs"], time.monotonic()
            with suppress(FileNotFoundError):
                self._listen(store, layout.inbox(session_id))

    def _signal_for(
        self, store: Store, attached: _Attached, state: Activity, mail: list[Message]
    ) -> Signal | None:
        session_id, is_busy = attached.arrival.session_id, state["state"] == "busy"
        new = offers.offerable(store, session_id, state, mail)
        if attached.wakes and (notice := waking.wake(store, session_id, state, new, fixed=attached.fixed)):
            return Signal(session_id, notice, True)
        is_waking = policy.is_waking(state, store.now())
        # A timer that runs out, or a wait that is killed, makes no event.
        is_awaited = len(new) < len(offers.not_offered(store, state, mail))
        if not is_awaited and (state["has_receipts"] or (len(new) == len(mail) and not is_waking)):
            attached.look_at = None
        # An adapter that gives receipts also asks at each step, and needs no cue.
        if state["has_receipts"] or is_waking or not (new or (is_busy and not state["briefed"])):
            return None
        waiting = ([message["id"] for message in new], is_busy, state["briefed"], state["notices_taken"])
        if waiting == attached.announced or not offers.is_enabled(store):
            return None
        attached.announced = waiting
        return Signal(session_id, offers.notice(store, session_id, state, new), False)
