"""What a session's adapter last reported, and what the delivery policy remembers about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypedDict

import orjson

from dia.core.base import times
from dia.core.base.text import Name
from dia.core.store import layout, locks
from dia.core.store.store import Store


class Activity(TypedDict):
    state: Literal["busy", "idle", "ended"]
    # When it last changed between those, and when it last took a step.
    since: float
    step_at: float
    # What only the person can clear, since when, and the tool or the kind of error.
    needs: Literal["approval", "error"] | None
    needs_since: float
    needs_detail: str | None
    # The person pressed Esc.
    paused: bool
    # Until then a watcher is on its way, and counts as there.
    expected_until: float
    briefed: bool
    has_tool: bool
    # When each message was handed to the host. Nobody else gives it for a while.
    offers: dict[str, float]
    # Counts the times that the host fetched, so that what is left is signalled anew.
    givings: int
    # The wake that has not started a turn yet.
    wake_at: float | None
    wake_tries: int
    wake_ids: list[Name]
    # When the budget was spent since the person's last prompt, and who was told that it ran out.
    spent: list[float]
    told_of_budget: list[str]
    reminders: list[Name]
    reminded: list[str]
    warned: list[str]
    # Running subagents whose shell cannot be told from their parent's, by start time.
    subagents: dict[str, float]


def _fresh() -> Activity:
    return {
        "state": "idle",
        "since": 0,
        "step_at": 0,
        "needs": None,
        "needs_since": 0,
        "needs_detail": None,
        "paused": False,
        "expected_until": 0,
        "briefed": False,
        "has_tool": False,
        "offers": {},
        "givings": 0,
        "wake_at": None,
        "wake_tries": 0,
        "wake_ids": [],
        "spent": [],
        "told_of_budget": [],
        "reminders": [],
        "reminded": [],
        "warned": [],
        "subagents": {},
    }


def get(store: Store, session_id: str) -> Activity | None:
    """None for a session that never had an adapter."""
    if activity := store.load_derived(layout.ACTIVITY, session_id, Activity):
        return activity
    with store.noting_damage():
        if store.stat(layout.ACTIVITY, f"{session_id}.json"):
            # It is rewritten in place, and the first read may have crossed that.
            return store.load_derived(layout.ACTIVITY, session_id, Activity) or _fresh()
    return None


@contextmanager
def editing(store: Store, session_id: str) -> Iterator[Activity]:
    """Holds the session's delivery lock."""
    with locks.named(store, f"{session_id}.delivery"):
        stored = store.load_derived(layout.ACTIVITY, session_id, Activity)
        before = orjson.dumps(stored)
        activity = stored or _fresh()
        yield activity
        if (after := orjson.dumps(activity)) != before:
            store.overwrite(layout.ACTIVITY, f"{session_id}.json", after)


def has_hidden_subagent(store: Store, session_id: str) -> bool:
    state = get(store, session_id)
    return state is not None and any(store.now() - when < times.HOUR for when in state["subagents"].values())
