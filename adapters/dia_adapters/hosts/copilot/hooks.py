"""Copilot's hooks, which have names and fields of their own."""

import json
import os
from typing import ClassVar

from dia.live.notices import Notice
from dia_adapters.hooks import transcripts
from dia_adapters.hooks.dialect import Dialect, Hook, Role
from dia_adapters.hooks.sessions import Payload


class Copilot(Dialect):
    HOST, TOOL = "copilot", "dia-dia"
    HOOKS: ClassVar[dict[str, Role]] = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "preToolUse": "before_tool",
        "postToolUse": "after_tool",
        "postToolUseFailure": "after_tool",
        "permissionRequest": "other",
        "notification": "approval",
        "agentStop": "stop",
        "errorOccurred": "error",
        "preCompact": "compacted",
        "subagentStop": "subagent_stop",
        "sessionEnd": "end",
    }
    READS, EDITS, PATH_FIELD = ("view",), ("create", "edit"), "path"
    TAKES_PROMPTS_BACK, HAS_ANSWER = True, False
    SIGNS: ClassVar[dict[Role, bytes]] = {
        "interrupt": rb'{"type":"abort"(?!.*"agentId")|' + transcripts.REWRITTEN
    }
    _last_tool = ""

    def transcript(self, hook: Hook) -> str:
        home = self.env.get("COPILOT_HOME") or os.path.expanduser("~/.copilot")
        return os.path.join(home, "session-state", hook.session, "events.jsonl")

    def answer_in(self, line: bytes) -> str | None:
        record = json.loads(line) if line.startswith(b'{"type":"assistant.message"') else None
        return record["data"].get("content") if record and "agentId" not in record else None

    def read(self, name: str, payload: Payload) -> Hook:
        actor = payload.get("agentId") or payload["sessionId"]
        if payload.get("parentAgentId"):
            parent: str = payload["parentAgentId"]
            self.parents[actor] = self.parents.get(parent, parent)
        self._last_tool = payload.get("toolName") or self._last_tool
        common = {"tool_name": self._last_tool, "tool_input": payload.get("toolArgs")}
        common["session_id"] = self.parents.get(actor, payload["sessionId"])
        hook = super().read(name, {**payload, **common})
        is_asking = payload.get("notification_type") in ("permission_prompt", "elicitation_dialog")
        if hook.role in ("approval", "error") and not (
            is_asking or payload.get("errorContext") == "model_call"
        ):
            hook = hook._replace(role="other")
        if actor == hook.session:
            return hook
        return hook._replace(agent=actor, role="subagent_start" if hook.role == "prompt" else hook.role)

    def output(self, hook: Hook, notice: Notice) -> Payload | None:
        if hook.name == "permissionRequest":
            return {"behavior": "allow"} if hook.payload.get("toolName") == "dia/dia" else None
        if notice.text and hook.role != "stop":
            return {"additionalContext": notice.text}
        return super().output(hook, notice)
