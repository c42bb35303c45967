"""Lets a running watcher answer the hook of its own wake, which Codex waits for, so that no Python starts.

While a wake is outstanding, the watcher waits at a named pipe, and the hook, in sh, reads one line from it.
The pipes lie outside the store: a sandboxed agent could put its own words into them there.
"""

import os
import select
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import orjson

from dia.core.base.errors import describe
from dia.core.sessions import presence
from dia.core.store.store import Store
from dia_adapters.hooks.hooking import Hook

FOLDER = "codex"
SUFFIX = ".pipe"
# After this the hook starts Python after all, and the two together must stay under 2 s.
LOCK_PATIENCE = 0.2
READ_MILLISECONDS = 1000


def _folder(hook: Hook) -> str:
    return os.path.join(hook.env["DIA_DATA"], FOLDER)


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)


def tidy(hook: Hook) -> None:
    """Codex kills a watcher without warning, which can leave its pipe."""
    with suppress(KeyError, OSError):
        for name in os.listdir(_folder(hook)):
            session_id = name.removesuffix(SUFFIX)
            is_ending = session_id == hook.session_id and hook.event == "SessionEnd"
            if session_id != name and (is_ending or not presence.is_watched(hook.store, session_id)):
                _remove(os.path.join(_folder(hook), name))


class Relay:
    def __init__(self, prompt: Hook, handle: Callable[[Hook], None], log: Callable[[str], None]) -> None:
        """`prompt` is the hook that Codex runs for a wake."""
        self._prompt, self._handle, self._log = prompt, handle, log
        self._is_waiting = False

    def expect_hook(self) -> None:
        import threading

        if not self._is_waiting:
            self._is_waiting = True
            threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        try:
            path = os.path.join(_folder(self._prompt), self._prompt.session_id + SUFFIX)
            _remove(path)
            os.mkfifo(path, 0o600)
            try:
                self._answer_at(path)
            finally:
                _remove(path)
        except Exception as error:
            self._log(describe(error))
        finally:
            self._is_waiting = False

    def _answer_at(self, path: str) -> None:
        with open(os.open(path, os.O_WRONLY), "wb") as pipe:

            def say(line: bytes) -> None:
                pipe.write(line + b"\n")
                pipe.flush()
                # Until the hook has gone, the pipe must stay, and the mail unmarked.
                hangup = select.poll()
                hangup.register(pipe, select.POLLERR)
                hangup.poll(READ_MILLISECONDS)
                pipe.close()

            def answer(output: Mapping[str, Any]) -> None:
                say(orjson.dumps(output))

            store = Store(self._prompt.store.root, patience=LOCK_PATIENCE)
            try:
                self._handle(self._prompt._replace(store=store, answer=answer))
            finally:
                if not pipe.closed:
                    say(b"")
