"""Keeps an uplink running while anything uses the store. Only a linked machine imports this."""

import fcntl
import os
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.store import layout, locks, outbox
from dia.core.store.store import Store

# Whoever needs the uplink holds this lock, shared. It lies in the store, so that a sandbox can too.
USERS = "users"
# Whoever gets this one starts the uplink, and hands it over.
UPLINK_LOCK = "uplink.lock"
SYNC = "sync"
# How long a command that has started the uplink waits for the other machines' news.
FIRST_NEWS_SECONDS = 3.0
_LONGEST_PAUSE = 60.0


class Synced(TypedDict):
    problem: str | None
    cure: str | None


def own_folder(store: Store, kind: str = "link") -> Store:
    """Keys and routes lie outside the store. Several stores share the data folder."""
    checksum = zlib.crc32(os.fsencode(os.path.realpath(store.root)))
    return Store(os.path.join(store.outside.data, kind, f"{checksum:08x}"))


def use(store: Store) -> int:
    """A descriptor to keep open for as long as the uplink is needed."""
    fd = store.open(layout.LINK, USERS, os.O_RDONLY | os.O_CREAT)
    fcntl.flock(fd, fcntl.LOCK_SH)
    with suppress(OSError):
        os.utime(fd)
    return fd


def _open_lock(store: Store) -> int:
    """A sandbox is refused, since it is opened for writing. An uplink in there would have no network."""
    return own_folder(store).open((), UPLINK_LOCK, os.O_RDWR)


def _start(store: Store, lock: int) -> None:
    from dia import background

    background.start(background.module_command("dia.link.uplink", store, str(lock)), lock)


def _start_if_none(store: Store) -> bool:
    lock = _open_lock(store)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _start(store, lock)
    except BlockingIOError:
        return False
    finally:
        os.close(lock)
    return True


def sync(store: Store, seconds: float) -> Synced:
    """Waits until all that can leave has left, and all that waited has come. Hold `use`."""
    starts = 0
    with outbox.asking(store, SYNC, {}) as key:
        for _ in outbox.looks(seconds):
            if synced := store.load_derived(layout.ANSWERS, key, Synced):
                return synced
            if not outbox.is_served(store) and (starts := starts + _start_if_none(store)) > 2:
                return Synced(problem="the uplink ends as soon as it starts", cure="Run: dia doctor")
    return Synced(problem=f"it was not through after {seconds:g} s", cure="Try again, or run: dia doctor")


@contextmanager
def using(store: Store) -> Iterator[None]:
    """For one command. In a sandbox, it goes on with no uplink."""
    fd = None
    with suppress(DiaError, OSError):
        fd = use(store)
        if not outbox.is_served(store):
            sync(store, FIRST_NEWS_SECONDS)
    try:
        yield
    finally:
        if fd is not None:
            os.close(fd)


class Keeper:
    """For a process that stays. It starts the uplink again whenever that ends."""

    def __init__(self) -> None:
        self._users: int | None = None
        self._has_thread = False

    def hold(self, store: Store) -> None:
        """Call it again now and then, since the lock's file may have been deleted."""
        import threading

        earlier, present = self._users, store.stat(layout.LINK, USERS)
        # Only a lock that is lost is taken again, since each that is given up wakes the uplink.
        if earlier is None or present is None or not os.path.samestat(os.fstat(earlier), present):
            self._users = use(store)
            if earlier is not None:
                os.close(earlier)
        if not self._has_thread:
            self._has_thread = True
            threading.Thread(target=self._keep, args=[store.fresh()], daemon=True).start()

    def release(self) -> None:
        if self._users is not None:
            os.close(self._users)
            self._users = None

    def _keep(self, store: Store) -> None:
        pause = 0.0
        with suppress(DiaError, OSError):
            while self._users is not None:
                lock = _open_lock(store)
                try:
                    since = time.monotonic()
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    # One that cannot run must not be started again and again.
                    pause = min(2 * pause + 0.05, _LONGEST_PAUSE) if time.monotonic() - since < 1 else 0
                    if self._users is None or not store.is_linked():
                        break
                    _start(store, lock)
                finally:
                    os.close(lock)
                time.sleep(pause)
        self._has_thread = False


def is_running(store: Store) -> bool:
    return locks.is_held(own_folder(store), (), UPLINK_LOCK)
