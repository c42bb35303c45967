"""What can happen to a message once it is sent."""

from collections.abc import Iterable, Sequence

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import check_length
from dia.core.mail import debts, envelope, intents, mailbox, sending, threads
from dia.core.mail.envelope import Message
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.store import Store


def spend_voice(store: Store, message: Message) -> bool:
    """The person's words count as theirs once. False if that could not be recorded, as in a sandbox."""
    if not sessions.is_person(message["from"]["session_id"]):
        return True
    from dia.core.mail import voice

    return voice.spend(store, message)


def mark_delivered(
    store: Store, session_id: str, message_ids: Iterable[str], transport: str = "file"
) -> None:
    """Call it only once the text is out. Marking first would hide mail if we were killed."""
    for thread, message in threads.each(store, message_ids):
        if envelope.is_new(message) and message["to"]["session_id"] == session_id:
            # Its adapter, which runs outside the sandbox, gives it again and can record that.
            if not spend_voice(store, message) and presence.of(store, session_id) != "manual":
                continue
            envelope.advance(message, "delivered", store.stamp())
            message["transport"] = transport
            thread.save(message, durable=False)


def degrade(store: Store, message_ids: Iterable[str], reason: str) -> None:
    """Such mail wakes nobody any more."""
    for thread, message in threads.each(store, message_ids):
        if envelope.is_new(message):
            message["degraded_reason"] = reason
            thread.save(message)


def check_recipient(store: Store, message: Message, me: Session) -> None:
    if (recipient := message["to"]["session_id"]) != me["session_id"]:
        raise DiaError(
            "E_NOT_RECIPIENT",
            f"{message['id']} was sent to {addresses.of(store, recipient)}, not to {addresses.short(me)}",
            "`dia in` lists your own mail.",
        )


def check_open(store: Store, message: Message) -> None:
    if not envelope.is_open(message):
        sender = message["from"]["session_id"]
        more = f"To add to it: dia out --to {addresses.of(store, sender)} --reply-to {message['id']} --body …"
        hint = "Nothing is left to do." if sessions.is_system(sender) else more
        raise DiaError("E_STATE", f"{message['id']} is already {message['state']}", hint)


def ack(store: Store, me: Session, message_ids: Sequence[str], note: str | None = None) -> list[Message]:
    check_length("note", note)
    for message in threads.get_all(store, message_ids):
        check_recipient(store, message, me)
        check_open(store, message)
    for thread, message in threads.each(store, message_ids):
        if envelope.is_open(message):
            spend_voice(store, message)
            envelope.advance(message, "delivered", store.stamp())
            envelope.advance(message, "acked", store.stamp())
            message["ack_note"] = note or message["ack_note"]
            thread.save(message)
    return threads.get_all(store, message_ids)


def _about(store: Store, message: Message) -> str:
    """For the subject of a notice, which may be shown on a desktop, where no part of a body may be."""
    head = f"{message['id']} to {addresses.of(store, message['to']['session_id'])}"
    return head if message["subject_from_body"] else f"{head}: {message['subject']}"


def _closing_letters(store: Store, message: Message, closer: str, reason: str, why: str) -> list[Letter]:
    asker, key = debts.asker_of(store, message)["session_id"], f"closed:{message['id']}"
    closed = f"{addresses.of(store, closer)} closed it ({reason})" + (why and f", since {why}")
    body = f"{closed}. See `dia show {message['id']}`."
    letters = []
    is_withdrawn = closer in (asker, message["from"]["session_id"])
    # The sender of a note is told only if the person closes it, and it will now never be read.
    is_lost = closer == sessions.HUMAN != message["to"]["session_id"] and not message["delivered_at"]
    if (message["requires_reply"] or is_lost) and not is_withdrawn and not sessions.is_system(asker):
        subject = f"Closed with no reply: {_about(store, message)}"
        letters.append(intents.telling(asker, subject, body, key, wake=message["requires_reply"]))
    if reason == "escalated" and closer != sessions.HUMAN:
        letters.append(intents.telling(sessions.HUMAN, f"Escalated: {_about(store, message)}", body, key))
    return letters


def close_as(store: Store, closer: str, message_ids: Iterable[str], reason: str, why: str = "") -> None:
    for thread, message in threads.each(store, message_ids):
        if not envelope.is_open(message):
            continue
        spend_voice(store, message)
        envelope.advance(message, "closed", store.stamp())
        message["closure_reason"] = reason
        if letters := _closing_letters(store, message, closer, reason, why):
            with intents.noted(store, {"action": "close", "subject": message["id"], "letters": letters}):
                thread.save(message)
                for letter in letters:
                    sending.post(store, letter)
        else:
            thread.save(message)


def close(store: Store, me: Session, message_ids: Sequence[str], reason: str = "done") -> list[Message]:
    """Its recipient may close a message, its sender may withdraw it, and the person may close anyone's."""
    for message in threads.get_all(store, message_ids):
        closers = (
            sessions.HUMAN,
            message["from"]["session_id"],
            debts.asker_of(store, message)["session_id"],
        )
        if me["session_id"] not in closers:
            check_recipient(store, message, me)
    close_as(store, me["session_id"], message_ids, reason)
    return threads.get_all(store, message_ids)


def escalate_overdue(store: Store) -> float | None:
    """Returns when the next deadline falls."""
    upcoming, passed, now = [], {}, store.now()
    with store.if_writable():
        for name in store.names(layout.DUE):
            milliseconds, _, message_id = name.partition(".")
            if milliseconds.isdecimal() and (deadline := float(milliseconds) / 1000) > now:
                upcoming.append(deadline)
            else:
                passed[name] = message_id
        for thread, message in threads.each(store, passed.values()):
            if envelope.is_overdue(message, now) and not message["escalated_at"]:
                # Told first: if we are killed, the next reader finds it overdue still.
                subject, key = f"Overdue: {_about(store, message)}", f"overdue:{message['id']}"
                body = f"No reply came by the deadline. See `dia show {message['id']}`."
                for party in dict.fromkeys((debts.asker_of(store, message)["session_id"], sessions.HUMAN)):
                    sending.post(store, intents.telling(party, subject, body, key, wake=True))
                envelope.advance(message, "escalated", store.stamp())
                thread.save(message)
        for name in passed:
            store.remove(layout.DUE, name)
    return min(upcoming, default=None)


def close_stale(store: Store, messages: Iterable[Message]) -> set[str]:
    """Mail that was shown a day ago and is owed no reply is not open work."""
    cutoff = store.now() - times.DAY
    stale = {
        message["id"]
        for message in messages
        if not message["requires_reply"]
        and (shown := message["delivered_at"])
        and times.instant(shown) < cutoff
    }
    with store.if_writable():
        close_as(store, sessions.SYSTEM, stale, "no-follow-on")
        return stale
    return set()


def tidy_inboxes(store: Store, own: Sequence[str]) -> None:
    """Closes stale mail in a watcher's own inboxes, and in those that nobody reads any more."""
    live = {session["session_id"] for session, _ in presence.live_sessions(store)} | {sessions.HUMAN}
    for owner in mailbox.owners(store):
        if owner in own or not (owner in live or sessions.machine_of(owner)):
            close_stale(store, mailbox.inbox(store, owner))
        if owner not in live:
            store.remove_if_empty(layout.inbox(owner))
