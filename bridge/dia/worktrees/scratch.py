"""The worktree in which a merge is made and checked. What a killed run left of one, the next run removes."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dia.core.store import locks
from dia.core.store.files import read_open
from dia.core.store.store import Store
from dia.worktrees import checkouts
from dia.worktrees.repository import SCRATCH, Repository


def own_files(common: str) -> Store:
    """dia's corner of the git folder. Landings meet there, whichever store they use."""
    return Store(os.path.join(common, "dia"))


def _remove(common: str, name: str, lock: int) -> None:
    folder = os.fsdecode(read_open(lock))
    if os.path.basename(folder) == name:
        shutil.rmtree(folder, ignore_errors=True)
    shutil.rmtree(os.path.join(common, "worktrees", name), ignore_errors=True)
    own_files(common).remove((), name)


def left_over(common: str) -> list[str]:
    files = own_files(common)
    return [
        name for name in files.names(()) if name.startswith(SCRATCH) and not locks.is_held(files, (), name)
    ]


def sweep(common: str) -> None:
    for name in left_over(common):
        with suppress(FileNotFoundError):
            if (lock := locks.acquire(own_files(common), (), name, 0, 0)) is not None:
                _remove(common, name, lock)
                os.close(lock)


@contextmanager
def at(found: Repository, commit: str) -> Iterator[str]:
    name = f"{SCRATCH}{os.urandom(6).hex()}"
    folder = os.path.join(os.path.realpath(tempfile.gettempdir()), name)
    with locks.held(own_files(found.common), (), name, os.O_CREAT | os.O_RDWR) as lock:
        try:
            os.write(lock, os.fsencode(folder))
            os.mkdir(folder, 0o700)
            checkouts.run(found.home, "worktree", "add", "-q", "--detach", folder, commit)
            checkouts.copy_included(found, folder)
            yield folder
        finally:
            _remove(found.common, name, lock)
