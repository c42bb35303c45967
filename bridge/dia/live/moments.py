"""The moments in a session's life that an adapter reports, and what dia says at each."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dia.core.base.text import LINE_LIMIT, shorten
from dia.core.mail import envelope, handling, mailbox
from dia.core.sessions import activity, presence, sessions
from dia.core.sessions.activity import Activity
from dia.core.store import layout
from dia.core.store.store import Store
from dia.live import notices, offers, waking
from dia.live.notices import Notice

WATCHER_START_SECONDS = 5.0


class Arrival(NamedTuple):
    session_id: str
    host: str
    cwd: str
    # The identity variables that the host itself was started with.
    inherited: Mapping[str, str] = {}
    host_pid: int | None = None
    has_tool: bool = False


def start(
    store: Store, arrival: Arrival, *, brief: bool = False, busy: bool = False, watcher_follows: bool = False
) -> None:
    """Registers a session. If it is not there already, it starts idle, and `brief` has it primed anew."""
    session_id = arrival.session_id
    with activity.editing(store, session_id) as state:
        is_back = presence.given(store, session_id, state) == "ended"
        if is_back:
            state["state"], state["subagents"] = "idle", {}
            state["briefed"] = state["briefed"] and not brief
            waking.turn_started(store, state)
        if busy:
            _begin_turn(store, state)
        if watcher_follows and not presence.is_watched(store, session_id):
            state["expected_until"] = store.now() + WATCHER_START_SECONDS
        state["has_tool"] = arrival.has_tool
    with sessions.editing(store, session_id, arrival.host, durable=False) as session:
        if session["display_name"] == f"{session['host']}:{session_id[-6:]}":
            session["display_name"] = f"{arrival.host}:{session_id[-6:]}"
        session.update(sessions.placed(store, session, arrival.cwd))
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


def _begin_turn(store: Store, state: Activity) -> None:
    if state["state"] != "ended":
        state["state"] = "busy"
    waking.turn_started(store, state)


def _look_again(store: Store, session_id: str) -> None:
    """The watcher may be another process."""
    store.poke(layout.inbox(session_id))


def prompt(store: Store, session_id: str, *, takes_text: bool = True) -> Notice:
    """A person's prompt. It ends a pause and refills the wake budget."""
    with activity.editing(store, session_id) as state:
        _begin_turn(store, state)
        state["paused"], state["spent"], state["told_of_budget"] = False, [], []
        notice = offers.give(store, session_id, state) if takes_text else Notice()
    _look_again(store, session_id)
    return notice


def busy(store: Store, session_id: str) -> None:
    with activity.editing(store, session_id) as state:
        _begin_turn(store, state)
    _look_again(store, session_id)


def woken(store: Store, session_id: str, message_ids: Sequence[str] | None = None) -> None:
    """For a host that reports a wake late: it starts a turn only while that wake is outstanding.

    With no ids, it is the wake that was sent last.
    """
    with activity.editing(store, session_id) as state:
        is_outstanding = state["wake_at"] is not None and message_ids in (None, state["wake_ids"])
        if is_outstanding:
            _begin_turn(store, state)
            message_ids = state["wake_ids"]
    delivered(store, session_id, message_ids or ())
    _look_again(store, session_id)


def step(store: Store, session_id: str) -> Notice:
    """Between tool calls."""
    with activity.editing(store, session_id) as state:
        notice = offers.give(store, session_id, state)
    # What did not fit, or was held back, needs a new signal.
    _look_again(store, session_id)
    return notice


def briefing(store: Store, session_id: str) -> Notice:
    """For a host that takes context when a session starts, resumes or was compacted.

    Unless a turn is running, new mail is left for the prompt or the wake that starts one.
    """
    with activity.editing(store, session_id) as state:
        state["briefed"], state["warned"] = False, []
        return offers.give(store, session_id, state, with_mail=state["state"] == "busy")


