"""What the adapters of Codex and Claude Code share: both report their moments as command hooks."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple, Protocol, TypedDict

from dia.core.sessions import sessions
from dia.core.store.store import Store
from dia.live import moments
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia_adapters.hooks import cues


class Payload(TypedDict):
    hook_event_name: str
    session_id: Annotated[str, bool]
    cwd: Annotated[str, os.path.isabs]
    agent_id: str | None
    agent_type: str | None
    source: str | None
    reason: str | None
    prompt: str | None
    tool_name: str | None
    tool_input: Any


class Hook(NamedTuple):
    """One run of a hook."""

    host: str
    store: Store
    payload: Payload
    env: Mapping[str, str]
    inherited: Mapping[str, str]
    # Prints the hook's one JSON object.
    answer: Callable[[Mapping[str, Any]], None]

    @property
    def event(self) -> str:
        return self.payload["hook_event_name"]

    @property
    def session_id(self) -> str:
        return sessions.safe_id(self.payload["session_id"])

    def arrival(self, pid: int | None = None) -> Arrival:
        return Arrival(self.session_id, self.host, self.payload["cwd"], self.inherited, pid)


class Waker(NamedTuple):
    """How a session's watcher wakes it."""

    # Returns the exit code, where the watcher has to exit in order to wake.
    wake: Callable[[Notice], int | None]
    fixed: bool
    exits: bool


class HookAdapter(Protocol):
    """The `hooks` module of an adapter."""

    def handle(self, hook: Hook) -> None: ...

    def watch(self, hook: Hook, log: Callable[[str], None], *, quiet: bool) -> int:
        """Runs the session's watcher, and returns the hook's exit code. A `quiet` one cannot wake."""
        ...


def say(hook: Hook, notice: Notice) -> None:
    if notice.text:
        context = {"hookEventName": hook.event, "additionalContext": notice.text}
        shown = {"systemMessage": notice.summary} if notice.ids else {}
        hook.answer({"hookSpecificOutput": context, **shown})
        moments.delivered(hook.store, hook.session_id, notice.ids)


def session_started(hook: Hook, arrival: Arrival) -> None:
    moments.start(hook.store, arrival, watcher_follows=True)
    if hook.payload["source"] == "clear" and arrival.host_pid:
        moments.succeed(hook.store, arrival)
    say(hook, moments.briefing(hook.store, hook.session_id))


def prompted(hook: Hook, arrival: Arrival, *, by_person: bool) -> None:
    store, session_id = hook.store, hook.session_id
    moments.start(store, arrival, busy=True, watcher_follows=True)
    say(hook, moments.prompt(store, session_id) if by_person else moments.step(store, session_id))


def between_tools(hook: Hook) -> None:
    if not hook.payload["agent_id"]:
        # Cleared before looking: mail that lands in between makes a new cue.
        cues.clear(hook.store, hook.host, hook.session_id)
        say(hook, moments.step(hook.store, hook.session_id))


def files_touched(hook: Hook, paths: Iterable[object], *, edited: bool) -> None:
    from dia.live import file_warnings

    named = [path for path in paths if isinstance(path, str)]
    cwd, by = hook.payload["cwd"], hook.payload["agent_id"] or ""
    say(hook, Notice(file_warnings.touched(hook.store, hook.session_id, cwd, named, edited=edited, by=by)))


def tool_input(hook: Hook, key: str) -> object:
    given = hook.payload["tool_input"]
    return given.get(key) if isinstance(given, dict) else None
