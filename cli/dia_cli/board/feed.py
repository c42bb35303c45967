"""Looks at the store whenever it changes, in a thread of its own."""

import threading
import time
from collections.abc import Callable

from dia.core.base import times
from dia.core.base.errors import describe
from dia.core.mail import mailbox
from dia.core.sessions.sessions import HUMAN
from dia.core.store import layout
from dia.core.store.store import Store
from dia.live.watcher import SLOW_LOOK_SECONDS
from dia.watch import Bell
from dia_cli.board import alerts
from dia_cli.board.backend import Backend, Snapshot

_FOLDERS = (layout.COLLAB, layout.TASKS, layout.SESSIONS, layout.ACTIVITY, layout.INBOXES, layout.CONFLICTS)
# One command makes several events, and busy agents never stop making them.
REST_SECONDS = 0.03
# Among busy agents the board looks less often, so that over time it takes this share of a core.
CORE_SHARE = 0.03
BURST_SECONDS = 0.25
LONGEST_REST = 3.0
_HURRY = "hurry"


def _next_deadline(snapshot: Snapshot, now: float) -> float:
    mail = (*snapshot.status["owed"], *snapshot.status["human_inbox"])
    due = [times.instant(each["deadline"]) for each in mail if each["deadline"]]
    due += alerts.due_times(snapshot.status).values()
    return min((at - now for at in due if at > now), default=SLOW_LOOK_SECONDS)


class _Allowance:
    """The processor time that the board may still use, drawing included."""

    def __init__(self) -> None:
        self._seconds, self._clock, self._used = BURST_SECONDS, time.monotonic(), time.process_time()

    def rest(self) -> float:
        """How long until it is out of debt."""
        clock, used = time.monotonic(), time.process_time()
        self._seconds += (clock - self._clock) * CORE_SHARE - (used - self._used)
        self._seconds = max(-LONGEST_REST * CORE_SHARE, min(self._seconds, BURST_SECONDS))
        self._clock, self._used = clock, used
        return max(0, -self._seconds / CORE_SHARE)


class Feed:
    def __init__(
        self, backend: Backend, show: Callable[[Snapshot], object], report: Callable[[str], object]
    ) -> None:
        self._backend, self._show, self._report = backend, show, report
        self._bell = Bell()
        self._watched: set[str] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def hurry(self) -> None:
        """The person has done something, and expects to see it."""
        self._bell.ring(_HURRY)

    def stop(self) -> None:
        self._stopping.set()
        self.hurry()

    def _listen(self, store: Store, doubtful: set[str]) -> None:
        """A folder that rang may have been deleted and made again, which needs a new watch."""
        folders = (*_FOLDERS, layout.PEERS, layout.LINK) if store.is_linked() else _FOLDERS
        with store.if_writable():
            for folder in (*folders, layout.inbox(HUMAN)):
                store.make(folder)
        # These come first, so that no new inbox slips in between the listing and the watch.
        wanted = {store.path(folder) for folder in folders}
        self._add(wanted, doubtful)
        wanted |= self._add({store.path(layout.inbox(owner)) for owner in mailbox.owners(store)}, doubtful)
        self._keep_only(wanted)

    def _add(self, folders: set[str], doubtful: set[str]) -> set[str]:
        for folder in folders - (self._watched - doubtful):
            self._backend.program.watches.add(folder, self._bell)
        return folders

    def _keep_only(self, wanted: set[str]) -> None:
        for folder in self._watched - wanted:
            self._backend.program.watches.remove(folder, self._bell)
        self._watched = wanted

    def _look(self, doubtful: set[str]) -> float:
        """Returns how soon to look again if nothing rings."""
        store = self._backend.store()
        try:
            self._listen(store, doubtful)
            snapshot = self._backend.look()
        except Exception as error:  # A dead feed would leave a stale board that looks live.
            self._report(describe(error))
            return SLOW_LOOK_SECONDS
        self._show(snapshot)
        # A host that is killed makes no event, and ages move on.
        return min(SLOW_LOOK_SECONDS, _next_deadline(snapshot, store.now()))

    def _rest(self, rung: set[str], seconds: float) -> set[str]:
        """Gathers what else rings meanwhile. Mail for the person does not wait."""
        urgent = {_HURRY, self._backend.store().path(layout.inbox(HUMAN))}
        until = time.monotonic() + seconds
        while not rung & urgent and (left := until - time.monotonic()) > 0:
            rung |= self._bell.wait(left)
        time.sleep(REST_SECONDS)
        return rung | self._bell.wait(0)

    def _run(self) -> None:
        rung: set[str] = set()
        allowance = _Allowance()
        while not self._stopping.is_set():
            if rung := self._bell.wait(self._look(rung or self._watched)):
                rung = self._rest(rung, allowance.rest())
        self._keep_only(set())
