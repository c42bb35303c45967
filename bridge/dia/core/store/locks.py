"""flock with a time limit. It dies with its holder, and is seen across sandboxes."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dia.core.base.errors import DiaError
from dia.core.store import files, layout
from dia.core.store.layout import Folder
from dia.core.store.store import Store


def _try(fd: int, mode: int) -> bool:
    try:
        fcntl.flock(fd, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        hint = "Set DIA_ROOT to a folder on a local disk."
        raise DiaError("E_IO", f"the store's file system has no file locks: {error.strerror}", hint) from None
    return True


def _wait_for(fd: int, give_up: float) -> bool:
    pause = 0.0002
    while not _try(fd, fcntl.LOCK_EX):
        if time.monotonic() >= give_up:
            return False
        time.sleep(pause)
        pause = min(pause * 1.5, 0.004)
    return True


def acquire(store: Store, folder: Folder, name: str, patience: float, flags: int = os.O_CREAT) -> int | None:
    """The locked descriptor, or None if time ran out. Closing it unlocks."""
    give_up = time.monotonic() + patience
    while True:
        with (
            store.folder(folder, name, create=bool(flags & os.O_CREAT)) as folder_fd,
            ExitStack() as unless_kept,
        ):
            fd = files.open_regular(name, os.O_RDONLY | flags, folder_fd, may_be_shared=True)
            unless_kept.callback(os.close, fd)
            if not _wait_for(fd, give_up):
                return None
            # The last holder may have removed or replaced the file.
            if files.is_at(fd, name, folder_fd):
                if flags & os.O_RDWR:
                    store.unshare(fd, folder, name)
                unless_kept.pop_all()
                return fd


@contextmanager
def held(store: Store, folder: Folder, name: str, flags: int = os.O_CREAT) -> Iterator[int]:
    fd = acquire(store, folder, name, store.patience, flags)
    if fd is None:
        raise DiaError(
            "E_BUSY",
            f"{store.path(folder, name)} stayed locked for {store.patience:g} s",
            "Try again. If it lasts, a stopped dia process holds the lock.",
        )
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def named(store: Store, name: str) -> Iterator[int]:
    with held(store, layout.LOCKS, name) as fd:
        yield fd


def is_held(store: Store, folder: Folder, name: str) -> bool:
    try:
        fd = store.open(folder, name, os.O_RDONLY)
    except FileNotFoundError, DiaError:
        return False
    try:
        return not _try(fd, fcntl.LOCK_SH)
    finally:
        os.close(fd)


def remove_if_free(store: Store, folder: Folder, name: str) -> None:
    if (fd := acquire(store, folder, name, 0)) is not None:
        try:
            store.remove(folder, name)
        finally:
            os.close(fd)
