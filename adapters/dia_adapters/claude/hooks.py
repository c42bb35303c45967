"""Claude Code's hook events, as moments of the delivery policy."""

import os

from dia.live import moments
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia_adapters import hooking
from dia_adapters.hooking import Hook, Waker

# The host reports each wake as a prompt that begins like this.
WAKE_PROMPT = "<task-notification>"
WAKE_EXIT = 2
WATCHER_BLOCKS = True


def arrival(hook: Hook) -> Arrival:
    pid = hook.env.get("CLAUDE_PID", "")
    return hook.arrival(int(pid) if pid.isdecimal() and len(pid) < 10 else None)


def _wake(notice: Notice) -> int:
    os.write(2, notice.text.encode())
    return WAKE_EXIT


def waker(hook: Hook) -> Waker | None:
    return Waker(_wake, fixed=False, exits=True) if hook.env.get("CLAUDE_CODE_ENTRYPOINT") == "cli" else None


def handle(hook: Hook) -> None:
    store, session_id, payload = hook.store, hook.session_id, hook.payload
    match hook.event:
        case "SessionStart":
            hooking.session_started(hook, arrival(hook))
        case "UserPromptSubmit":
            hooking.prompted(
                hook, arrival(hook), by_person=not (payload["prompt"] or "").startswith(WAKE_PROMPT)
            )
        case "PostToolBatch":
            hooking.between_tools(hook)
        case "PostToolUse":
            paths = (hooking.tool_input(hook, key) for key in ("file_path", "notebook_path"))
            hooking.files_touched(hook, paths, edited=payload["tool_name"] != "Read")
        case "SubagentStart" | "SubagentStop" if payload["agent_id"]:
            moments.hidden_subagent(
                store, session_id, payload["agent_id"], running=hook.event == "SubagentStart"
            )
        case "Stop":
            hooking.say(hook, moments.turn_ending(store, session_id))
        case "StopFailure":
            moments.idle(store, session_id)
        # After /clear it is the successor that ends this session, once it has adopted it.
        case "SessionEnd" if payload["reason"] != "clear":
            moments.end(store, session_id)
