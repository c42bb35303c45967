"""Claude Code's hook events, as moments of the delivery policy.

The host reports each wake as a prompt, and waits for that prompt's hook. A marker lets the hook skip Python
then, and whichever runs next, the new watcher or a later hook, reports the wake.
"""

import os
from collections.abc import Callable

from dia.live import moments, notices
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia_adapters.hooks import cues, hooking
from dia_adapters.hooks.hooking import Hook, Waker

WAKE_EXIT = 2
WAKING = cues.folder("claude-waking")


def _arrival(hook: Hook) -> Arrival:
    pid = hook.env.get("CLAUDE_PID", "")
    return hook.arrival(int(pid) if pid.isdecimal() and len(pid) < 10 else None)


def _is_persons(hook: Hook) -> bool:
    return not (hook.payload["prompt"] or "").startswith("<task-notification>")


def _report_wake(hook: Hook) -> None:
    prompt = hook.payload["prompt"] or ""
    if not _is_persons(hook) and notices.CLOSING in prompt:
        moments.woken(hook.store, hook.session_id, notices.ids_in(prompt))


def _has_marker(hook: Hook) -> bool:
    return hook.store.stat(WAKING, hook.session_id) is not None


def watch(hook: Hook, log: Callable[[str], None], *, quiet: bool) -> int:
    from dia_adapters.hooks import hook_watcher

    store, session_id = hook.store, hook.session_id

    def wake(notice: Notice) -> int:
        store.touch(WAKING, session_id)
        os.write(2, notice.text.encode())
        return WAKE_EXIT

    if quiet:
        return hook_watcher.watch(hook, _arrival(hook), None, log)
    # Anywhere but in the terminal, the host would wait for a waking hook to end.
    if hook.env.get("CLAUDE_CODE_ENTRYPOINT") != "cli":
        return 0
    if hook.event == "UserPromptSubmit":
        _report_wake(hook)
        if _has_marker(hook):
            store.remove(WAKING, session_id)
            # A person's prompt that crossed the wake has missed its hook.
            if _is_persons(hook):
                moments.prompt(store, session_id, takes_text=False)
    return hook_watcher.watch(hook, _arrival(hook), Waker(wake, fixed=False, exits=True), log)


def handle(hook: Hook) -> None:
    store, session_id, payload = hook.store, hook.session_id, hook.payload
    if hook.event in ("Stop", "StopFailure") and _has_marker(hook):
        moments.woken(store, session_id)
    match hook.event:
        case "SessionStart":
            store.remove(WAKING, session_id)
            hooking.session_started(hook, _arrival(hook))
        case "UserPromptSubmit":
            _report_wake(hook)
            hooking.prompted(hook, _arrival(hook), by_person=_is_persons(hook))
        case "PostToolBatch":
            hooking.between_tools(hook)
        case "PostToolUse":
            paths = (hooking.tool_input(hook, key) for key in ("file_path", "notebook_path"))
            hooking.files_touched(hook, paths, edited=payload["tool_name"] != "Read")
        case "SubagentStart" | "SubagentStop" if payload["agent_id"]:
            is_running = hook.event == "SubagentStart"
            moments.hidden_subagent(store, session_id, payload["agent_id"], running=is_running)
        case "Stop":
            hooking.say(hook, moments.turn_ending(store, session_id))
        case "StopFailure":
            moments.idle(store, session_id)
        # After /clear it is the successor that ends this session, once it has adopted it.
        case "SessionEnd" if payload["reason"] != "clear":
            moments.end(store, session_id)