def expect_watcher(store: Store, session_id: str) -> None:
    """A watcher that exits in order to wake still counts as there."""
    with activity.editing(store, session_id) as state:
        state["expected_until"] = store.now() + WATCHER_START_SECONDS


def delivered(store: Store, session_id: str, message_ids: Sequence[str]) -> None:
    if not message_ids:
        return
    session = sessions.get_or_blank(store, session_id)
    handling.mark_delivered(store, session_id, message_ids, f"{session['host']}-plugin")
    with activity.editing(store, session_id) as state:
        if set(state["wake_ids"]) & set(message_ids):
            waking.turn_started(store, state)
            state["wake_ids"] = []
    sessions.note_reading(store, session)
    _look_again(store, session_id)


def _end_turn(store: Store, session_id: str, state: Activity) -> list[envelope.Message]:
    mail = mailbox.inbox(store, session_id)
    if state["state"] == "busy":
        state["state"] = "idle"
    # A question that was asked back is the sender's to move on.
    owed = [m["id"] for m in mail if envelope.is_owed(m) and m["delivered_at"] and m["state"] != "needs_info"]
    due = [
        message_id
        for message_id in owed
        if message_id in state["reminders"] or message_id not in state["reminded"]
    ]
    state["reminders"], state["reminded"] = due, owed
    return mail


def idle(store: Store, session_id: str) -> None:
    """The turn is over. The watcher wakes the session for what came meanwhile, and for reminders."""
    with activity.editing(store, session_id) as state:
        _end_turn(store, session_id, state)
    _look_again(store, session_id)


def turn_ending(store: Store, session_id: str, *, fixed: bool = False) -> Notice:
    """For a host that can extend a turn. With nothing to say, the session is idle."""
    notice = Notice()
    with activity.editing(store, session_id) as state:
        new = offers.offerable(store, session_id, state, _end_turn(store, session_id, state))
        may_go_on = state["state"] == "idle" and not state["paused"] and offers.is_enabled(store)
        if may_go_on and waking.charge(store, session_id, state, new):
            notice = offers.give(store, session_id, state) if not fixed else Notice(notices.FIXED_EXTENSION)
            state["state"], state["reminders"] = "busy", []
            if fixed:
                # The model may ignore the notice, and the same mail must not hold the turn again.
                handling.degrade(store, (message["id"] for message in new), "announced")
    _look_again(store, session_id)
    return notice


def interrupted(store: Store, session_id: str) -> None:
    """The person pressed Esc."""
    with activity.editing(store, session_id) as state:
        if state["state"] != "ended":
            state["state"], state["paused"] = "idle", True


def compacted(store: Store, session_id: str) -> None:
    """The model has forgotten the primer and what it owes."""
    with activity.editing(store, session_id) as state:
        state["briefed"], state["warned"] = False, []
    _look_again(store, session_id)


def hidden_subagent(store: Store, session_id: str, agent_id: str, *, running: bool) -> None:
    """A subagent whose shell has its parent's identity. While one runs, `dia in` marks nothing."""
    with activity.editing(store, session_id) as state:
        state["subagents"].pop(agent_id, None)
        if running:
            state["subagents"][agent_id] = store.now()


def end(store: Store, session_id: str) -> None:
    if sessions.get(store, session_id) is None:
        return
    with activity.editing(store, session_id) as state:
        state["state"], state["expected_until"] = "ended", 0
    _look_again(store, session_id)
    presence.retire(store, session_id)


def succeed(store: Store, arrival: Arrival) -> None:
    """The host's process goes on under a new id, and the person takes it for the same agent."""
    from dia.core.upkeep import adoption

    me = sessions.get_or_blank(store, arrival.session_id)
    for session, _ in presence.live_sessions(store):
        is_same_process = (session["host"], session["host_pid"]) == (arrival.host, arrival.host_pid or 0)
        if is_same_process and session["session_id"] != arrival.session_id:
            adoption.adopt(store, me, session["session_id"], force=True, renew=False)
            end(store, session["session_id"])
