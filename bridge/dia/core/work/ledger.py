"""A task, and how the ledger's events change it."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple, TypedDict, cast

from dia.core.base import times
from dia.core.base.text import Name, SessionId
from dia.core.base.times import Instant
from dia.core.store import layout
from dia.core.work.journal import Event, Journal

FINISHED = ("done", "dropped", "accepted")
IN_REVIEW = ("review", "awaiting_acceptance")
PRIORITIES = range(5)
DEFAULT_PRIORITY = 2
EDITABLE = ("title", "body", "judge", "priority", "role")


class Recorded(TypedDict):
    id: Name
    title: str
    body: str | None
    priority: Annotated[int, PRIORITIES.__contains__]
    role: str | None
    judge: str | None
    # A newer dia may have written a status that this one does not know.
    status: str
    evidence: str | None
    creator: SessionId | None
    owner: SessionId | None
    owned_at: Instant | None
    # Who last handed the work in.
    finished_by: SessionId | None
    deps: list[Name]
    touches: list[str]
    scope: str | None
    # Outside git there is no scope, and this names the folder in the same way.
    folder: str | None
    closure_reason: str | None
    blocked_reason: str | None
    rejections: int
    rejection: str | None
    rejected_evidence: str | None
    # The folder of a worktree that was made for this task.
    worktree: str | None
    branch: str | None
    commit: str | None
    # Whether the default branch lacks the work that was handed in, and the commit that brought it there.
    unlanded: bool
    landed: str | None
    # What it was imported from, such as `beads:bd-12`.
    source: str | None
    created_at: Instant
    status_at: Instant
    updated_at: Instant


class Task(Recorded):
    blocked_by: list[str]


_NO_WORK = {"evidence": None, "finished_by": None, "unlanded": False, "landed": None}


def _listed(event: Event, field: str) -> list[str]:
    values = event.get(field) or []
    if not isinstance(values, list):
        raise TypeError(f"{field} is not a list")
    return values


def _given(event: Event, *fields: str) -> Event:
    return {field: event[field] for field in fields if field in event}


def _with_owner(task: Event, owner: object, event: Event) -> Event:
    is_new = owner != task["owner"] and not event.get("adopted")
    return task | {"owner": owner, "owned_at": owner and (event["ts"] if is_new else task["owned_at"])}


def _with_status(task: Event, event: Event) -> Event:
    status = event.get("status") or "todo"
    changed = task | {field: event[field] for field in ("judge", "evidence") if event.get(field)}
    changed |= _given(event, "finished_by", "worktree", "branch", "commit", "unlanded", "landed")
    if event.get("owner"):
        changed = _with_owner(changed, event["owner"], event)
    if event.get("released"):
        changed = _with_owner(changed, None, event) | _NO_WORK | {"branch": None, "commit": None}
    if event.get("rejection"):
        changed |= _NO_WORK | {
            "rejection": event["rejection"],
            "rejections": task["rejections"] + (task["status"] != "rejected"),
            "rejected_evidence": task["evidence"] or task["rejected_evidence"],
        }
    closure = event.get("closure_reason") or ("dropped" if status == "dropped" else "done")
    has_reason = status in ("blocked", "escalated")
    return changed | {
        "status": status,
        "status_at": task["status_at"] if status == task["status"] else event["ts"],
        "closure_reason": closure if status in FINISHED else None,
        "blocked_reason": (event.get("blocked_reason") or None) if has_reason else None,
    }


def _added(event: Event) -> Event:
    task: Event = dict.fromkeys(Recorded.__annotations__)
    task |= {
        field: event.get(field) or None
        for field in ("id", "title", "body", "role", "scope", "folder", "source")
    }
    task |= {field: _listed(event, field) for field in ("deps", "touches")}
    task |= {"priority": event.get("priority", DEFAULT_PRIORITY), "creator": event.get("by") or None}
    task |= {"rejections": 0, "unlanded": False, "created_at": event.get("created_at") or event["ts"]}
    return _with_status(task, event)


def apply(recorded: Recorded | None, event: Event) -> Recorded | None:
    kind, task = event.get("event"), cast(Event, recorded)
    if kind == "mirror":
        # The whole task, as another machine left it.
        return cast(Recorded, event["task"] | {"id": event["id"]})
    if kind == "add":
        task = _added(event)
    elif recorded is None:
        return None
    elif kind == "status":
        task = _with_status(task, event | {"status": event["status"]})
    elif kind == "assign":
        task = _with_owner(task, event["owner"], event)
    elif kind == "edit":
        task = task | _given(event, *EDITABLE)
    elif kind == "worktree":
        task = task | _given(event, "worktree", "unlanded", "landed")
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


def is_done(task: Recorded) -> bool:
    """Finished by doing it, and not as a duplicate, say."""
    return task["status"] == "accepted" or (task["status"], task["closure_reason"]) == ("done", "done")


def awaits_landing(task: Recorded) -> bool:
    return is_done(task) and task["unlanded"]


def is_complete(task: Recorded | None) -> bool:
    """Whether it unblocks others. They need the code of a task that has a worktree of its own."""
    return task is not None and is_done(task) and not (task["worktree"] and task["unlanded"])


def outcome(task: Recorded) -> str | None:
    """How it ended. None while it is unfinished, or its worktree has still to land."""
    if is_unfinished(task) or (is_done(task) and not is_complete(task)):
        return None
    return "landed" if is_done(task) and task["worktree"] else task["status"]


def derive(task: Recorded, known: Mapping[str, Recorded]) -> Task:
    waits = task["deps"] if is_unfinished(task) else []
    return {**task, "blocked_by": [dep for dep in waits if not is_complete(known.get(dep))]}


class Brief(NamedTuple):
    """Enough of a task to choose among thousands. Ranks sort in the order of taking."""

    rank: str
    owner: str
    role: str
    scope: str
    folder: str
    worktree: str
    deps: str


# The whole brief of a finished task. The first two unblock others.
COMPLETE, COMPLETE_UNLANDED, UNLANDED, CLOSED = "done", "done, to land", "to land", "closed"
# The first letter of a brief's rank. Rejected work comes before new work.
REJECTED, TODO, UNDER_WAY = "a", "b", "x"
# That letter, the priority, and the time when it was added.
RANK_LENGTH = 1 + 1 + 15


def brief(task: Recorded) -> str:
    if awaits_landing(task):
        return COMPLETE_UNLANDED if is_complete(task) else UNLANDED
    if not is_unfinished(task):
        return COMPLETE if is_complete(task) else CLOSED
    stage = {"rejected": REJECTED, "todo": TODO}.get(task["status"], UNDER_WAY)
    rank = f"{stage}{task['priority']}{times.instant(task['created_at']):015.3f}"
    facts = (
        task["owner"],
        task["role"],
        task["scope"],
        task["folder"],
        task["worktree"],
        " ".join(task["deps"]),
    )
    return "\0".join([rank, *((fact or "").replace("\0", " ") for fact in facts)])


JOURNAL = Journal(
    "tasks",
    layout.TASKS,
    "ledger.jsonl",
    Recorded,
    apply,
    lambda task, now: is_unfinished(task) or awaits_landing(task),
    lambda event: event.get("event") not in ("add", "mirror"),
    lambda task: task["deps"],
    brief,
)
