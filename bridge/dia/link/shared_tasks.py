"""A task as the hub holds it, and as each machine may take it in. No network."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict, cast

from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.base.text import LINE_LIMIT, MachineName, SessionId, check_length, shorten
from dia.core.work import history, ledger, task_changes, task_status
from dia.core.work.journal import Event
from dia.core.work.ledger import Recorded
from dia.link import keys, wire
from dia.link.view import View

# The last revision of each task that came from the hub, outside the store.
COPIES = ("tasks",)
LARGEST = 400 << 10
OFFERED = "shared it"
_PARTIES = ("creator", "owner", "finished_by")
_REVISION_BYTES = 8
_LIMITS = {"body": task_changes.BODY_LIMIT, "worktree": 1100, "scope": 1000, "source": 1000} | dict.fromkeys(
    ("evidence", "blocked_reason", "rejection", "rejected_evidence"), task_status.EVIDENCE_LIMIT
)


class _Signed(TypedDict):
    machine: MachineName
    key: str | None


class Shared(_Signed):
    task: Recorded
    # Each machine that has written to it, and the last request of its own that is in it.
    writers: dict[str, str]
    by: SessionId | None
    did: str


class Copy(NamedTuple):
    # 0 for a task that the hub does not have.
    revision: int = 0
    # None too for one that cannot be used.
    shared: Shared | None = None
    # Why it may be neither taken in nor overwritten.
    obstacle: str | None = None


def can_travel(task_id: str) -> bool:
    """A dot would be a part of the subject."""
    return re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,127}", task_id) is not None


def revision_of(view: View, task_id: str) -> int:
    return int.from_bytes(_stored(view, task_id)[:_REVISION_BYTES])


def _stored(view: View, task_id: str) -> bytes:
    return view.folder.read(COPIES, task_id, wire.LARGEST_PAYLOAD + _REVISION_BYTES) or b""


def signer_of(signed: bytes) -> str:
    """As it says itself."""
    with suppress(ValueError, wire.OtherProtocol):
        return wire.read(keys.unverified(signed), _Signed)["machine"]
    return ""


def keep(view: View, task_id: str, revision: int, signed: bytes) -> None:
    view.folder.write(COPIES, task_id, revision.to_bytes(_REVISION_BYTES) + signed)


def _check(task: Recorded, task_id: str) -> None:
    fields: Any = task
    for field in Recorded.__annotations__:
        if isinstance(fields[field], str):
            check_length(field, fields[field], _LIMITS.get(field, LINE_LIMIT))
    # These reach git.
    commits = filter(None, (task["commit"], task["landed"]))
    is_plain = all(re.fullmatch("[0-9a-f]{4,64}", commit) for commit in commits)
    folder = task["worktree"]
    is_placed = folder is None or (
        re.match("[a-z][a-z0-9-]*:/[^\0]*$", folder) and ".." not in folder.split("/")
    )
    if task["id"] != task_id or not (is_plain and is_placed and 0 <= task["rejections"] < 1 << 30):
        raise ValueError("it is no task that dia writes")


def _obstacle(view: View, writers: list[str]) -> str | None:
    for machine in writers:
        if distrust := view.distrust(machine):
            return f"{machine} has written to it, and {distrust}"
    return None


def load(view: View, task_id: str) -> Copy:
    stored = _stored(view, task_id)
    revision, signed = int.from_bytes(stored[:_REVISION_BYTES]), stored[_REVISION_BYTES:]
    if not signed:
        return Copy(revision)
    try:
        claimed = wire.read(keys.unverified(signed), _Signed)
        if (member := view.members.get(signer := claimed["machine"])) is None or len(signed) > LARGEST:
            raise ValueError("no member has signed it, or it is too large")
        if claimed["key"] not in (None, member["key"]):
            # An earlier machine of that name wrote it. Whoever has the task puts it back.
            return Copy(revision)
        shared = wire.read(keys.verify(member["key"], signed), Shared)
        _check(shared["task"], task_id)
    except wire.OtherProtocol as other:
        return Copy(revision, None, wire.upgrade_text("its last writer", other.protocol))
    except (ValueError, DiaError) as error:
        view.report(f"the hub's {task_id} was refused: {error}")
        return Copy(revision)
    writers = [machine for machine in (signer, *shared["writers"]) if machine in view.members]
    if (obstacle := _obstacle(view, writers)) is None:
        return Copy(revision, shared)
    # What a machine left behind that nobody here can trust any more is overwritten.
    is_lasting = any(view.distrust(each) and not view.members[each]["removed"] for each in writers)
    return Copy(revision, None, obstacle if is_lasting else None)


def _converted(task: Recorded, convert: Callable[[str], str]) -> Any:
    fields: Any = task
    kept = {field: fields[field] for field in Recorded.__annotations__}
    return kept | {party: kept[party] and convert(kept[party]) for party in _PARTIES} | {"folder": None}


def localized(view: View, shared: Shared, known: Recorded | None) -> Recorded:
    """A worktree is `MACHINE:PATH`. It is a path here only if this machine has said so itself."""
    task = _converted(shared["task"], lambda party: wire.localized(party, view.machine))
    if known and task["worktree"] == f"{view.machine}:{known['worktree']}":
        task["worktree"] = known["worktree"]
    return conform(task, Recorded)


def signed(view: View, task: Recorded, earlier: Shared | None, request: str, event: Event | None) -> bytes:
    def qualified(party: str) -> str:
        return wire.qualified(party, view.machine)

    sent = _converted(task, qualified)
    if (task["worktree"] or "").startswith("/"):
        sent["worktree"] = f"{view.machine}:{task['worktree']}"
    author = event and event.get("by")
    shared = Shared(
        machine=view.machine,
        key=view.members[view.machine]["key"],
        task=sent,
        writers=(earlier["writers"] if earlier else {}) | {view.machine: request},
        by=qualified(author) if isinstance(author, str) else sent["creator"],
        did=history.describe(event, qualified) if event else OFFERED,
    )
    return keys.sign(view.settings["secret"], shared)


def frozen(known: Recorded, obstacle: str) -> Recorded:
    """Nobody takes it, and nothing of the other machine's is in it. It is older than any real change."""
    status = known["status"] if not ledger.is_unfinished(known) else "blocked"
    changes = {"status": status, "blocked_reason": obstacle, "updated_at": known["created_at"]}
    return cast(Recorded, {**known, **changes})


def is_frozen(task: Recorded) -> bool:
    return task["blocked_reason"] is not None and task["updated_at"] == task["created_at"]


def mirror_event(view: View, task: Recorded, shared: Shared | None) -> Event:
    author = shared and shared["by"] and wire.localized(shared["by"], view.machine)
    did = shorten(shared["did"], 400) if shared else "waits for trust in another machine"
    return {"event": "mirror", "id": task["id"], "task": task, "by": author or "dia", "did": did}
