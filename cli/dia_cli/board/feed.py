"""Looks at the store whenever it changes, in a thread of its own."""

import threading
import time
from collections.abc import Callable

from dia.core.base import times
from dia.core.base.errors import describe
from dia.core.mail import mailbox
from dia.core.store import layout
from dia.core.store.store import Store
from dia.live.watcher import SLOW_LOOK_SECONDS
from dia.watch import Bell
from dia_cli.board.desk import Desk, Snapshot

_FOLDERS = (layout.COLLAB, layout.TASKS, layout.SESSIONS, layout.ACTIVITY, layout.INBOXES)
# One command makes several events, and busy agents never stop making them.
REST_SECONDS = 0.03


def _next_deadline(snapshot: Snapshot, now: float) -> float:
    mail = (*snapshot.status["owed"], *snapshot.status["human_inbox"])
    waits = (times.instant(each["deadline"]) - now for each in mail if each["deadline"])
    return min((wait for wait in waits if wait > 0), default=SLOW_LOOK_SECONDS)


class Feed:
    def __init__(
        self, desk: Desk, show: Callable[[Snapshot], object], report: Callable[[str], object]
    ) -> None:
        self._desk, self._show, self._report = desk, show, report
        self._bell = Bell()
        self._watched: set[str] = set()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._bell.ring()

    def _listen(self, store: Store, doubtful: set[str]) -> None:
        """A folder that rang may have been deleted and made again, which needs a new watch."""
        with store.if_writable():
            for folder in _FOLDERS:
                store.make(folder)
        # These come first, so that no new inbox slips in between the listing and the watch.
        wanted = {store.path(folder) for folder in _FOLDERS}
        self._add(wanted, doubtful)
        wanted |= self._add({store.path(layout.inbox(owner)) for owner in mailbox.owners(store)}, doubtful)
        self._keep_only(wanted)

    def _add(self, folders: set[str], doubtful: set[str]) -> set[str]:
        for folder in folders - (self._watched - doubtful):
            self._desk.program.watches.add(folder, self._bell)
        return folders

    def _keep_only(self, wanted: set[str]) -> None:
        for folder in self._watched - wanted:
            self._desk.program.watches.remove(folder, self._bell)
        self._watched = wanted

    def _look(self, doubtful: set[str]) -> float:
        """Returns how soon to look again if nothing rings."""
        store = self._desk.store()
        try:
            self._listen(store, doubtful)
            snapshot = self._desk.look()
        except Exception as error:  # A dead feed would leave a stale board that looks live.
            self._report(describe(error))
            return SLOW_LOOK_SECONDS
        self._show(snapshot)
        # A host that is killed makes no event, and ages move on.
        return min(SLOW_LOOK_SECONDS, _next_deadline(snapshot, store.now()))

    def _run(self) -> None:
        rung: set[str] = set()
        while not self._stopping.is_set():
            patience = self._look(rung or self._watched)
            time.sleep(REST_SECONDS)
            rung = self._bell.wait(patience)
        self._keep_only(set())
