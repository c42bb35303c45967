"""Kimi Code's hooks. It takes text only at a prompt and at the end of a turn, and cannot be woken."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from dia.live.notices import Notice
from dia.serve.events import Event
from dia_adapters.hooks.desk import Answer
from dia_adapters.hooks.dialect import Dialect, Hook, Role
from dia_adapters.hooks.sessions import Payload


class Kimi(Dialect):
    HOST = "kimi"
    HOOKS: ClassVar[dict[str, Role]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "after_tool",
        "PermissionRequest": "approval",
        "PermissionResult": "other",
        "Stop": "stop",
        "Interrupt": "interrupt",
        "StopFailure": "error",
        "PostCompact": "compacted",
        "SubagentStart": "subagent_start",
        "SubagentStop": "subagent_stop",
        "SessionEnd": "end",
    }
    EDITS, PATH_FIELD = ("Write", "Edit"), "path"
    HAS_STEPS = HAS_ANSWER = False

    def transcript(self, hook: Hook) -> str:
        home = Path(self.env.get("KIMI_CODE_HOME") or Path.home() / ".kimi-code")
        folder = next(home.glob(f"sessions/*/{hook.session}"), None)
        return str(folder / "agents" / "main" / "wire.jsonl") if folder else ""

    def answer_in(self, line: bytes) -> str | None:
        event = json.loads(line).get("event", {}) if b'"content.part"' in line else {}
        return event["part"].get("text") if event.get("type") == "content.part" else None

    def read(self, name: str, payload: Payload) -> Hook:
        prompt = payload.get("prompt")
        if isinstance(prompt, list):
            prompt = "\n".join(part.get("text", "") for part in prompt)
        hook = super().read(name, {**payload, "prompt": prompt})
        return hook._replace(agent="") if payload.get("agent_id") == "main" else hook

    def events(self, hook: Hook) -> Iterator[Event]:
        for event in super().events(hook):
            if event.moment == "turn_ending" and hook.payload.get("stop_hook_active"):
                # It goes on only once.
                yield event._replace(moment="idle")
            else:
                yield event

    def answer(self, hook: Hook, notice: Notice) -> Answer:
        return Answer(notice.text, blocks=True) if hook.role == "stop" else super().answer(hook, notice)
