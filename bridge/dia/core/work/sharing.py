"""A change to a task that other machines have too. The hub has the last word on it."""

from typing import Any, TypedDict

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import SessionId
from dia.core.sessions import peers, sessions
from dia.core.store import layout, outbox
from dia.core.store.store import Store
from dia.core.work import ledger
from dia.core.work.journal import Event
from dia.core.work.ledger import Recorded
from dia.core.work.statuses import Move

# Longer than three servers take to choose a new leader.
PATIENCE_SECONDS = 9.0
SUBJECT = "task."


class Request(TypedDict):
    # The task after the change, for a hub that does not have it yet.
    task: Recorded
    # Both are None for a task that is only to be put on the hub.
    move: Move | None
    event: dict[str, Any] | None
    # Its owner when the change was decided.
    owner: SessionId | None
    # Its author waits for the verdict, and has not recorded the change.
    is_asked: bool


class Verdict(TypedDict):
    refusal: str | None
    # With a refusal, the task as it really is.
    task: Recorded | None


def is_shared(store: Store, task: Recorded) -> bool:
    own = peers.own(store)
    return own is not None and peers.is_shared(task["scope"], own["shared"], own["shares_all"])


def after(task: Recorded, when: str) -> str:
    """Each change is later than the one before, whatever the machines' clocks say."""
    return times.stamp(max(times.instant(when), times.instant(task["updated_at"]) + 0.0015))


def is_own(task: Recorded, move: Move, me: str) -> bool:
    """Whether this machine may decide alone. dia's word on a landing is a fact, and waits for nobody."""
    if move == "land" or me == sessions.SYSTEM:
        return True
    is_made_here = not sessions.machine_of(task["creator"] or "")
    if task["owner"]:
        return not sessions.machine_of(task["owner"]) or (move == "amend" and is_made_here)
    return is_made_here and move != "take"


def _request(move: Move, event: Event, before: Recorded | None, task: Recorded, *, is_asked: bool) -> Request:
    return Request(task=task, move=move, event=event, owner=before and before["owner"], is_asked=is_asked)


def queue(store: Store, move: Move, event: Event, before: Recorded | None, task: Recorded) -> None:
    """Call it before the event is in the ledger, with the ledger's lock held."""
    outbox.put(store, SUBJECT + task["id"], _request(move, event, before, task, is_asked=False))


def queue_adoption(store: Store, events: list[Event]) -> None:
    with ledger.JOURNAL.browsing(store) as known:
        for event in events:
            if is_shared(store, before := known[event["id"]]):
                event["ts"] = after(before, store.stamp())
                queue(store, "assign", event, before, ledger.apply(before, event) or before)


def _ask(store: Store, move: Move, event: Event, before: Recorded, task: Recorded) -> Verdict:
    request = _request(move, event, before, task, is_asked=True)
    with outbox.asking(store, SUBJECT + task["id"], request) as key:
        for _ in outbox.looks(PATIENCE_SECONDS):
            if verdict := store.load_derived(layout.ANSWERS, key, Verdict):
                return verdict
    problem = f"the hub did not answer, so it is not known whether {task['id']} has changed"
    raise DiaError("E_OFFLINE", problem, "Go on as if it has not. If it has, you get mail.")


def propose(store: Store, move: Move, event: Event, before: Recorded | None, task: Recorded) -> Verdict:
    """Hold the ledger's lock. Unless the verdict is a refusal, record the event."""
    if before:
        may_queue, is_connected = is_own(before, move, event["by"]), peers.state(store)["connected"]
        # Someone on another machine may be taking it just now.
        is_contested = before["owner"] is None and move not in ("amend", "land")
        if is_connected and (is_contested or not may_queue):
            return _ask(store, move, event, before, task)
        if not may_queue:
            problem = f"the hub decides on this change to {task['id']}, and this machine cannot reach it"
            raise DiaError("E_OFFLINE", problem, "Go on with your own tasks. `dia link status` says why.")
    queue(store, move, event, before, task)
    return Verdict(refusal=None, task=None)
