"""Adds an export's issues as tasks. An issue that was imported before is left as it is now."""

from typing import TypedDict

from dia.core.base.text import LINE_LIMIT, shorten
from dia.core.mail.intents import Letter
from dia.core.sessions.repo import Repo
from dia.core.work import announcing, ledger, ready, sleepers, task_changes
from dia.core.work.exports import Export, Issue
from dia.core.work.journal import Event
from dia.core.work.task_changes import Editor


class Imported(TypedDict):
    added: int
    existing: int
    ready: int
    links: int
    left_out: dict[str, int]
    # Each issue's task.
    ids: dict[str, str]
    woken: list[str]


def _bare(source: str) -> str:
    """gh names an issue's repository only if it was asked for `url`."""
    return f"gh:#{source.rpartition('#')[2]}" if source.startswith("gh:") else source


def _event(issue: Issue, export: Export) -> Event:
    for field, text, limit in (
        ("title", issue.title, LINE_LIMIT),
        ("body", issue.body, task_changes.BODY_LIMIT),
    ):
        export.left_out[f"ends of long {field} texts"] += len(text) > limit
    return {
        "event": "add",
        "title": shorten(issue.title, LINE_LIMIT),
        "body": shorten(issue.body, task_changes.BODY_LIMIT),
        "priority": issue.priority,
        "judge": issue.judge,
        "status": issue.status,
        "blocked_reason" if issue.status == "blocked" else "closure_reason": issue.reason,
        "source": issue.source,
        "created_at": issue.created_at,
    }


def add_all(editor: Editor, export: Export, where: Repo) -> Imported:
    store, (everything, _) = editor.store, ledger.JOURNAL.read(editor.store, history=True)
    belongs = ready.belonging(where)
    here = [task for task in everything.values() if belongs(task["scope"], task["folder"])]
    earlier = {task["source"]: task["id"] for task in here if task["source"]}
    by_number = {_bare(source): task_id for source, task_id in earlier.items()}

    def earlier_id(source: str) -> str | None:
        return (
            by_number.get(source)
            if source == _bare(source)
            else earlier.get(source) or earlier.get(_bare(source))
        )

    new = [issue for issue in export.issues if not earlier_id(issue.source)]
    ids = {issue.source: earlier_id(issue.source) or task_changes.new_id() for issue in export.issues}
    # In both trackers any closed issue unblocks, and here a dropped task never does.
    dropped = {issue.source for issue in export.issues if issue.status == "dropped"}
    events = []
    for issue in new:
        linked = [ids.get(dep) or earlier_id(dep) for dep in dict.fromkeys(issue.deps) if dep not in dropped]
        deps = [dep for dep in linked if dep and dep != ids[issue.source]]
        export.left_out["links to issues that are not in the file"] += linked.count(None)
        export.left_out["links to dropped issues"] += len(dropped.intersection(issue.deps))
        place = {"id": ids[issue.source], "deps": deps, **ready.origin(where)}
        events.append({"ts": store.stamp(), **_event(issue, export), **place, "by": editor.me})
    added = [task for event in events if (task := ledger.apply(None, event))]
    editor.known.update(everything | {task["id"]: task for task in added})
    wakes: list[Letter] = []
    if events:
        with sleepers.waking(store, editor.known, editor.me) as wakes:
            announcing.append(editor.log, events, wakes)
    derived = [ledger.derive(task, editor.known) for task in added]
    return {
        "added": len(new),
        "existing": len(export.issues) - len(new),
        "ready": sum(task["status"] == "todo" and not task["blocked_by"] for task in derived),
        "links": sum(len(task["deps"]) for task in added),
        "left_out": dict((+export.left_out).most_common()),
        "ids": ids,
        "woken": [letter["to"] for letter in wakes],
    }
