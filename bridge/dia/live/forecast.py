"""Tells a sender what will happen to a message."""

from typing import Literal, TypedDict

from dia.core.sessions import activity, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.live import policy, waking

Mode = Literal["wake", "next-step", "next-prompt", "manual", "ended"]
Reason = policy.Outcome | Literal["human", "no-adapter", "error", "turn-end"]


class Delivery(TypedDict):
    mode: Mode
    reason: str
    hint: str


_OUTLOOKS: dict[Reason, tuple[Mode, str]] = {
    "human": ("manual", "The person reads it in `dia in --session human` or `dia board`."),
    "no-adapter": ("manual", "It has no adapter, and reads it when it runs `dia in`."),
    "disabled": ("manual", "Delivery is off (`dia collab enable`); it reads it when it runs `dia in`."),
    "ended": ("ended", "It has ended. The mail waits until it is resumed or adopted."),
    "approval": ("next-step", "It is waiting for the person's approval, and gets it after that."),
    "busy": ("next-step", "It is busy, and gets it at its next step."),
    "turn-end": ("next-step", "It is busy, and gets it when this turn ends, or else with its next prompt."),
    "paused": ("next-prompt", "The person stopped it. It gets it with their next prompt."),
    "no-wake": ("next-prompt", "It is not woken, and gets it with its next turn."),
    "unattended": ("next-prompt", "Its host cannot be woken now. It gets it with its next prompt."),
    "wake-budget": ("next-prompt", "Its wake budget is used up. It gets it with the person's next prompt."),
    "error": ("wake", "It is being woken, but its last turn failed, and it may need the person first."),
    "idle": ("wake", "It is idle, and is being woken."),
}


def _reason(store: Store, session_id: str, letter: policy.Waiting) -> Reason:
    if session_id == sessions.HUMAN:
        return "human"
    state = activity.get(store, session_id)
    if state is None:
        return "no-adapter"
    can_wake = presence.has_watcher(store, session_id, wakes=True)
    if not can_wake:
        if presence.given(store, session_id, state) == "ended":
            return "ended"
        # It may have come back while presence waited for it.
        can_wake = presence.has_watcher(store, session_id, wakes=True)
    outcome = policy.decide(state, [letter], store.now(), waking.setting(store, can_wake=can_wake))
    if outcome == "busy" and not state["has_steps"]:
        return "turn-end" if letter.wakes else "no-wake"
    is_failing = outcome == "idle" and state["needs"] == "error" and not letter.is_voice
    return "error" if is_failing else outcome


def delivery(store: Store, recipient: Session, *, wake: bool, voice: bool = False) -> Delivery:
    """Ask before sending: afterwards the wake may already have made the recipient busy."""
    letter = policy.Waiting(store.now(), wake, voice)
    reason = _reason(store, sessions.forwarded(store, recipient)["session_id"], letter)
    mode, hint = _OUTLOOKS[reason]
    return {"mode": mode, "reason": reason, "hint": hint}
