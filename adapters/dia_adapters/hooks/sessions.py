"""What dia's process does for any host with hooks, however they reach it."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dia.commands.engine import runner
from dia.commands.engine.request import Program, Request, Response
from dia.core.base.errors import DiaError, describe
from dia.core.store.store import Store
from dia.live.notices import Notice
from dia.serve import mcp, runs
from dia.serve.events import Event
from dia.serve.hosting import Hosting
from dia_adapters.hooks.memo import Memo

Payload = Mapping[str, Any]


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()


class Sessions(ABC):
    def __init__(
        self,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        cwd: str,
        log: Callable[[str], None],
    ) -> None:
        self._log, self._memo = log, Memo()
        self._hosting = Hosting(program, store, inherited, self._signal, log)
        self._cwd = self._memo.facts.get("cwd", cwd)
        self._is_silenced = False

    @abstractmethod
    def _attach(self, session: str, cwd: str) -> Event: ...

    @abstractmethod
    def _wake(self, session: str, notice: Notice) -> bool:
        """Starts a turn. It may block."""

    @abstractmethod
    def _request(self, words: list[str], meta: Payload) -> Request:
        """A call of the tool, as the session that made it."""

    @contextmanager
    def serving(self, server: mcp.Server, *, is_silenced: bool) -> Iterator[None]:
        self._is_silenced = is_silenced
        with self._hosting.serving():
            if session := self._memo.facts.get("session"):
                self._report([self._attach(session, self._cwd)._replace(busy=None, brief=False)])
            server.take_over(self._memo.facts.get("calls", []), lambda calls: self._memo.note(calls=calls))
            yield

    def instructions(self) -> str:
        return ""

    def _report(self, events: Iterable[Event]) -> Notice:
        """Failures go to the log, since the host must work on. The last notice with text is the answer."""
        store, answer = self._hosting.open_store(), Notice()
        try:
            for event in () if self._is_silenced else events:
                if event.moment == "attach":
                    self._memo.note(session=event.session, cwd=event.cwd)
                notice = self._hosting.report(store, event)
                answer = notice if notice.text else answer
        except Exception as error:
            self._log(describe(error))
        for note in store.notes:
            self._log(note)
        return answer

    def _signal(self, session: str, notice: Notice, wake: bool) -> None:
        def try_waking() -> None:
            if not self._wake(session, notice):
                self._report([Event("lost", session, ids=notice.ids)])

        in_background(try_waking)

    def call(
        self, name: str, arguments: mcp.Message, meta: mcp.Message, reply: mcp.Reply
    ) -> Callable[[], None] | None:
        def respond(response: Response) -> None:
            reply([runs.tool_text(response)], response.error is not None)

        try:
            request = self._request(mcp.words_of(name, arguments), meta)
        except DiaError as error:
            respond(runner.refused(error))
            return None
        return self._hosting.run(request, respond).cancel
