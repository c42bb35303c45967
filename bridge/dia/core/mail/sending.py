"""Sends a message, once however often it is retried."""

from collections.abc import Sequence
from typing import NamedTuple

from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, check_length
from dia.core.mail import debts, depositing, envelope, retries, threads
from dia.core.mail.envelope import Draft, Message
from dia.core.mail.intents import Letter
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store

MOST_RECIPIENTS = 500


class Sent(NamedTuple):
    message: Message
    is_repeat: bool


def check(draft: Draft) -> None:
    check_filled("body", draft.body)
    check_filled("subject", draft.subject)
    check_length("subject", draft.subject)
    check_length("idempotency key", draft.key)
    for kind, value in draft.refs.items():
        check_length(f"{kind} ref", value)
    if len(draft.body.encode()) > envelope.BODY_LIMIT:
        raise envelope.body_too_large()


def check_count(recipients: int) -> None:
    if recipients > MOST_RECIPIENTS:
        message = f"that is {recipients} recipients; the limit is {MOST_RECIPIENTS}"
        raise DiaError("E_TOO_LARGE", message, "Send to fewer at a time.")


def _send_one(
    store: Store, sender: Session, recipient: Session, draft: Draft, memory: retries.Memory
) -> Sent:
    if first := memory.first(sender, recipient, draft):
        return Sent(first, True)
    with threads.locked(store, draft.thread_id) if draft.thread_id else threads.started(store) as thread:
        heir = sessions.forwarded(store, recipient)
        link = debts.link(thread, sender, heir, draft)
        memory.remember(
            sender, recipient, envelope.message_id(thread.id, thread.next_seq(heir["session_id"]))
        )
        return Sent(depositing.deposit(thread, sender, heir, draft, link), False)


def send(
    store: Store, sender: Session, letters: Sequence[tuple[Session, Draft]], wording: str | None = None
) -> list[Sent]:
    """`wording` stands for the fields as they were typed. An equal send within a minute is a retry."""
    check_count(len(letters))
    for recipient, draft in letters:
        check(draft)
        if draft.reply_to and len(letters) > 1:
            # A refusal must come before the first of them is sent.
            with threads.locked(store, draft.reply_to) as thread:
                debts.link(thread, sender, sessions.forwarded(store, recipient), draft)
    with retries.previous_send(store, sender, wording) as previous:
        if wording is not None and any(draft.key for _, draft in letters):
            # This is now the previous send, and none without a key equals it.
            previous.forget()
        return [
            _send_one(
                store, sender, recipient, draft, retries.ByKey(store, draft.key) if draft.key else previous
            )
            for recipient, draft in letters
        ]


def post(store: Store, letter: Letter) -> Message:
    draft = Draft(
        letter["subject"],
        letter["body"],
        letter["kind"],
        requires_reply=letter["kind"] == "handoff",
        wake=letter["wake"],
        refs=letter["refs"],
        key=letter["key"],
    )
    sender, recipient = (sessions.get_or_blank(store, party) for party in (letter["sender"], letter["to"]))
    return send(store, sender, [(recipient, draft)])[0].message
