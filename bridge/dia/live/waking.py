"""Carries out what the policy decides: a wake, a longer turn, or word that the budget has run out."""

from collections.abc import Sequence

from dia.core.base import times
from dia.core.mail import handling, intents, sending
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.activity import Activity
from dia.core.store import config
from dia.core.store.store import Store
from dia.live import notices, offers, policy, transitions
from dia.live.notices import Notice
from dia.live.policy import Setting, Waiting

OUT_OF_BUDGET = "wake-budget"


def setting(store: Store, *, can_wake: bool) -> Setting:
    settings = config.load(store)
    return Setting(settings["enabled"], settings["wake_budget"], can_wake)


def _wakes(message: Message) -> bool:
    return message["wake"] and message["degraded_reason"] is None


def _stop_waking_for(store: Store, session_id: str, state: Activity, mail: Sequence[Message]) -> None:
    """Mail that meets an empty budget never wakes later. That is what ends a ring of agents."""
    if not mail:
        return
    who = addresses.label(sessions.get_or_blank(store, session_id))
    body = "Its wake budget is used up. Mail waits in its inbox until a person prompts it."
    for party in dict.fromkeys((*(message["from"]["session_id"] for message in mail), sessions.HUMAN)):
        if not sessions.is_system(party) and transitions.tell_of_budget(state, party):
            key = f"budget:{mail[0]['id']}"
            sending.post(store, intents.telling(party, f"{who} is no longer being woken", body, key))
    handling.degrade(store, (message["id"] for message in mail), OUT_OF_BUDGET)


def _is_turn_due(
    store: Store, session_id: str, state: Activity, new: Sequence[Message], said: Sequence[Message]
) -> bool:
    """Whether there is cause and budget for one more turn. If so, it is paid for."""
    now = store.now()
    causes = [Waiting(times.instant(m["created_at"]), _wakes(m), m in said) for m in new]
    causes += [Waiting(0) for _ in offers.still_owed(store, session_id, state["reminders"])]
    outcome = policy.decide(state, causes, now, setting(store, can_wake=True))
    if outcome == "idle":
        transitions.begin_wake(state, now, is_free=bool(said))
    elif outcome in ("no-wake", "wake-budget"):
        transitions.drop_reminders(state)
        _stop_waking_for(store, session_id, state, list(filter(_wakes, new)))
    return outcome == "idle"


def _notice(
    store: Store,
    session_id: str,
    state: Activity,
    new: Sequence[Message],
    said: Sequence[Message],
    fixed: str,
) -> Notice:
    """What starts a turn. The person's words come alone, since a host gives all of it their authority."""
    if said:
        notice = notices.from_person(said)
        transitions.offer(state, notice.ids, store.now(), is_whole=False)
        return notice
    if fixed:
        return Notice(fixed)
    # Mail that wakes comes first, or a backlog could crowd it out of its own wake.
    notice = offers.notice(store, session_id, state, sorted(new, key=lambda message: not _wakes(message)))
    transitions.offer(state, notice.ids, store.now())
    return notice


def wake(
    store: Store, session_id: str, state: Activity, new: Sequence[Message], *, fixed: bool
) -> Notice | None:
    """What to wake the session with, if it is to be woken now. A `fixed` notice holds no peer's text."""
    said = offers.spoken(store, new)
    if not _is_turn_due(store, session_id, state, new, said):
        return None
    notice = _notice(store, session_id, state, new, said, notices.FIXED_WAKE if fixed else "")
    transitions.record_wake(state, notice.ids, store.now())
    return notice


def extend(store: Store, session_id: str, state: Activity, new: Sequence[Message], *, fixed: bool) -> Notice:
    """What keeps a turn going that was about to end. With nothing, the session stays idle."""
    said = offers.spoken(store, new)
    if not _is_turn_due(store, session_id, state, new, said):
        return Notice()
    notice = _notice(store, session_id, state, new, said, notices.FIXED_EXTENSION if fixed else "")
    transitions.turn(state, "start", store.now())
    if fixed and not said:
        # The model may ignore the sentence, and the same mail must not hold the turn again.
        transitions.drop_reminders(state)
        handling.degrade(store, (message["id"] for message in new), "announced")
    return notice
