"""When a session may be woken, or have its turn extended."""

from collections.abc import Sequence

from dia.core.base import times
from dia.core.mail import handling, intents, sending
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.activity import Activity
from dia.core.store import config
from dia.core.store.store import Store
from dia.live import notices, offers
from dia.live.notices import Notice

MOST_TRIES = 3
OUT_OF_BUDGET = "wake-budget"


def _spent(store: Store, state: Activity) -> list[float]:
    return [when for when in state["spent"] if abs(store.now() - when) < times.HOUR]


def has_budget(store: Store, state: Activity, settings: config.Config) -> bool:
    return len(_spent(store, state)) < settings["wake_budget"]


def has_given_up(state: Activity) -> bool:
    return state["wake_at"] is not None and state["wake_tries"] >= MOST_TRIES


def _wakes(message: Message) -> bool:
    return message["wake"] and message["degraded_reason"] is None


def _run_down(store: Store, session_id: str, state: Activity, mail: Sequence[Message]) -> None:
    """Mail that meets an empty budget never wakes later. That is what ends a ring of agents."""
    state["reminders"] = []
    if not mail:
        return
    who = addresses.label(sessions.get_or_blank(store, session_id))
    body = "Its wake budget is used up. Mail waits in its inbox until a person prompts it."
    for party in dict.fromkeys((*(message["from"]["session_id"] for message in mail), sessions.HUMAN)):
        if party not in (*state["told_of_budget"], sessions.SYSTEM):
            key = f"budget:{mail[0]['id']}"
            sending.post(store, intents.telling(party, f"{who} is no longer being woken", body, key))
            state["told_of_budget"].append(party)
    handling.degrade(store, (message["id"] for message in mail), OUT_OF_BUDGET)


def charge(store: Store, session_id: str, state: Activity, new: Sequence[Message]) -> bool:
    """Whether there is cause and budget for one more turn. If so, it is paid for."""
    waking = list(filter(_wakes, new))
    if not waking and not offers.still_owed(store, session_id, state["reminders"]):
        state["reminders"] = []
        return False
    if not has_budget(store, state, config.load(store)):
        _run_down(store, session_id, state, waking)
        return False
    state["spent"], state["told_of_budget"] = [*_spent(store, state), store.now()], []
    return True


def _note_lost_wake(store: Store, state: Activity) -> None:
    """It may have held the briefing."""
    if state["wake_ids"] and state["wake_at"] is not None and not offers.is_fresh(store, state["wake_at"]):
        state["briefed"] = False


def wake(
    store: Store, session_id: str, state: Activity, new: Sequence[Message], *, fixed: bool
) -> Notice | None:
    """What to wake the session with, if it is to be woken now. A `fixed` notice holds and marks no mail."""
    last = state["wake_at"]
    if state["state"] != "idle" or state["paused"] or offers.is_fresh(store, last):
        return None
    waking = list(filter(_wakes, new))
    if last is not None and waking and not has_given_up(state):
        state["wake_tries"] += 1
        _note_lost_wake(store, state)
    elif last is not None and not any(times.instant(message["created_at"]) > last for message in waking):
        return None
    elif charge(store, session_id, state, new):
        state["wake_tries"] = 1
        _note_lost_wake(store, state)
    else:
        return None
    state["wake_at"] = store.now()
    if fixed:
        state["wake_ids"] = []
        return Notice(notices.FIXED_WAKE)
    # Mail that wakes comes first, or a backlog could crowd it out of its own wake.
    notice = offers.notice(store, session_id, state, sorted(new, key=lambda message: not _wakes(message)))
    offers.handed_over(store, state, notice)
    state["wake_ids"] = list(notice.ids)
    return notice


def turn_started(store: Store, state: Activity) -> None:
    _note_lost_wake(store, state)
    state["wake_at"], state["wake_tries"] = None, 0
