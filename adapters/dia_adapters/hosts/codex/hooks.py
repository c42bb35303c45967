"""Codex's hooks as dia's events, and dia's notices as their output."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from functools import cached_property

from dia.live.notices import Notice
from dia.serve.events import Adapter, Event
from dia_adapters import HOSTS
from dia_adapters.hooks.sessions import Payload
from dia_adapters.hosts.codex import transcript

# Each hook, and the fields of its input that dia takes besides the session and its folder.
FIELDS = {
    "SessionStart": ("source",),
    "UserPromptSubmit": ("prompt", "transcript_path", "turn_id"),
    "PermissionRequest": ("tool_name",),
    "PostToolUse": ("tool_name", "tool_input"),
    "Stop": ("last_assistant_message",),
    "Interrupt": (),
    "SubagentStart": (),
}
# The tool is not in the first request, and the model calls it from JavaScript.
TOOL = "tools.mcp__dia__dia"
_COMMAND_LINE = r"(?s)((?:/.*?/)?codex\S*)(?: (.*))?"
_ONE_SHOT = r"(?:-\S+ (?:[^-\s]\S* (?:= \S+ )?)?)*(?:exec|e|review)(?: |$)"


def patched_paths(patch: object) -> list[str]:
    pattern = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
    return [path.strip() for path in re.findall(pattern, patch)] if isinstance(patch, str) else []


def parse_command_line(line: str) -> tuple[str, str]:
    """Codex's own program, and whether it runs as a `service`, a `terminal` or a `one-shot`."""
    found = re.fullmatch(_COMMAND_LINE, line.strip())
    program, arguments = (found[1], found[2] or "") if found else ("codex", "")
    if re.match(_ONE_SHOT, arguments):
        return program, "one-shot"
    return program, "service" if "app-server" in arguments.split() else "terminal"


class Codex:
    longest_wait = HOSTS["codex"].longest_wait

    def __init__(self, pid: int, env: Mapping[str, str]) -> None:
        self._pid, self._env, self._is_asking, self._turn = pid, env, False, None
        self._home = env.get("CODEX_HOME") or os.path.join(env.get("HOME", ""), ".codex")

    @cached_property
    def _process(self) -> tuple[str, str]:
        listed = subprocess.run(["ps", "-ww", "-o", "args=", "-p", str(self._pid)], capture_output=True)
        return parse_command_line(os.fsdecode(listed.stdout))

    def attach(self, session: str, cwd: str) -> Event:
        # `codex exec` would leave a wake in the queue until the session is resumed.
        adapter = Adapter("codex", self._pid, TOOL, self._process[1] != "one-shot", fixed=True, receipts=True)
        # The service has the variables of whichever terminal started it.
        if self._process[1] == "terminal":
            adapter = adapter._replace(tmux=self._env.get("TMUX"), pane=self._env.get("TMUX_PANE"))
        return Event("attach", session, cwd, adapter._replace(deaf_when_paused=True))

    def _lineage(self, thread: str, session: str) -> list[Event]:
        return [Event("subagent", thread, parent=session)] if thread != session else []

    def caller(self, meta: Payload) -> list[Event]:
        thread = meta["threadId"]
        return [*self._lineage(thread, meta.get("sessionId", thread)), Event("step", thread)]

    def is_hook(self, meta: Payload) -> bool:
        return "callId" not in meta and "x-codex-turn-metadata" not in meta

    def decode(self, payload: Payload, meta: Payload) -> Iterator[Event]:
        thread, cwd = meta["threadId"], payload["cwd"]
        yield from self._lineage(thread, payload["session_id"])
        # No hook says that a prompt was answered, but none comes before.
        if self._is_asking:
            yield Event("needs", thread)
        self._is_asking = payload["event"] == "PermissionRequest"
        match payload["event"]:
            case "SessionStart":
                yield (
                    Event("compacted", thread) if payload["source"] == "compact" else self.attach(thread, cwd)
                )
            case "UserPromptSubmit":
                yield Event("prompt", thread, cwd, text=payload["prompt"])
            case "PermissionRequest":
                yield Event("needs", thread, what="approval", detail=payload["tool_name"])
            case "PostToolUse":
                patch = (
                    payload["tool_input"].get("command") if payload["tool_name"] == "apply_patch" else None
                )
                yield Event("step", thread, cwd, paths=patched_paths(patch), edited=True)
            case "Stop":
                yield Event("turn_ending", thread, cwd, text=payload["last_assistant_message"])
            case "Interrupt":
                yield Event("interrupted", thread)

    def encode(self, payload: Payload, notice: Notice) -> Payload:
        if payload["event"] == "Stop":
            return {"decision": "block", "reason": notice.text}
        context = {"hookEventName": payload["event"], "additionalContext": notice.text}
        return {"hookSpecificOutput": context, **({"systemMessage": notice.summary} if notice.ids else {})}

    def follow(self, payload: Payload) -> Iterator[Event] | None:
        if payload["event"] != "UserPromptSubmit" or not payload["transcript_path"]:
            return None
        turn = self._turn = payload["turn_id"]
        events = transcript.follow(self._home, payload["transcript_path"], payload["session_id"], turn)
        # The failure of a turn is no news once the next has begun.
        return (event for event in events if self._turn == turn)

    def wake(self, session: str, text: str) -> bool:
        # Its own program is sure to match the service, and starts without Node.
        command, quiet = (
            [self._process[0], "queue", "--thread", session, f"--message={text}"],
            subprocess.DEVNULL,
        )
        try:
            return subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet).returncode == 0
        except OSError:
            return False
