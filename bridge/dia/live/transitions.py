"""Every change to a session's `Activity`. No I/O."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from dia.core.base import times
from dia.core.sessions.activity import Activity, Need, State
from dia.live import policy

REMEMBERED_WARNINGS = 500

Turn = Literal["start", "finish", "interrupt", "leave"]

# The state after each change. A pair that is not here changes nothing, since hosts repeat themselves.
_STATES: dict[tuple[State, Turn], State] = {
    ("idle", "start"): "busy",
    ("busy", "finish"): "idle",
    ("busy", "interrupt"): "idle",
    ("idle", "leave"): "ended",
    ("busy", "leave"): "ended",
}
# What each change shows to be over. An error stands until a turn starts.
_CLEARS: dict[Turn, tuple[Need, ...]] = {
    "start": ("error",),
    "finish": ("approval",),
    "interrupt": ("approval", "error"),
    "leave": ("approval", "error"),
}


class Traits(NamedTuple):
    """What an adapter says of itself. `Activity` explains each."""

    tool: str | None = None
    has_receipts: bool = False
    is_deaf_when_paused: bool = False
    has_steps: bool = True


def turn(state: Activity, change: Turn, now: float) -> None:
    if after := _STATES.get((state["state"], change)):
        state["state"], state["since"], state["step_at"] = after, now, now
        if state["needs"] in _CLEARS[change]:
            need(state, None, None, now)
    if change == "start":
        _settle_wake(state, now)
    elif change == "interrupt" and state["state"] != "ended":
        state["paused"] = True
    elif change == "finish":
        # A whole turn has passed them by.
        state["offers"] = {key: at for key, at in state["offers"].items() if now - at < policy.OFFER_SECONDS}


def arrive(
    state: Activity, traits: Traits, now: float, *, is_alone: bool, is_back: bool, brief: bool
) -> None:
    """`is_alone`: no other process has the session. `is_back`: nor had one a moment ago."""
    state["tool"], state["has_receipts"], state["is_deaf_when_paused"], state["has_steps"] = traits
    if is_alone:
        # What an earlier process held has gone with it.
        _lose_wake(state)
        state["wake"], state["offers"] = None, {}
    if is_back:
        state["state"], state["since"], state["subagents"] = "idle", now, {}
        state["briefed"] = state["briefed"] and not brief
        if brief:
            need(state, None, None, now)


def step(state: Activity, now: float) -> None:
    # Each write would make an open board look again.
    if abs(now - state["step_at"]) > times.MINUTE:
        state["step_at"] = now


def need(state: Activity, what: Need | None, detail: str | None, now: float) -> None:
    if what != state["needs"]:
        state["needs_since"] = now if what else 0
    state["needs"], state["needs_detail"] = what, what and detail


def hear_person(state: Activity) -> None:
    state["paused"], state["spent"], state["told_of_budget"] = False, [], []


def forget_context(state: Activity) -> None:
    state["briefed"], state["warned"] = False, []


def offer(state: Activity, message_ids: Sequence[str], now: float, *, is_whole: bool = True) -> None:
    """A whole notice also holds the briefing and the reminders."""
    standing = {key: at for key, at in state["offers"].items() if policy.is_with_host(state, at, now)}
    state["offers"] = standing | dict.fromkeys(message_ids, now)
    if is_whole:
        state["briefed"], state["reminders"] = True, []
    if message_ids:
        state["notices_taken"] += 1


def withdraw(state: Activity, message_ids: Iterable[str]) -> None:
    for message_id in message_ids:
        state["offers"].pop(message_id, None)


def lose(state: Activity, message_ids: Sequence[str]) -> None:
    """The host could not use a notice, which may have held the briefing."""
    withdraw(state, message_ids)
    state["briefed"] = False
    if state["wake"] and state["wake"]["ids"] == list(message_ids):
        state["wake"]["is_lost"] = True


def _lose_wake(state: Activity) -> None:
    if state["wake"] and state["wake"]["ids"]:
        state["briefed"] = False


def _settle_wake(state: Activity, now: float) -> None:
    if not policy.is_waking(state, now):
        _lose_wake(state)
    if state["wake"] and state["has_receipts"]:
        # A host that was stopped has only now come to it, and may end the turn before the receipt is here.
        state["offers"] |= {key: now for key in state["wake"]["ids"] if key in state["offers"]}
    state["wake"] = None


def begin_wake(state: Activity, now: float, *, is_free: bool) -> None:
    """Call `record_wake` once the notice is composed."""
    _lose_wake(state)
    if not (is_free or policy.is_retry(state)):
        spend(state, now)


def record_wake(state: Activity, message_ids: Sequence[str], now: float) -> None:
    tries = state["wake"]["tries"] if state["wake"] and policy.is_retry(state) else 0
    state["wake"] = {"at": now, "tries": tries + 1, "ids": list(message_ids), "is_lost": False}


def take_delivery(state: Activity, message_ids: Sequence[str]) -> None:
    withdraw(state, message_ids)
    if state["wake"] and set(state["wake"]["ids"]) & set(message_ids):
        state["wake"] = None


def spend(state: Activity, now: float) -> None:
    state["spent"], state["told_of_budget"] = [*policy.spent(state, now), now], []


def tell_of_budget(state: Activity, party: str) -> bool:
    """Whether that is news to this party."""
    is_news = party not in state["told_of_budget"]
    if is_news:
        state["told_of_budget"].append(party)
    return is_news


def owe(state: Activity, message_ids: list[str]) -> None:
    """At the end of a turn. Each owed reply is mentioned once."""
    due = [each for each in message_ids if each in state["reminders"] or each not in state["reminded"]]
    state["reminders"], state["reminded"] = due, message_ids


def drop_reminders(state: Activity) -> None:
    state["reminders"] = []


def warn(state: Activity, key: str) -> bool:
    """Whether this warning is the first of its kind."""
    is_first = key not in state["warned"]
    if is_first:
        state["warned"] = [*state["warned"], key][-REMEMBERED_WARNINGS:]
    return is_first


def track_subagent(state: Activity, agent_id: str, now: float, *, running: bool) -> None:
    state["subagents"].pop(agent_id, None)
    if running:
        state["subagents"][agent_id] = now
