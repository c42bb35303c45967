"""The moments in a session's life that an adapter reports, and what dia says at each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dia.core.base.text import LINE_LIMIT, one_line, shorten
from dia.core.mail import envelope, following, handling, mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import activity, presence, sessions
from dia.core.sessions.activity import Activity, Need
from dia.core.store import layout
from dia.core.store.store import Store
from dia.live import offers, transitions, waking
from dia.live.notices import Notice
from dia.live.transitions import Traits

DETAIL_LIMIT = 60


class Arrival(NamedTuple):
    session_id: str
    host: str
    cwd: str
    # The identity variables that the host itself was started with.
    inherited: Mapping[str, str] = {}
    host_pid: int | None = None
    traits: Traits = Traits()


def _look_again(store: Store, session_id: str) -> None:
    """The watcher may be another process."""
    store.poke(layout.inbox(session_id))


def start(
    store: Store, arrival: Arrival, *, brief: bool = False, busy: bool = False, takes_over: bool = False
) -> None:
    """Registers a session. If it is not there already, it starts idle, and `brief` has it primed anew.

    A process that `takes_over` from one that was killed or has left finds the session as that left it.
    """
    session_id, now = arrival.session_id, store.now()
    with activity.editing(store, session_id) as state:
        is_alone = takes_over or not presence.is_watched(store, session_id)
        is_back = state["state"] == "ended" or (is_alone and not takes_over)
        transitions.arrive(state, arrival.traits, now, is_alone=is_alone, is_back=is_back, brief=brief)
        if busy:
            transitions.turn(state, "start", now)
    with sessions.editing(store, session_id, arrival.host, durable=False) as session:
        if session["display_name"] == sessions.default_name(session_id, session["host"]):
            session["display_name"] = sessions.default_name(session_id, arrival.host)
        session.update(sessions.in_folder(store, session, arrival.cwd))
        session["host"], session["host_pid"] = arrival.host, arrival.host_pid
        session["inherited"] = {
            k: v for k, v in arrival.inherited.items() if sessions.safe_id(v) != session_id
        }
        session["ended_at"] = None
        if is_back:
            session["forward_to"] = None
        if is_back or not sessions.is_recent(store, session["last_seen"]):
            session["last_seen"] = store.stamp()


def retitle(store: Store, session_id: str, title: str) -> None:
    if title.strip() and sessions.get(store, session_id):
        with sessions.editing(store, session_id, durable=False) as session:
            if not session["named"]:
                session["display_name"] = shorten(title, LINE_LIMIT)


def _give(store: Store, session_id: str, state: Activity, inbox: mailbox.NewMail | None) -> Notice:
    return offers.give(store, session_id, state, (inbox or mailbox.NewMail(session_id)).read(store))


def prompt(store: Store, session_id: str, inbox: mailbox.NewMail | None = None) -> Notice:
    """A person's prompt. It ends a pause and refills the wake budget."""
    with activity.editing(store, session_id) as state:
        transitions.turn(state, "start", store.now())
        transitions.hear_person(state)
        return _give(store, session_id, state, inbox)


def busy(store: Store, session_id: str) -> None:
    with activity.editing(store, session_id) as state:
        was_idle = state["state"] == "idle"
        transitions.turn(state, "start", store.now())
    if was_idle:
        _look_again(store, session_id)


def own_prompt(store: Store, session_id: str, inbox: mailbox.NewMail | None = None) -> Notice:
    """The host reported dia's own wake as a prompt. That refills no budget."""
    with activity.editing(store, session_id) as state:
        transitions.turn(state, "start", store.now())
        return _give(store, session_id, state, inbox)


def woken(store: Store, session_id: str) -> None:
    """The wake that was sent last has started a turn."""
    wake = (activity.get(store, session_id) or activity.fresh())["wake"]
    busy(store, session_id)
    delivered(store, session_id, wake["ids"] if wake else ())


def step(store: Store, session_id: str, inbox: mailbox.NewMail | None = None) -> Notice:
    """Between tool calls."""
    with activity.editing(store, session_id) as state:
        transitions.step(state, store.now())
        return _give(store, session_id, state, inbox)


def at_work(store: Store, session_id: str) -> None:
    """A step, in a host that can add nothing to a running turn."""
    with activity.editing(store, session_id) as state:
        transitions.step(state, store.now())


