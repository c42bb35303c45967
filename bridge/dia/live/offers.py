"""Gives each message once. Mail that was handed to a host is held back from everyone else for a while."""

from collections.abc import Iterable, Sequence
from functools import cache

from dia.core.mail import envelope, mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.activity import Activity
from dia.core.store import config, layout, locks
from dia.core.store.store import Store
from dia.live import notices
from dia.live.notices import Notice

OFFER_SECONDS = 10.0
ANY_MAIL = "any"


def is_enabled(store: Store) -> bool:
    return config.load(store)["enabled"]


def is_fresh(store: Store, when: float | None) -> bool:
    return when is not None and 0 <= store.now() - when < OFFER_SECONDS


def wait_lock(session_id: str, awaited: str) -> str:
    return f"{session_id}.{awaited}"


def not_offered(store: Store, state: Activity, mail: Iterable[Message]) -> list[Message]:
    return [m for m in mail if envelope.is_new(m) and not is_fresh(store, state["offers"].get(m["id"]))]


def offerable(store: Store, session_id: str, state: Activity, mail: Iterable[Message]) -> list[Message]:
    """New mail that is neither with the host already nor awaited by a running `dia wait`."""
    new = not_offered(store, state, mail)
    waits = set(store.names(layout.WAITS)) if new else set()

    def is_awaited(awaited: str | None) -> bool:
        name = wait_lock(session_id, awaited or "")
        return name in waits and locks.is_held(store, layout.WAITS, name)

    return [] if is_awaited(ANY_MAIL) else [message for message in new if not is_awaited(message["reply_to"])]


def handed_over(store: Store, state: Activity, given: Notice) -> None:
    fresh = {message_id: when for message_id, when in state["offers"].items() if is_fresh(store, when)}
    state["offers"] = fresh | dict.fromkeys(given.ids, store.now())
    state["briefed"], state["reminders"] = True, []
    state["givings"] += 1


def still_owed(store: Store, session_id: str, message_ids: Sequence[str]) -> list[Message]:
    return (
        list(filter(envelope.is_owed, mailbox.inbox(store, session_id, message_ids))) if message_ids else []
    )


def notice(store: Store, session_id: str, state: Activity, new: Sequence[Message]) -> Notice:
    """The new mail, with the reminders that are due and the briefing if that is still to come."""

    @cache
    def address_of(other: str) -> str:
        return addresses.short(sessions.get_or_blank(store, other))

    if state["briefed"]:
        lines = notices.earlier_mail(still_owed(store, session_id, state["reminders"]), address_of)
        return notices.compose("", lines, new, address_of)
    from dia.core.work import claims

    me = sessions.get_or_blank(store, session_id)
    shown = [message for message in mailbox.inbox(store, session_id) if not envelope.is_new(message)]
    owed = list(filter(envelope.is_owed, shown))
    unread = [
        message for message in shown if message["state"] in envelope.UNREAD and not message["requires_reply"]
    ]
    held = claims.of_others(store, session_id, me["project"])
    lines = notices.earlier_mail(owed + unread, address_of)
    lines += notices.others_claims([(address_of(claim["holder"]), claim["path"]) for claim in held])
    return notices.compose(notices.primer(addresses.short(me), state["has_tool"]), lines, new, address_of)


def give(store: Store, session_id: str, state: Activity, *, with_mail: bool = True) -> Notice:
    """For text that goes straight into a running turn. Hold the delivery lock."""
    if not is_enabled(store):
        return Notice()
    new = offerable(store, session_id, state, mailbox.inbox(store, session_id)) if with_mail else []
    given = notice(store, session_id, state, new)
    handed_over(store, state, given)
    return given
