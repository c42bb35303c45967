"""What the agent asks of dia, and tells it. dia offers it no file system and no terminal."""

import asyncio
import os
import time
from collections.abc import Callable
from typing import Any

import orjson
from acp import schema

from dia.core.mail import intents, sending
from dia.core.store.store import Store
from dia.live import moments
from dia.live.notices import CLOSING, Notice
from dia.serve.events import Event
from dia_cli.agents.headless.permission import Permission
from dia_cli.agents.headless.transcript import Transcript

_EDITING = ("edit", "delete", "move")
_FROM_MODEL = ("agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update", "plan")


class Client:
    def __init__(
        self,
        store: Store,
        session_id: str,
        cwd: str,
        transcript: Transcript,
        report: Callable[[Event], Notice],
    ) -> None:
        self._store, self._session_id, self._cwd = store, session_id, cwd
        self._transcript, self._report = transcript, report
        # An agent replays its history when it is resumed.
        self.is_listening = False
        # What was put into the running turn, until the model shows that it has it.
        self.unheard: Notice | None = None
        self.heard_at, self.is_silent = time.monotonic(), False
        # What is known of each tool call that is under way.
        self.calls: dict[str, dict[str, Any]] = {}
        self.asking = asyncio.Lock()

    def hear(self) -> None:
        self.heard_at = time.monotonic()
        if self.is_silent:
            self.is_silent = False
            self._report(Event("needs", self._session_id))
        if notice := self.unheard:
            self.unheard = None
            self._report(Event("delivered", self._session_id, ids=notice.ids))

    def _call(self, update: schema.ToolCallUpdate | schema.ToolCallStart) -> dict[str, Any]:
        """An update has only the fields that have changed."""
        call = self.calls.setdefault(update.tool_call_id, {})
        call |= update.model_dump(mode="json", exclude_none=True, exclude={"raw_output"})
        return call

    def _warn(self, call: dict[str, Any]) -> None:
        """Nothing can be added to a running turn, so a warning is mail. One about an edit wakes."""
        # A command or a search names the folder that it runs in.
        paths = [each["path"] for each in call.get("locations", ()) if not os.path.isdir(each["path"])]
        edited = call.get("kind") in _EDITING
        if text := self._report(Event("file", self._session_id, self._cwd, paths=paths, edited=edited)).text:
            body, key = text.removeprefix("[dia]\n").removesuffix(CLOSING), f"warning:{time.time_ns()}"
            letter = intents.telling(self._session_id, "Others work on your files", body, key, wake=edited)
            sending.post(self._store.fresh(), letter)

    def _follow_call(self, update: schema.ToolCallUpdate | schema.ToolCallStart) -> None:
        call = self._call(update)
        if isinstance(update, schema.ToolCallStart):
            self._transcript.note(call.get("kind", "tool"), call["title"])
        if (status := call.get("status")) in ("completed", "failed"):
            del self.calls[update.tool_call_id]
            moments.at_work(self._store.fresh(), self._session_id)
            if not isinstance(update, schema.ToolCallStart):
                self._transcript.note(status, call.get("title", ""))
            if status == "completed":
                self._warn(call)

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if not self.is_listening:
            return
        if update.session_update in _FROM_MODEL:
            self.hear()
        if isinstance(update, schema.AgentMessageChunk):
            self._transcript.say(getattr(update.content, "text", ""))
        elif isinstance(update, schema.ToolCallUpdate | schema.ToolCallStart):
            self._follow_call(update)
        elif isinstance(update, schema.SessionInfoUpdate) and update.title:
            self._report(
                Event("title", self._session_id, title=self._transcript.without_secrets(update.title))
            )

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        chosen = None
        if self.is_listening:
            self.hear()
            chosen = await self._ask(self._call(tool_call), options)
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def _ask(
        self, call: dict[str, Any], options: list[schema.PermissionOption]
    ) -> schema.PermissionOption | None:
        kind, facts = (
            call.get("kind", "tool"),
            [call.get(key) for key in ("raw_input", "locations", "content")],
        )
        lines = [call.get("title", kind), *(orjson.dumps(fact).decode() for fact in facts if fact)]
        detail = self._transcript.without_secrets("\n".join(lines))
        async with self.asking:
            self._transcript.note("asks for permission", lines[0])
            self._report(Event("needs", self._session_id, what="approval", detail=kind))
            try:
                chosen = await Permission(self._store, self._session_id, kind, detail, options).decided()
            finally:
                self._report(Event("needs", self._session_id))
        self._transcript.note("your answer", chosen.name if chosen else "refused")
        return chosen
