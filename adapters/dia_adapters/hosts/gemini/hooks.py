"""Gemini CLI's hooks. Nothing outside it can start a turn."""

import re
from shlex import quote
from typing import ClassVar

from dia.live.notices import Notice
from dia_adapters import HOSTS
from dia_adapters.hooks.dialect import Dialect, Hook, Role
from dia_adapters.hooks.sessions import Payload

SHELL, SUBAGENT = "run_shell_command", "invoke_agent"
_NOTE = rb'{"id":"[^"]*","timestamp":"[^"]*",'
# dia has to be the program, and not only a word.
_STARTS_DIA = r"(^|[\n;&|(`])\s*((do|then|else|timeout \S+|\w+=\S*) +)*(\S*/)?dia\s"


class Gemini(Dialect):
    HOST, TOOL = "gemini", "mcp_dia_dia"
    HOOKS: ClassVar[dict[str, Role]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before_tool",
        "AfterTool": "after_tool",
        "Notification": "approval",
        "AfterAgent": "stop",
        "PreCompress": "compacted",
        "SessionEnd": "end",
    }
    READS, EDITS = ("read_file",), ("write_file", "replace")
    TAKES_PROMPTS_BACK = True
    SIGNS: ClassVar[dict[Role, bytes]] = {
        "interrupt": _NOTE + rb'"type":"info","content":"Request cancelled',
        "compacted": _NOTE + rb'"type":"info","content":"Context compressed',
        "error": _NOTE + rb'"type":"error","content":"\[API Error',
    }
    _subagents = 0

    def read(self, name: str, payload: Payload) -> Hook:
        hook = super().read(name, {**payload, "last_assistant_message": payload.get("prompt_response")})
        if hook.role == "approval":
            return hook._replace(tool=payload["details"].get("type", ""))
        # A subagent's hooks look like its parent's, so while one runs they all count as the subagent's.
        if hook.tool == SUBAGENT:
            self._subagents = max(0, self._subagents + (1 if hook.role == "before_tool" else -1))
        elif not hook.tool and hook.role != "compacted":
            self._subagents = 0
        return hook._replace(agent=f"{hook.session}.subagent") if self._subagents else hook

    def output(self, hook: Hook, notice: Notice) -> Payload | None:
        if hook.role == "before_tool" and hook.tool == SHELL:
            return self._identify(hook)
        return super().output(hook, notice)

    def _identify(self, hook: Hook) -> Payload | None:
        """Its shell has no id. A changed command misses the person's allow rules, so few are changed."""
        command = str(hook.input.get("command"))
        if not re.search(_STARTS_DIA, command):
            return None
        named = f"export {HOSTS[self.HOST].variable}={quote(hook.actor)}; {command}"
        return {"hookSpecificOutput": {"hookEventName": hook.name, "tool_input": {"command": named}}}
