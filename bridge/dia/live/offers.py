"""Gives each message once. Mail that was handed to a host is held back from everyone else."""

from collections.abc import Iterable, Sequence
from functools import cache

from dia.core.mail import envelope, mailbox, voice
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.activity import Activity
from dia.core.store import config, layout, locks
from dia.core.store.store import Store
from dia.live import notices, policy, transitions
from dia.live.notices import Notice

ANY_MAIL = "any"


def is_enabled(store: Store) -> bool:
    return config.load(store)["enabled"]


def wait_lock(session_id: str, awaited: str) -> str:
    return f"{session_id}.{awaited}"


def end_waits(store: Store, session_id: str) -> None:
    """A wait that outlasts its turn runs in the background, where no model reads what it prints."""
    for name in store.names(layout.WAITS):
        if name.rpartition(".")[0] == session_id:
            store.remove(layout.WAITS, name)


def not_offered(store: Store, state: Activity, mail: Iterable[Message]) -> list[Message]:
    now, offers = store.now(), state["offers"]
    return [
        m for m in mail if envelope.is_new(m) and not policy.is_with_host(state, offers.get(m["id"]), now)
    ]


def offerable(store: Store, session_id: str, state: Activity, mail: Iterable[Message]) -> list[Message]:
    """New mail that is neither with the host already nor awaited by a running `dia wait`."""
    new = not_offered(store, state, mail)
    waits = set(store.names(layout.WAITS)) if new else set()

    def is_awaited(awaited: str) -> bool:
        name = wait_lock(session_id, awaited)
        return name in waits and locks.is_held(store, layout.WAITS, name)

    if is_awaited(ANY_MAIL):
        return []
    return [message for message in new if not any(map(is_awaited, envelope.answered_ids(message)))]


def still_owed(store: Store, session_id: str, message_ids: Sequence[str]) -> list[Message]:
    if not message_ids:
        return []
    return list(filter(envelope.is_owed, mailbox.inbox(store, session_id, message_ids)))


def spoken(store: Store, mail: Iterable[Message]) -> list[Message]:
    """Those that are the person's own words."""
    return [message for message in mail if voice.is_persons(store, message)]


def _clarified(store: Store, session_id: str, new: Sequence[Message]) -> list[str]:
    """The earlier open mail in the threads of these replies."""
    threads = {message["thread_id"] for message in new if message["reply_to"]}
    earlier = (
        set(store.keys(layout.inbox(session_id))) - {message["id"] for message in new} if threads else ()
    )
    return sorted(
        key for key in earlier if envelope.is_message_id(key) and envelope.split_id(key)[0] in threads
    )


def notice(store: Store, session_id: str, state: Activity, new: Sequence[Message]) -> Notice:
    """The new mail, with the reminders that are due and the briefing if that is still to come."""

    @cache
    def party(other: str) -> notices.Party:
        session = sessions.get_or_blank(store, other)
        return notices.Party(addresses.short(session), addresses.title(session))

    said = spoken(store, new)
    new = [message for message in new if message not in said]
    if state["briefed"]:
        due = list(dict.fromkeys([*state["reminders"], *_clarified(store, session_id, new)]))
        lines = notices.earlier_mail(still_owed(store, session_id, due), party)
        return notices.compose("", lines, said, new, party)
    from dia.live import briefing

    me = sessions.get_or_blank(store, session_id)
    primer = notices.primer(addresses.short(me), state["tool"])
    return notices.compose(primer, briefing.lines(store, me, new, party), said, new, party)


def give(store: Store, session_id: str, state: Activity, mail: Sequence[Message]) -> Notice:
    """For text that goes straight into a running turn. Hold the delivery lock."""
    is_all_said = state["briefed"] and not mail and not state["reminders"]
    if is_all_said or not is_enabled(store):
        return Notice()
    given = notice(store, session_id, state, offerable(store, session_id, state, mail))
    transitions.offer(state, given.ids, store.now())
    return given
