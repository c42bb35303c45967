"""A task, and how the ledger's events change it."""

from collections.abc import Mapping
from typing import TypedDict, cast

from dia.core.base.text import Name
from dia.core.base.times import Instant
from dia.core.base.vocabulary import Status
from dia.core.store import layout
from dia.core.work.journal import Event, Journal

FINISHED = ("done", "dropped", "accepted")


class Recorded(TypedDict):
    id: Name
    title: str
    role: str | None
    judge: str | None
    status: Status
    evidence: str | None
    owner: Name | None
    deps: list[Name]
    touches: list[str]
    scope: str | None
    closure_reason: str | None
    blocked_reason: str | None
    created_at: Instant
    updated_at: Instant


class Task(Recorded):
    blocked_by: list[str]


def _listed(event: Event, field: str) -> list[str]:
    values = event.get(field) or []
    if not isinstance(values, list):
        raise TypeError(f"{field} is not a list")
    return values


def _with_status(task: Event, event: Event) -> Event:
    status = event.get("status") or "todo"
    changed = task | {field: event[field] for field in ("judge", "evidence", "owner") if event.get(field)}
    closure = event.get("closure_reason") or ("dropped" if status == "dropped" else "done")
    return changed | {
        "status": status,
        "closure_reason": closure if status in FINISHED else None,
        "blocked_reason": (event.get("blocked_reason") or None) if status == "blocked" else None,
    }


def apply(recorded: Recorded | None, event: Event) -> Recorded | None:
    kind, task = event.get("event"), cast(Event, recorded)
    if kind == "add":
        task = {field: event.get(field) or None for field in Recorded.__annotations__}
        task |= {field: _listed(event, field) for field in ("deps", "touches")}
        task = _with_status(task | {"created_at": event["ts"]}, event)
    elif recorded is None:
        return None
    elif kind == "status":
        task = _with_status(task, event | {"status": event["status"]})
    elif kind == "assign":
        task = task | {"owner": event["owner"]}
    elif kind == "link":
        task = task | {f: list(dict.fromkeys(task[f] + _listed(event, f))) for f in ("deps", "touches")}
    elif kind == "unlink":
        gone = {field: set(_listed(event, field)) for field in ("deps", "touches")}
        task = task | {field: [x for x in task[field] if x not in gone[field]] for field in gone}
    else:
        return recorded
    return cast(Recorded, task | {"updated_at": event["ts"]})


def is_unfinished(task: Recorded) -> bool:
    return task["status"] not in FINISHED


JOURNAL = Journal(
    "tasks",
    layout.TASKS,
    "ledger.jsonl",
    Recorded,
    apply,
    lambda task, now: is_unfinished(task),
    lambda event: event.get("event") != "add",
    lambda task: task["deps"],
)


def _is_complete(task: Recorded | None) -> bool:
    """Only real completion unblocks."""
    return task is not None and (
        task["status"] == "accepted" or (task["status"], task["closure_reason"]) == ("done", "done")
    )


def derive(task: Recorded, known: Mapping[str, Recorded]) -> Task:
    waits = task["deps"] if is_unfinished(task) else []
    return {**task, "blocked_by": [dep for dep in waits if not _is_complete(known.get(dep))]}
