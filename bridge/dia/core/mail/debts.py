"""Which owed replies a message pays, and when an exchange is only chatter."""

from collections.abc import Sequence
from typing import NamedTuple

from dia.core.base.errors import DiaError
from dia.core.mail import envelope, mailbox
from dia.core.mail.envelope import Draft, Message
from dia.core.mail.threads import Answer, Thread
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import config, layout
from dia.core.store.store import Store


class Link(NamedTuple):
    """How a new message stands to the earlier ones of its thread."""

    answers: Sequence[tuple[Message, Answer]] = ()
    hops: int = 0
    unowed_run: int = 0


UNLINKED = Link()


def asker_of(store: Store, message: Message) -> Session:
    """Whoever gets the answer to an open message: its sender, or the sender's heir."""
    sender = message["from"]["session_id"]
    if known := sessions.get(store, sender):
        return sessions.forwarded(store, known)
    # dia 0.1 removed an adopted session's record too early. Its heir still has the message's marker.
    heirs = (
        each for each in mailbox.owners(store, layout.SENT) if store.stat(layout.sent(each), message["id"])
    )
    return sessions.forwarded(store, sessions.get_or_blank(store, next(heirs, sender)))


def owed_to(store: Store, debtor: str, asker: str, *, most_read: int | None = None) -> list[Message]:
    """The messages from `asker` that `debtor` has been shown, and has still to answer."""
    between = set(store.keys(layout.inbox(debtor)))
    with store.noting_damage():
        between &= set(store.names(layout.sent(asker)) if between else ())
        mail = mailbox.inbox(store, debtor, sorted(between)[:most_read]) if between else []
        return [message for message in mail if envelope.is_owed(message) and not envelope.is_new(message)]
    return []


def _is_before(one: Message, other: Message) -> bool:
    return envelope.place(one["seq"]) < envelope.place(other["seq"])


def _above(thread: Thread, message: Message | None, debts: Sequence[Message]) -> Message | None:
    """The nearest of the debts from which the message descends."""
    by_id = {debt["id"]: debt for debt in debts}
    while message and (parent := message["reply_to"]):
        seq = envelope.split_id(parent)[1]
        if parent in by_id or envelope.place(seq) >= envelope.place(message["seq"]):
            return by_id.get(parent)
        message = thread.find(seq)
    return None


def _paid(thread: Thread, sender: str, recipient: str, original: Message | None) -> list[Message]:
    """The debt that a message to its asker pays, and then the clarifications that the asker gave for it."""

    def is_between(message: Message) -> bool:
        return (
            message["to"]["session_id"] == sender
            and asker_of(thread.store, message)["session_id"] == recipient
        )

    debt = original if original and envelope.is_owed(original) and is_between(original) else None
    if debt and not debt["needs_info_at"]:
        return [debt]
    shown = [
        message for message in thread.open_for(sender) if not envelope.is_new(message) and is_between(message)
    ]
    if debt is None:
        debts = [m for m in shown if m["requires_reply"] and (not original or _is_before(m, original))]
        debt = debts[0] if len(debts) == 1 else (debts and _above(thread, original, debts)) or None
    if debt is None:
        return []
    clarifications = (m for m in shown if m["answers"] and not m["requires_reply"] and _is_before(debt, m))
    return [debt, *(m for m in clarifications if _above(thread, m, [debt]))]


def _unowed_run(store: Store, original: Message) -> int:
    run = (original["unowed_run"] or 0) + 1
    if run > 2 * config.load(store)["max_hops"]:
        raise DiaError(
            "E_HOPS",
            f"this would be reply {run} in a row that nobody asked for",
            f"Send nothing more. If you need an answer: dia reply {original['id']} --kind question --body …",
        )
    return run


def link(
    thread: Thread, sender: Session, recipient: Session, draft: Draft, how: Answer | None = None
) -> Link:
    """`how` is given by `dia reply`, which always answers the message that it names."""
    original = thread.get(draft.reply_to) if draft.reply_to else None
    if original and sessions.is_system(original["from"]["session_id"]):
        problem = f"{original['id']} is a notice from dia and cannot be answered"
        raise DiaError("E_STATE", problem, f"dia close {original['id']}")
    may_pay = thread.recipients and not draft.is_aside
    paid = _paid(thread, sender["session_id"], recipient["session_id"], original) if may_pay else []
    effect: Answer = how or ("needs_info" if draft.requires_reply else "replied")
    answered = {message["id"]: message for message in paid}
    if how and original:
        answered[original["id"]] = original
    answers = [(message, effect) for message in answered.values()]
    if original is None:
        return Link(answers)
    is_chatter = not (paid or draft.requires_reply or sender["session_id"] == sessions.HUMAN)
    return Link(answers, original["hops"] + 1, _unowed_run(thread.store, original) if is_chatter else 0)
