"""Tells a sender what will happen to a message."""

from typing import Literal, TypedDict

from dia.core.sessions import activity, presence, sessions
from dia.core.sessions.activity import Activity
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.live import policy, waking

Mode = Literal["wake", "next-step", "next-prompt", "manual", "ended", "queued"]
Reason = policy.Outcome | Literal["human", "no-adapter", "error", "turn-end"]


class Delivery(TypedDict):
    mode: Mode
    reason: str
    hint: str


_OUTLOOKS: dict[Reason, tuple[Mode, str]] = {
    "human": ("manual", "The person is told. An answer comes as mail, so you need not wait."),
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
    return _decided(state, letter, waking.setting(store, can_wake=can_wake))


def _decided(state: Activity, letter: policy.Waiting, setting: policy.Setting) -> Reason:
    outcome = policy.decide(state, [letter], letter.created, setting)
    if outcome == "busy" and not state["has_steps"]:
        return "turn-end" if letter.wakes else "no-wake"
    is_failing = outcome == "idle" and state["needs"] == "error" and not letter.is_voice
    return "error" if is_failing else outcome


def _queued(reason: str, hint: str) -> Delivery:
    return {"mode": "queued", "reason": reason, "hint": hint}


def _abroad(store: Store, session_id: str, letter: policy.Waiting) -> Delivery:
    """For a session of another machine, from what that last said of it."""
    from dia.core.sessions import peers
    from dia.core.store import outbox

    machine = sessions.machine_of(session_id)
    if (peer := peers.get(store, machine)) is None:
        raise peers.not_linked(machine)
    link, remote = peers.state(store), peer["sessions"].get(session_id)
    if peer["obstacle"]:
        return _queued("held", f"It is queued: {peer['obstacle']}")
    if not outbox.is_served(store):
        return _queued("no-uplink", "It is queued, and leaves once dia runs outside a sandbox here.")
    if not link["connected"]:
        return _queued("offline", "It is queued until this machine reaches its hub. See `dia link status`.")
    if machine not in link["online"]:
        return _queued("away", f"{machine} is away. It is queued, and arrives when {machine} is back.")
    if remote is None:
        hint = (
            f"The person reads it on {machine}."
            if sessions.is_person(session_id)
            else f"It goes to {machine}."
        )
        return {
            "mode": "manual",
            "reason": "human" if sessions.is_person(session_id) else "unlisted",
            "hint": hint,
        }
    if remote["presence"] == "ended" or (state := activity.get(store, session_id)) is None:
        return _told("ended" if remote["presence"] == "ended" else "no-adapter")
    setting = policy.Setting(peer["enabled"], peer["wake_budget"], remote["can_wake"])
    told = _told(_decided(state, letter._replace(is_voice=letter.is_voice and peer["takes_voice"]), setting))
    if letter.is_voice and not peer["takes_voice"]:
        told["hint"] += f" On {machine} it counts as a peer's mail, and not as the user's words."
    return told


def delivery(store: Store, recipient: Session, *, wake: bool, voice: bool = False) -> Delivery:
    """Ask before sending: afterwards the wake may already have made the recipient busy."""
    letter = policy.Waiting(store.now(), wake, voice)
    session_id = sessions.forwarded(store, recipient)["session_id"]
    return (
        _abroad(store, session_id, letter) if "@" in session_id else _told(_reason(store, session_id, letter))
    )


def _told(reason: Reason) -> Delivery:
    mode, hint = _OUTLOOKS[reason]
    return {"mode": mode, "reason": reason, "hint": hint}
