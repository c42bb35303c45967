"""The one place that uses watchdog. An event only means "look again"."""

import os
import threading
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch

POLL_SECONDS = 0.25

# Not opening or reading a file: a look would then cause the next one.
# A poke changes only the folder's time, which is an event of its own.
_EVENTS = [events.DirModifiedEvent, events.DirAttribEvent, events.DirDeletedEvent, events.EventsLostEvent]


class Bell:
    """Collects the folders that changed, for one reader."""

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._rung: set[str] = set()

    def ring(self, folder: str = "") -> None:
        with self._condition:
            self._rung.add(folder)
            self._condition.notify()

    def wait(self, seconds: float | None) -> set[str]:
        with self._condition:
            self._condition.wait_for(lambda: self._rung, seconds)
            rung, self._rung = self._rung, set()
            return rung


class _Handler(events.FileSystemEventHandler):
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.bells: frozenset[Bell] = frozenset()
        self.watch: tuple[BaseObserver, ObservedWatch] | None = None
        self.identity: tuple[int, int] | None = None

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for bell in self.bells:
            bell.ring(self.folder)


class Watches:
    """Make one for a process: each observer takes one of the user's few inotify instances."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._handlers: dict[str, _Handler] = {}
        self._native: BaseObserver | None = None
        self._polling: BaseObserver | None = None

    @property
    def is_polling(self) -> bool:
        return self._polling is not None

    def _schedule(self, handler: _Handler) -> tuple[BaseObserver, ObservedWatch]:
        # On macOS, a sandbox that denies FSEvents makes watchdog raise SystemError.
        with suppress(OSError, SystemError):
            if self._native is None:
                observer = Observer()
                observer.start()
                self._native = observer
            return self._native, self._native.schedule(handler, handler.folder, event_filter=_EVENTS)
        os.stat(handler.folder)
        # The folder is there, so watches have run out or are denied.
        if self._polling is None:
            from watchdog.observers.polling import PollingObserver

            self._polling = PollingObserver(timeout=POLL_SECONDS)
            self._polling.start()
        return self._polling, self._polling.schedule(handler, handler.folder)

    def _unschedule(self, handler: _Handler) -> None:
        if handler.watch:
            observer, watch = handler.watch
            handler.watch = None
            observer.unschedule(watch)

    def _is_heard(self, handler: _Handler) -> bool:
        if handler.watch is None:
            return False
        observer, watch = handler.watch
        return any(emitter.watch == watch and emitter.is_alive() for emitter in observer.emitters)

    def add(self, folder: str, bell: Bell) -> None:
        """Call it again now and then: a folder that was deleted and made again needs a new watch."""
        with self._lock, suppress(OSError):
            handler = self._handlers.setdefault(folder, _Handler(folder))
            handler.bells |= {bell}
            status = os.stat(folder)
            if handler.identity != (status.st_dev, status.st_ino) or not self._is_heard(handler):
                self._unschedule(handler)
                handler.watch, handler.identity = self._schedule(handler), (status.st_dev, status.st_ino)

    def remove(self, folder: str, bell: Bell) -> None:
        with self._lock:
            if handler := self._handlers.get(folder):
                handler.bells -= {bell}
                if not handler.bells:
                    self._unschedule(self._handlers.pop(folder))

    def close(self) -> None:
        with self._lock:
            for observer in (self._native, self._polling):
                if observer:
                    observer.stop()
            self._handlers.clear()
            self._native = self._polling = None
