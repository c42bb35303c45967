"""Codex's hook events, as moments of the delivery policy.

`codex queue` and Stop speak with the user's authority, so they carry only a fixed notice.
"""

import os
import re
from collections.abc import Callable

from dia.core.sessions import identity, presence, sessions
from dia.live import moments, notices
from dia.live.notices import Notice
from dia_adapters.hooks import hooking
from dia_adapters.hooks.hooking import Hook, Payload, Waker
from dia_adapters.hosts.codex import relay


def patched_paths(patch: object) -> list[str]:
    pattern = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
    return [path.strip() for path in re.findall(pattern, patch)] if isinstance(patch, str) else []


def _waker(hook: Hook, log: Callable[[str], None]) -> Waker | None:
    """None under `codex exec`, which would leave the notice queued until the session is resumed."""
    import subprocess
    import threading

    try:
        parent = subprocess.run(
            ["ps", "-ww", "-o", "args=", "-p", str(os.getppid())], capture_output=True
        ).stdout
    except OSError:
        parent = b""
    # Its own program is sure to match the service, and starts without Node.
    host = re.match(r"(/.*?/codex)(?: (.*))?$", os.fsdecode(parent).strip(), re.DOTALL)
    program, words = (host[1], (host[2] or "").split()) if host else ("codex", [])
    if "app-server" not in words and {"exec", "e"} & set(words[:8]):
        return None
    payload: Payload = hook.payload | {"hook_event_name": "UserPromptSubmit", "prompt": notices.FIXED_WAKE}
    waiting = relay.Relay(hook._replace(payload=payload), handle, log)

    def wake(notice: Notice) -> None:
        command = [program, "queue", "--thread", hook.payload["session_id"], "--message", notice.text]
        quiet = subprocess.DEVNULL
        threading.Thread(
            target=subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet).wait
        ).start()
        waiting.expect_hook()

    return Waker(wake, fixed=True, exits=False)


def watch(hook: Hook, log: Callable[[str], None], *, quiet: bool) -> int:
    from dia_adapters.hooks import hook_watcher

    if hook.payload["agent_id"]:
        return 0
    relay.tidy(hook)
    return hook_watcher.watch(hook, hook.arrival(), None if quiet else _waker(hook, log), log)


def _stop(hook: Hook) -> None:
    # A wake brings the mail along as hook context. An extended turn could only point to it.
    if presence.has_watcher(hook.store, hook.session_id, wakes=True):
        moments.idle(hook.store, hook.session_id)
    elif text := moments.turn_ending(hook.store, hook.session_id, fixed=True).text:
        hook.answer({"decision": "block", "reason": text})


def handle(hook: Hook) -> None:
    store, session_id, payload = hook.store, hook.session_id, hook.payload
    match hook.event:
        case "PreToolUse":
            hooking.files_touched(hook, patched_paths(hooking.tool_input(hook, "command")), edited=True)
        case "SubagentStart" if payload["agent_id"]:
            identity.record_subagent(store, sessions.safe_id(payload["agent_id"]), session_id)
        # A subagent's events carry its parent's id.
        case _ if payload["agent_id"]:
            pass
        case "SessionStart":
            hooking.session_started(hook, hook.arrival())
        case "UserPromptSubmit":
            hooking.prompted(hook, hook.arrival(), by_person=payload["prompt"] != notices.FIXED_WAKE)
        case "PostToolUse":
            hooking.between_tools(hook)
        case "Stop":
            _stop(hook)
        case "Interrupt":
            moments.interrupted(store, session_id)
        case "SessionEnd":
            moments.end(store, session_id)
            relay.tidy(hook)
