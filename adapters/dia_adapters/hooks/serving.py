"""Serves the dia tool, the hooks and the watching of a host that reaches all three over MCP.

The hooks call a tool that is never listed, so a model is not offered it.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Protocol

import orjson

from dia.commands.engine.request import Program, Request
from dia.core.store.store import Store
from dia.live.notices import Notice
from dia.serve import mcp
from dia.serve.events import Event
from dia_adapters.hooks.sessions import Payload, Sessions, in_background

HOOK_TOOL = "hook"
# The host gives up on a hook after 3 s.
_LATE_SECONDS = 2.5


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


class HookedSessions(Sessions):
    def __init__(
        self,
        adapter: HookAdapter,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        cwd: str,
        log: Callable[[str], None],
    ) -> None:
        super().__init__(program, store, inherited, cwd, log)
        self._adapter = adapter

    def _attach(self, session: str, cwd: str) -> Event:
        return self._adapter.attach(session, cwd)

    def _wake(self, session: str, notice: Notice) -> bool:
        return self._adapter.wake(session, notice.text)

    def _request(self, words: list[str], meta: Payload) -> Request:
        *ancestry, caller = self._adapter.caller(meta)
        self._report(ancestry)
        request = self._hosting.request(caller.session, self._cwd, words)
        return request._replace(longest_wait=self._adapter.longest_wait)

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
        started = time.time()
        notice = self._report(self._events(payload, meta))
        reply([orjson.dumps(self._adapter.encode(payload, notice)).decode() if notice.text else ""], False)
        is_late = time.time() - started > _LATE_SECONDS
        if notice.ids or (notice.text and is_late):
            self._report(
                [
                    Event(
                        "lost" if is_late else "delivered",
                        self._adapter.caller(meta)[-1].session,
                        ids=notice.ids,
                    )
                ]
            )
        self._hosting.catch_up()
        if later := self._adapter.follow(payload):
            in_background(partial(self._follow, later))

    def call(
        self, name: str, arguments: mcp.Message, meta: mcp.Message, reply: mcp.Reply
    ) -> Callable[[], None] | None:
        if name == HOOK_TOOL and self._adapter.is_hook(meta):
            self._hook(arguments, meta, reply)
            return None
        return super().call(name, arguments, meta, reply)