def delivered(store: Store, session_id: str, message_ids: Sequence[str]) -> None:
    if not message_ids:
        return
    session = sessions.get_or_blank(store, session_id)
    is_voice = bool(
        offers.spoken(store, mailbox.inbox(store, session_id, filter(envelope.is_message_id, message_ids)))
    )
    handling.mark_delivered(store, session_id, message_ids, f"{session['host']}-plugin")
    with activity.editing(store, session_id) as state:
        transitions.take_delivery(state, message_ids)
        if is_voice:
            transitions.hear_person(state)
    sessions.note_reading(store, session)
    # What did not fit needs a new signal.
    _look_again(store, session_id)


def lost(store: Store, session_id: str, message_ids: Sequence[str]) -> None:
    """A notice came too late to use, or a wake started no turn."""
    with activity.editing(store, session_id) as state:
        transitions.lose(state, message_ids)
    _look_again(store, session_id)


def needs(store: Store, session_id: str, what: Need | None, detail: str | None = None) -> None:
    with activity.editing(store, session_id) as state:
        is_news = what != state["needs"]
        transitions.need(state, what, detail and shorten(one_line(detail), DETAIL_LIMIT), store.now())
    if is_news:
        _look_again(store, session_id)
        if what:
            following.session_stopped(store, session_id, what)


def _finish_turn(store: Store, session_id: str, state: Activity) -> list[Message]:
    mail = mailbox.inbox(store, session_id)
    if state["state"] == "busy":
        offers.end_waits(store, session_id)
    transitions.turn(state, "finish", store.now())
    # A question that was asked back is its sender's to move on, until that has been answered.
    still_open = set(store.names(layout.sent(session_id))) if mail else set()
    shown = (m for m in mail if m["delivered_at"] and m["reply_id"] not in still_open)
    transitions.owe(state, [message["id"] for message in filter(envelope.is_owed, shown)])
    return mail


def _went_idle(store: Store, session_id: str) -> None:
    _look_again(store, session_id)
    following.session_stopped(store, session_id, "idle")


def idle(store: Store, session_id: str) -> None:
    """The turn is over. The watcher wakes the session for what came meanwhile, and for reminders."""
    with activity.editing(store, session_id) as state:
        _finish_turn(store, session_id, state)
    _went_idle(store, session_id)


def turn_ending(store: Store, session_id: str, *, fixed: bool = False) -> Notice:
    """For a host that can extend a turn. With nothing to say, the session is idle."""
    with activity.editing(store, session_id) as state:
        new = offers.offerable(store, session_id, state, _finish_turn(store, session_id, state))
        notice = (
            waking.extend(store, session_id, state, new, fixed=fixed)
            if new or state["reminders"]
            else Notice()
        )
    if not notice.text:
        _went_idle(store, session_id)
    return notice


def interrupted(store: Store, session_id: str) -> None:
    """The person pressed Esc."""
    with activity.editing(store, session_id) as state:
        offers.end_waits(store, session_id)
        transitions.turn(state, "interrupt", store.now())
    _went_idle(store, session_id)


def compacted(store: Store, session_id: str) -> None:
    """The model has forgotten the primer and what it owes."""
    with activity.editing(store, session_id) as state:
        transitions.forget_context(state)
    _look_again(store, session_id)


def is_first_warning(store: Store, session_id: str, key: str) -> bool:
    """True once for each key, and again after the model has forgotten its context."""
    with activity.editing(store, session_id) as state:
        return transitions.warn(state, key)


def hidden_subagent(store: Store, session_id: str, agent_id: str, *, running: bool) -> None:
    """A subagent whose shell has its parent's identity. While one runs, `dia in` marks nothing there."""
    with activity.editing(store, session_id) as state:
        transitions.track_subagent(state, agent_id, store.now(), running=running)


def end(store: Store, session_id: str) -> None:
    if sessions.get(store, session_id) is None:
        return
    with activity.editing(store, session_id) as state:
        transitions.turn(state, "leave", store.now())
    _look_again(store, session_id)
    presence.retire(store, session_id)
    following.session_stopped(store, session_id, "ended")
    from dia.core.work import sleepers

    sleepers.pass_on(store, session_id)


def replace(store: Store, former_id: str, session_id: str) -> None:
    """The conversation was cleared and has a new id, and the person takes it for the same agent."""
    from dia.core.upkeep import adoption

    if sessions.get(store, former_id):
        adoption.adopt(store, sessions.get_or_blank(store, session_id), former_id, force=True, renew=False)
