"""Serves a host whose hooks are commands. They relay to dia's process, which is its MCP server."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from dia.commands.engine.request import Program, Request
from dia.core.base.errors import describe
from dia.core.sessions import activity, sessions
from dia.core.store.store import Store
from dia.live import glimpses
from dia.live.notices import FIXED_WAKE, Notice
from dia.serve import mcp
from dia.serve.events import Event
from dia_adapters.hooks.desk import Answer, Caller, Desk, Slip
from dia_adapters.hooks.dialect import Dialect, Hook
from dia_adapters.hooks.sessions import Payload, Sessions, in_background
from dia_adapters.hooks.transcripts import Tail

WAKE_SECONDS = 10
_TICK = 0.1
_LOOK_SECONDS = 0.5
# A failure may be written down after the turn's last hook.
_LOOKS_AFTER_THE_TURN = 6


class RelayedSessions(Sessions):
    def __init__(
        self,
        dialect: Dialect,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        cwd: str,
        log: Callable[[str], None],
    ) -> None:
        super().__init__(program, store, inherited, cwd, log)
        self._dialect, self._desk = dialect, Desk(store.outside.cache, dialect.pid)
        dialect.given = self._memo.facts.get("given", {})
        # The wakes that have not entered a turn yet.
        self._wakes: dict[str, Notice] = {}
        self._ended: set[str] = set()
        # Each session's transcript since its latest prompt.
        self._tails: dict[str, Tail] = {}
        # The notices that came with a prompt which the host may still take back.
        self._unanswered: dict[str, Notice] = {}

    @contextmanager
    def serving(self, server: mcp.Server, *, is_silenced: bool) -> Iterator[None]:
        with super().serving(server, is_silenced=is_silenced):
            in_background(self._answer_hooks)
            try:
                yield
            finally:
                self._desk.close()

    def _attach(self, session: str, cwd: str) -> Event:
        return self._dialect.attach(session, cwd)

    def _request(self, words: list[str], meta: Payload) -> Request:
        request = self._hosting.request(*self._desk.caller(words), words)
        return request._replace(longest_wait=mcp.LONGEST_WAIT)

    def _note_woken(self, session: str) -> None:
        """No hook says that a wake has started a turn."""
        with self._hosting.turnstile:
            if session in self._wakes and (events := self._dialect.woken(session)):
                ids = self._wakes.pop(session).ids
                self._report([*events, Event("delivered", session, ids=ids)])

    def _is_busy(self, session: str) -> bool:
        state = activity.get(self._hosting.open_store(), sessions.safe_id(session))
        return state is not None and state["state"] == "busy"

    def _note_signs(self, prompt: Hook, tail: Tail) -> None:
        for line in tail.new_lines():
            if answer := self._dialect.answer_in(line):
                glimpses.record(self._hosting.open_store(), sessions.safe_id(prompt.session), answer=answer)
            for role, pattern in self._dialect.SIGNS.items():
                if re.match(pattern, line):
                    self._report(self._events(prompt._replace(role=role)))

    def _follow(self, prompt: Hook, tail: Tail) -> None:
        """Reports what only the transcript shows, until the turn is over."""
        looks_left = _LOOKS_AFTER_THE_TURN
        while looks_left:
            time.sleep(_LOOK_SECONDS)
            with self._hosting.turnstile:
                if self._tails[prompt.session] is not tail:
                    return
                self._note_signs(prompt, tail)
            self._hosting.catch_up()
            looks_left -= not self._is_busy(prompt.session)

    def _follow_turn(self, prompt: Hook) -> None:
        with self._hosting.turnstile:
            if former := self._tails.get(prompt.session):
                self._note_signs(prompt, former)
            tail = self._tails[prompt.session] = Tail(self._dialect.transcript(prompt))
        in_background(partial(self._follow, prompt, tail))

    def _wake(self, session: str, notice: Notice) -> bool:
        self._wakes[session] = notice
        left = WAKE_SECONDS if self._dialect.wake(session, notice.text) else 0.0
        while left > 0 and self._wakes.get(session) is notice:
            time.sleep(_TICK)
            self._note_woken(session)
            # A wake that crossed a prompt waits for the end of that turn.
            left -= 0 if self._is_busy(session) else _TICK
        with self._hosting.turnstile:
            return self._wakes.get(session) is not notice or not self._wakes.pop(session)

    def _events(self, hook: Hook) -> Iterator[Event]:
        if hook.role in ("start", "prompt"):
            self._ended.discard(hook.session)
        # Hosts repeat their last hook, and do not wait for some, which then come late.
        if hook.session in self._ended:
            return
        if hook.role not in ("other", "compacted", "start") and (
            notice := self._unanswered.pop(hook.session, None)
        ):
            is_answered = hook.role not in ("prompt", "interrupt", "error", "end")
            yield Event("delivered" if is_answered else "lost", hook.session, ids=notice.ids)
        if hook.role not in ("start", "end") and not self._hosting.has(hook.session):
            yield self._attach(hook.session, hook.cwd)
        for event in self._dialect.events(hook):
            if event.moment == "detach":
                self._ended.add(event.session)
            elif event.replaces and event.replaces != event.session:
                self._ended.add(event.replaces)
            yield event

    def _answer(self, slip: Slip) -> None:
        name, _role, *values = slip.arguments
        # Hosts cut text in the middle of an emoji, which only this parser takes.
        whole = json.dumps(json.loads(slip.input), ensure_ascii=False).encode(errors="replace")
        with self._hosting.turnstile:
            hook = self._dialect.read(name, json.loads(whole))
        if hook.role in ("start", "prompt") and not hook.agent:
            given = dict(zip(self._dialect.VARIABLES, values, strict=True))
            self._dialect.given = given | {"transcript_path": self._dialect.transcript(hook)}
            self._memo.note(given=self._dialect.given)
        if hook.role == "prompt" and (self._dialect.SIGNS or not self._dialect.HAS_ANSWER):
            self._follow_turn(hook)
        self._note_woken(hook.session)
        notice = self._report(self._events(hook))
        if hook.role == "before_tool" and hook.tool == self._dialect.TOOL:
            self._desk.announce(hook.input.get("args"), Caller(hook.actor, hook.cwd))
        answer = self._dialect.answer(hook, notice)
        is_taken = slip.answer(answer) and bool(answer.text)
        is_typed = hook.role == "prompt" and hook.text != FIXED_WAKE
        if is_taken and is_typed and self._dialect.TAKES_PROMPTS_BACK:
            self._unanswered[hook.session] = notice
        elif notice.ids or (notice.text and answer.text and not is_taken):
            self._report([Event("delivered" if is_taken else "lost", hook.actor, ids=notice.ids)])
        if notice.text and hook.role == "stop" and not is_taken:
            self._report([Event("idle", hook.actor)])
        self._hosting.catch_up()

    def _answer_hooks(self) -> None:
        for slip in self._desk.slips():
            try:
                self._answer(slip)
            except Exception as error:
                self._log(describe(error))
                slip.answer(Answer())
