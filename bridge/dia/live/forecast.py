"""Tells a sender what will happen to a message."""

from typing import Literal, TypedDict

from dia.core.sessions import activity, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import config
from dia.core.store.store import Store
from dia.live import offers, waking

Mode = Literal["wake", "next-step", "next-prompt", "manual", "ended"]


class Delivery(TypedDict):
    mode: Mode
    reason: str
    hint: str


_OUTLOOKS: dict[str, tuple[Mode, str]] = {
    "human": ("manual", "The person reads it in `dia in --session human` or `dia board`."),
    "no-adapter": ("manual", "It has no adapter, and reads it when it runs `dia in`."),
    "disabled": ("manual", "Delivery is off (`dia collab enable`); it reads it when it runs `dia in`."),
    "ended": ("ended", "It has ended. The mail waits until it is resumed or adopted."),
    "busy": ("next-step", "It is busy, and gets it at its next step."),
    "paused": ("next-prompt", "The person stopped it. It gets it with their next prompt."),
    "no-wake": ("next-prompt", "It is not woken, and gets it with its next turn."),
    "unattended": ("next-prompt", "Its host cannot be woken now. It gets it with its next prompt."),
    "wake-budget": ("next-prompt", "Its wake budget is used up. It gets it with the person's next prompt."),
    "idle": ("wake", "It is idle, and is being woken."),
}


def _reason(store: Store, session_id: str, wake: bool) -> str:
    if session_id == sessions.HUMAN:
        return "human"
    state = activity.get(store, session_id)
    if state is None:
        return "no-adapter"
    has_waker = presence.has_watcher(store, session_id, wakes=True)
    now = state["state"] if has_waker else presence.given(store, session_id, state)
    if now == "ended":
        return "ended"
    settings = config.load(store)
    if not settings["enabled"]:
        return "disabled"
    # Mail that follows a wake closely joins that turn.
    if now == "busy" or offers.is_fresh(store, state["wake_at"]):
        return "busy"
    if state["paused"]:
        return "paused"
    if not wake:
        return "no-wake"
    if not (has_waker or presence.is_expected(store, state)):
        return "unattended"
    return "idle" if waking.has_budget(store, state, settings) else "wake-budget"


def delivery(store: Store, recipient: Session, *, wake: bool) -> Delivery:
    """Ask before sending: afterwards the wake may already have made the recipient busy."""
    reason = _reason(store, sessions.forwarded(store, recipient)["session_id"], wake)
    mode, hint = _OUTLOOKS[reason]
    return {"mode": mode, "reason": reason, "hint": hint}
