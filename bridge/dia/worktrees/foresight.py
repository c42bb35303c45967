"""Looks for conflicts after each step of a session, in a thread that lives only while there is work."""

import os
import threading
import time
from collections.abc import Callable

from dia.core.sessions import git_folders
from dia.core.store import config
from dia.core.store.store import Store
from dia.worktrees import workplaces

# Between two looks it rests for as long as the first took, up to this many seconds.
LONGEST_REST = 0.5


def _has_worktrees(root: str) -> str | None:
    """Its repository's git folder, if that has more than one worktree."""
    found = git_folders.opened(root)
    return found.common if found and os.path.isdir(os.path.join(found.common, "worktrees")) else None


class Foresight:
    def __init__(self, store: Store, on_error: Callable[[Exception], None] = lambda error: None) -> None:
        self._store, self._on_error = store, on_error
        self._lock = threading.Lock()
        self._due: dict[tuple[str, str], None] = {}
        self._thread: threading.Thread | None = None
        self._closed = threading.Event()

    def step(self, session_id: str, folder: str) -> None:
        """Call it after each tool call, and at the end of each turn. It returns at once."""
        with self._lock:
            self._due[session_id, folder] = None
            if self._thread is None and not self._closed.is_set():
                # Kept only once it runs: a signal may come in between, and `close` then joins it.
                thread = threading.Thread(target=self._work, name="foresight", daemon=True)
                thread.start()
                self._thread = thread

    def wait(self, seconds: float | None = None) -> None:
        """Until the steps so far have been looked into."""
        if thread := self._thread:
            thread.join(seconds)

    def close(self) -> None:
        self._closed.set()
        self.wait(LONGEST_REST)

    def _next(self) -> tuple[str, str] | None:
        with self._lock:
            step = None if self._closed.is_set() else next(iter(self._due), None)
            if step:
                del self._due[step]
            else:
                self._thread = None
            return step

    def _work(self) -> None:
        while step := self._next():
            started = time.monotonic()
            try:
                self._look(*step)
            except Exception as error:
                self._on_error(error)
            if self._due:
                self._closed.wait(min(LONGEST_REST, time.monotonic() - started))

    def _look(self, session_id: str, folder: str) -> None:
        store = self._store.fresh()
        own = workplaces.root_of(folder)
        by_repository: dict[str, dict[str, workplaces.Tie]] = {}
        ties = workplaces.of_session(store, session_id)
        if own:
            ties[own] = "edited"
        for root, tie in ties.items():
            if common := _has_worktrees(root):
                by_repository.setdefault(common, {})[root] = tie
        if by_repository and config.load(store)["enabled"]:
            from dia.worktrees import rounds

            for roots in by_repository.values():
                rounds.after_step(store, session_id, roots, own)
