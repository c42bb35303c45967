"""Serves the dia tool, the hooks and the watching of a host that reaches all three over MCP.

The hooks call a tool that is never listed, so a model is not offered it.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol

import orjson

from dia.commands.engine import runner
from dia.commands.engine.request import Program, Response
from dia.core.base.errors import DiaError, describe
from dia.core.store.store import Store
from dia.live.notices import Notice
from dia.serve import mcp, runs
from dia.serve.events import Event
from dia.serve.hosting import Hosting
from dia_adapters.hooks.memo import Memo

HOOK_TOOL = "hook"

Payload = Mapping[str, Any]


class HookAdapter(Protocol):
    """One host's dialect. It translates, and decides nothing."""

    longest_wait: float | None

    def caller(self, meta: Payload) -> list[Event]:
        """Who calls the tool: the last event names the session. Earlier ones say whose subagent it is."""
        ...

    def is_hook(self, meta: Payload) -> bool:
        """Whether the host made this call, and not its model."""
        ...

    def attach(self, session: str, cwd: str) -> Event: ...

    def decode(self, payload: Payload, meta: Payload) -> Iterable[Event]: ...

    def encode(self, payload: Payload, notice: Notice) -> Payload: ...

    def follow(self, payload: Payload) -> Iterator[Event] | None:
        """What no hook reports, from this hook on. It runs in a thread, and may block."""
        ...

    def wake(self, session: str, text: str) -> bool:
        """Starts a turn. It may block."""
        ...


class HookedSessions:
    def __init__(
        self,
        adapter: HookAdapter,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        cwd: str,
        log: Callable[[str], None],
    ) -> None:
        self._adapter, self._log, self._memo = adapter, log, Memo()
        self._hosting = Hosting(program, store, inherited, self._signal, log)
        self._cwd = self._memo.facts.get("cwd", cwd)
        self._is_silenced = False

    @contextmanager
    def serving(self, server: mcp.Server, *, is_silenced: bool) -> Iterator[None]:
        self._is_silenced = is_silenced
        with self._hosting.serving():
            if session := self._memo.facts.get("session"):
                self._report([self._adapter.attach(session, self._cwd)._replace(busy=None, brief=False)])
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

    def _in_background(self, work: Callable[[], object]) -> None:
        threading.Thread(target=work, daemon=True).start()

    def _signal(self, session: str, notice: Notice, wake: bool) -> None:
        def try_waking() -> None:
            if not self._adapter.wake(session, notice.text):
                self._report([Event("lost", session, ids=notice.ids)])

        self._in_background(try_waking)

    def _follow(self, events: Iterator[Event]) -> None:
        for event in events:
            self._report([event])

    def _events(self, payload: Payload, meta: Payload) -> Iterator[Event]:
        events = list(self._adapter.decode(payload, meta))
        self._cwd = next((event.cwd for event in events if event.cwd), self._cwd)
        # A hook that was not approved, or failed, must not leave the later ones without a session.
        if (
            events
            and events[0].moment not in ("attach", "subagent")
            and not self._hosting.has(events[0].session)
        ):
            yield self._adapter.attach(events[0].session, self._cwd)
        yield from events

    def _hook(self, payload: Payload, meta: Payload, reply: mcp.Reply) -> None:
        notice = self._report(self._events(payload, meta))
        reply([orjson.dumps(self._adapter.encode(payload, notice)).decode() if notice.text else ""], False)
        if notice.ids:
            self._report([Event("delivered", self._adapter.caller(meta)[-1].session, ids=notice.ids)])
        self._hosting.catch_up()
        if later := self._adapter.follow(payload):
            self._in_background(partial(self._follow, later))

    def call(
        self, name: str, arguments: mcp.Message, meta: mcp.Message, reply: mcp.Reply
    ) -> Callable[[], None] | None:
        def respond(response: Response) -> None:
            reply([runs.tool_text(response)], response.error is not None)

        if name == HOOK_TOOL and self._adapter.is_hook(meta):
            self._hook(arguments, meta, reply)
            return None
        try:
            words = mcp.words_of(name, arguments)
        except DiaError as error:
            respond(runner.refused(error))
            return None
        *ancestry, caller = self._adapter.caller(meta)
        self._report(ancestry)
        request = self._hosting.request(caller.session, self._cwd, words)
        return self._hosting.run(request._replace(longest_wait=self._adapter.longest_wait), respond).cancel
