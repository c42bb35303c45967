"""What becomes of mail for a session. No I/O: the watcher acts on it, and the sender's forecast quotes it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from dia.core.base import times
from dia.core.sessions.activity import Activity

# How long an adapter that gives no receipts has to use a notice.
OFFER_SECONDS = 10.0
MOST_TRIES = 3

Outcome = Literal[
    "ended",
    "disabled",
    # The person has to answer a prompt before anything moves.
    "approval",
    # A turn is running or starting, and the mail joins it.
    "busy",
    "paused",
    # Nothing that is waiting may wake it.
    "no-wake",
    # Its host cannot be woken, or ignored each try.
    "unattended",
    "wake-budget",
    # It is to be woken now.
    "idle",
]


class Waiting(NamedTuple):
    """A cause for a turn: a new message, or a reminder."""

    created: float
    wakes: bool = True
    # The person's own words, which neither Esc nor the budget holds back.
    is_voice: bool = False


class Setting(NamedTuple):
    """What the policy needs to know besides the session's own state."""

    enabled: bool
    wake_budget: int
    can_wake: bool


def is_with_host(state: Activity, handed_at: float | None, now: float) -> bool:
    """Whether a notice may still enter a turn. A host that is stopped, as by a laptop's lid, takes long."""
    return handed_at is not None and (state["has_receipts"] or 0 <= now - handed_at < OFFER_SECONDS)


def is_waking(state: Activity, now: float) -> bool:
    wake = state["wake"]
    return wake is not None and not wake["is_lost"] and is_with_host(state, wake["at"], now)


def spent(state: Activity, now: float) -> list[float]:
    return [when for when in state["spent"] if abs(now - when) < times.HOUR]


def has_budget(state: Activity, now: float, wake_budget: int) -> bool:
    return len(spent(state, now)) < wake_budget


def is_retry(state: Activity) -> bool:
    """Whether the next wake repeats one that started no turn, and so is paid for already."""
    return state["wake"] is not None and state["wake"]["tries"] < MOST_TRIES


def decide(state: Activity, mail: Sequence[Waiting], now: float, setting: Setting) -> Outcome:
    has_voice = any(each.is_voice for each in mail)
    if state["state"] == "ended":
        return "ended"
    if not setting.enabled:
        return "disabled"
    if state["needs"] == "approval":
        return "approval"
    if state["state"] == "busy" or is_waking(state, now):
        return "busy"
    if state["paused"] and (state["is_deaf_when_paused"] or not has_voice):
        return "paused"
    if not (causes := [each for each in mail if each.wakes]):
        return "no-wake"
    if not setting.can_wake:
        return "unattended"
    if is_retry(state):
        return "idle"
    if (given_up := state["wake"]) and all(each.created <= given_up["at"] for each in causes):
        return "unattended"
    return "idle" if has_voice or has_budget(state, now, setting.wake_budget) else "wake-budget"
