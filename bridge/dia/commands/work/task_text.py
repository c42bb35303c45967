"""What the task commands share: who acts, and how a task reads."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import one_line, shorten
from dia.core.sessions import sessions
from dia.core.work import ledger, task_changes
from dia.core.work.ledger import Task
from dia.core.work.task_changes import Changed, Editor, Told
from dia.live.framing import inline, quoted


def actor(call: Call) -> str:
    """A shell that is no agent's and names no session is the person's."""
    return call.my_id or (sessions.HUMAN if call.may("oversight") else call.me["session_id"])


def editing(call: Call, force: bool = False) -> AbstractContextManager[Editor]:
    return task_changes.editing(call.store, actor(call), force=force)


def headline(call: Call, task: Task) -> str:
    parts = [shorten(one_line(task["status"]), 40)]
    if task["owner"]:
        parts.append(f"owner {display.address(call, task['owner'])}")
    if task["blocked_by"]:
        parts.append(f"blocked by {', '.join(task['blocked_by'])}")
    if ledger.awaits_landing(task):
        parts.append("not landed")
    return f"{task['id']} {inline(task['title'], 300)}: {', '.join(parts)}"


def told_lines(call: Call, told: Sequence[Told]) -> list[str]:
    woken = {each["session_id"] for each in told if each["woken"]}
    everyone = dict.fromkeys(each["session_id"] for each in told)
    names = [display.told(call, each, wakes=each in woken) for each in everyone]
    return [f"Told {', '.join(names)}."] if names else []


def changed(call: Call, task: Changed, *more: str) -> Output[Changed]:
    return Output(task, lambda: "\n".join([headline(call, task), *more, *told_lines(call, task["told"])]))


def details(call: Call, task: Task) -> list[str]:
    now = call.store.now()
    creator = (
        f" by {display.address(call, sessions.heir_of(call.store, task['creator']))}"
        if task["creator"]
        else ""
    )
    facts = {
        "priority": str(task["priority"]),
        "role": task["role"],
        "judge": task["judge"],
        "depends on": ", ".join(task["deps"]),
        "touches": ", ".join(task["touches"]),
        "blocked": task["blocked_reason"],
        "closed as": task["closure_reason"],
        "worktree": task["worktree"],
        "branch": task["branch"],
        "commit": task["commit"],
        "landed as": task["landed"],
        "imported from": task["source"],
        "scope": task["scope"],
        "added": times.age(task["created_at"], now) + creator,
        "changed": times.age(task["updated_at"], now),
    }
    texts = {
        "rejected": task["rejection"] if ledger.is_unfinished(task) else None,
        "evidence": task["evidence"],
        "body": task["body"],
    }
    return [
        *(f"{key}: {one_line(fact)}" for key, fact in facts.items() if fact),
        *(f"{key}:\n{quoted(text)}" for key, text in texts.items() if text),
    ]
