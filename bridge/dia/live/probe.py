"""Scratch sessions with a real watcher and no host, for `dia doctor` and `dia demo`."""

import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dia.core.base.errors import DiaError
from dia.core.mail import handling, sending
from dia.core.mail.envelope import Draft
from dia.core.sessions import sessions
from dia.core.store import layout, locks
from dia.core.store.store import Store
from dia.live import moments
from dia.live.moments import Arrival
from dia.live.watcher import Signal, Watcher
from dia.watch import Watches

PATIENCE = 5


class Probe(NamedTuple):
    seconds: float
    polling: bool


class Stage:
    def __init__(self, root: str) -> None:
        self.store = Store(root)
        self.watches = Watches()
        self._signals: queue.Queue[Signal] = queue.Queue()
        self.problems: list[str] = []
        self.watcher = Watcher(lambda: Store(root), self.watches, self._signals.put, self.problems.append)

    def enter(self, session_id: str, cwd: str) -> None:
        arrival = Arrival(session_id, "scratch", cwd)
        moments.start(self.store, arrival)
        self.watcher.attach(arrival, wakes=True)
        moments.step(self.store, session_id)

    def next_wake(self) -> Signal:
        try:
            while not (signal := self._signals.get(timeout=PATIENCE)).wake:
                pass
        except queue.Empty:
            problem = "; ".join(self.problems) or f"the watcher saw no mail within {PATIENCE} s"
            raise DiaError("E_WATCH", problem, "The store has to be on a local file system.") from None
        return signal


@contextmanager
def stage(root: str) -> Iterator[Stage]:
    scene = Stage(root)
    thread = threading.Thread(target=scene.watcher.run, daemon=True)
    thread.start()
    try:
        yield scene
    finally:
        scene.watcher.stop()
        thread.join()
        for session_id in scene.watcher.sessions():
            scene.watcher.detach(session_id)
        scene.watches.close()


def round_trip(root: str) -> Probe:
    with stage(root) as scene:
        for session_id in ("probe-a", "probe-b"):
            scene.enter(session_id, root)
        sender, recipient = (sessions.get_or_blank(scene.store, each) for each in ("probe-a", "probe-b"))
        started = time.perf_counter()
        sending.send(scene.store, sender, [(recipient, Draft("Probe", "Are you there?"))])
        scene.next_wake()
        seconds = time.perf_counter() - started
        # Finishing a message moves it, which asks more of a file system than sending it.
        handling.close(scene.store, recipient, scene.store.keys(layout.inbox("probe-b")))
        with locks.named(scene.store, "probe"):
            if not locks.is_held(scene.store, layout.LOCKS, "probe"):
                problem = "the store's file system grants a lock twice"
                raise DiaError("E_IO", problem, "Set DIA_ROOT to a folder on a local disk.")
        return Probe(seconds, scene.watches.is_polling)
