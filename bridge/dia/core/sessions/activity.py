"""What a session's adapter last reported, and what the delivery policy remembers about it.

Only `dia.live.transitions` changes its fields.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, TypedDict

import orjson

from dia.core.base import times
from dia.core.base.shapes import conform
from dia.core.base.text import Name
from dia.core.sessions import sessions
from dia.core.store import layout, locks
from dia.core.store.store import Store

State = Literal["busy", "idle", "ended"]
Need = Literal["approval", "error"]


class Wake(TypedDict):
    """A wake that has not started a turn yet."""

    at: float
    tries: int
    # The mail in its text.
    ids: list[Name]
    # The host said that it could not use it.
    is_lost: bool


class Activity(TypedDict):
    state: State
    # When it last changed between those, and to the minute, when it last took a step.
    since: float
    step_at: float
    # What only the person can clear, since when, and the tool or the kind of error.
    needs: Need | None
    needs_since: float
    needs_detail: str | None
    # The person pressed Esc.
    paused: bool

    # How the model calls dia, for the primer. None means the shell.
    tool: str | None
    # The adapter reports each notice as delivered or lost, so no timer has to guess.
    has_receipts: bool
    # The host would hold a wake back after Esc.
    is_deaf_when_paused: bool
    # The host takes text between tool calls.
    has_steps: bool

    briefed: bool
    # When each message was handed to the host. Nobody else gives it meanwhile.
    offers: dict[str, float]
    # Counts the notices that the host took, so that what is left is signalled anew.
    notices_taken: int
    wake: Wake | None
    # When the budget was spent since the person's last prompt, and who was told that it ran out.
    spent: list[float]
    told_of_budget: list[str]
    # The owed replies to mention next, and those that were mentioned before.
    reminders: list[Name]
    reminded: list[str]
    warned: list[str]
    # Running subagents whose shell cannot be told from their parent's, by start time.
    subagents: dict[str, float]


class _Unchecked(TypedDict):
    pass


def fresh() -> Activity:
    return {
        "state": "idle",
        "since": 0,
        "step_at": 0,
        "needs": None,
        "needs_since": 0,
        "needs_detail": None,
        "paused": False,
        "tool": None,
        "has_receipts": False,
        "is_deaf_when_paused": False,
        "has_steps": True,
        "briefed": False,
        "offers": {},
        "notices_taken": 0,
        "wake": None,
        "spent": [],
        "told_of_budget": [],
        "reminders": [],
        "reminded": [],
        "warned": [],
        "subagents": {},
    }


def _filled(stored: Any) -> Activity | None:
    with suppress(ValueError):
        return conform(fresh() | stored, Activity) if stored else None
    return None


def _load(store: Store, session_id: str) -> Activity | None:
    return _filled(store.load_derived(layout.ACTIVITY, session_id, _Unchecked))


def get(store: Store, session_id: str) -> Activity | None:
    """None for a session that never had an adapter."""
    if sessions.machine_of(session_id):
        from dia.core.sessions import peers

        found = peers.remote(store, session_id)
        return _filled(found["activity"]) if found else None
    if activity := _load(store, session_id):
        return activity
    with store.noting_damage():
        if store.stat(layout.ACTIVITY, f"{session_id}.json"):
            # It is rewritten in place, and the first read may have crossed that.
            return _load(store, session_id) or fresh()
    return None


@contextmanager
def editing(store: Store, session_id: str) -> Iterator[Activity]:
    """Holds the session's delivery lock."""
    with locks.named(store, f"{session_id}.delivery"):
        stored = _load(store, session_id)
        before = orjson.dumps(stored)
        activity = stored or fresh()
        yield activity
        if (after := orjson.dumps(activity)) != before:
            store.overwrite(layout.ACTIVITY, f"{session_id}.json", after)


def has_hidden_subagent(store: Store, session_id: str) -> bool:
    state = get(store, session_id)
    return state is not None and any(store.now() - when < times.HOUR for when in state["subagents"].values())
