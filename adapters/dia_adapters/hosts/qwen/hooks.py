"""Qwen Code's hooks, and its inbox socket, through which it is woken."""

import json
import socket
import time
import uuid
from typing import ClassVar

import orjson

from dia.live.notices import Notice
from dia.serve.events import Event
from dia_adapters.hooks import transcripts
from dia_adapters.hooks.dialect import Dialect, Hook, Role
from dia_adapters.hooks.sessions import Payload

SOCKET, TOKEN = "QWEN_CODE_MESSAGING_SOCKET", "QWEN_CODE_MESSAGING_TOKEN"
_IDLE_SECONDS = 5
_WITHIN_A_TURN = ("before_tool", "after_tool", "approval", "stop", "error")


class Qwen(Dialect):
    HOST = "qwen"
    HOOKS: ClassVar[dict[str, Role]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "before_tool",
        "PostToolUse": "after_tool",
        "PostToolUseFailure": "after_tool",
        "PermissionRequest": "approval",
        "Stop": "stop",
        "StopFailure": "error",
        "Notification": "other",
        "PostCompact": "compacted",
        "SubagentStart": "subagent_start",
        "SubagentStop": "subagent_stop",
        "SessionEnd": "end",
    }
    READS, EDITS = ("read_file",), ("write_file", "edit")
    TAKES_PROMPTS_BACK = True
    VARIABLES = (SOCKET, TOKEN)
    _turn_began: str | None = None
    _idle_at, _expects_idle_until = "", 0.0
    # Since the last wake: whether a turn has run without a prompt, and the transcript.
    _has_stirred = False
    _since_wake: transcripts.Tail | None = None

    def can_wake(self) -> bool:
        return bool(self.given.get(SOCKET))

    def wake(self, session: str, text: str) -> bool:
        self._has_stirred, self._since_wake = False, transcripts.Tail(self.given["transcript_path"])
        header = {"msgV": 1, "msgId": str(uuid.uuid4()), "fromName": "dia", "toSessionId": session}
        lines = [
            {"msgV": 1, "type": "auth", "token": self.given[TOKEN]},
            {**header, "type": "user", "message": {"role": "user", "content": text}},
        ]
        try:
            with socket.socket(socket.AF_UNIX) as inbox:
                inbox.connect(self.given[SOCKET])
                inbox.sendall(b"".join(orjson.dumps(line) + b"\n" for line in lines))
                inbox.shutdown(socket.SHUT_WR)
                # It hangs up once it has read them, which a stopped host has not.
                inbox.recv(1)
        except OSError:
            return False
        return True

    def woken(self, session: str) -> list[Event]:
        """Its settings may hold or refuse a message. The transcript tells, but may lag behind the hooks."""
        if self._has_stirred:
            return [Event("busy", session)]
        for line in self._since_wake.new_lines() if self._since_wake else []:
            if b'name=\\"dia\\" origin=' in line:
                if (began := json.loads(line)["timestamp"]) < self._idle_at:
                    return [Event("busy", session), Event("interrupted", session)]
                self._turn_began = began
                return [Event("busy", session)]
        return []

    def read(self, name: str, payload: Payload) -> Hook:
        hook, now = super().read(name, payload), payload.get("timestamp", "")
        # It goes idle with no Stop only after Esc. The next turn may overtake the word that follows a Stop.
        is_unexplained = name == "Notification" and time.monotonic() > self._expects_idle_until
        if name == "Notification":
            self._expects_idle_until, self._idle_at = 0, now if is_unexplained else self._idle_at
        elif hook.role in ("stop", "error") and not hook.agent:
            self._expects_idle_until = time.monotonic() + _IDLE_SECONDS
        if payload.get("is_interrupt") or (is_unexplained and now > (self._turn_began or now)):
            hook = hook._replace(role="interrupt")
        if not hook.agent and hook.role in _WITHIN_A_TURN and not self._turn_began:
            self._has_stirred, self._turn_began = True, now
        if not hook.agent and hook.role in ("prompt", "stop", "error", "interrupt"):
            self._turn_began = now if hook.role == "prompt" else None
        return hook

    def output(self, hook: Hook, notice: Notice) -> Payload | None:
        if notice.text and hook.role == "stop":
            self._turn_began, self._expects_idle_until = hook.payload.get("timestamp"), 0
        return super().output(hook, notice)
