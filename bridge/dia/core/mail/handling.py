"""What can happen to a message once it is sent."""

from collections.abc import Iterable, Sequence

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import LINE_LIMIT, check_length, shorten
from dia.core.mail import envelope, intents, mailbox, sending, threads
from dia.core.mail.envelope import Draft, Message
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import config, layout
from dia.core.store.store import Store


def mark_delivered(
    store: Store, session_id: str, message_ids: Iterable[str], transport: str = "file"
) -> None:
    """Call it only once the text is out. Marking first would hide mail if we were killed."""
    for thread, message in threads.each(store, message_ids):
        if envelope.is_new(message) and message["to"]["session_id"] == session_id:
            envelope.advance(message, "delivered", store.stamp())
            message["transport"] = transport
            thread.save(message, durable=False)


def degrade(store: Store, message_ids: Iterable[str], reason: str) -> None:
    """Such mail wakes nobody any more."""
    for thread, message in threads.each(store, message_ids):
        if envelope.is_new(message):
            message["degraded_reason"] = reason
            thread.save(message)


def _check_recipient(message: Message, me: Session) -> None:
    if message["to"]["session_id"] != me["session_id"]:
        raise DiaError(
            "E_NOT_RECIPIENT",
            f"{message['id']} was sent to {message['to']['session_id']}, not to {me['session_id']}",
            "`dia in` lists your own mail.",
        )


def _check_open(message: Message) -> None:
    if not envelope.is_open(message):
        raise DiaError(
            "E_STATE",
            f"{message['id']} is already {message['state']}",
            f"To add to it: dia out --to {addresses.short_id(message['from']['session_id'])} "
            f"--reply-to {message['id']} --subject … --body …",
        )


def next_hop(store: Store, original: Message) -> int:
    if original["from"]["session_id"] == sessions.SYSTEM:
        message = f"{original['id']} is a notice from dia and cannot be answered"
        raise DiaError("E_STATE", message, f"dia close {original['id']}")
    if original["hops"] >= config.load(store)["max_hops"]:
        raise DiaError(
            "E_HOPS",
            f"this exchange has gone back and forth {original['hops']} times",
            "Ask the person: dia out --to @human --kind question --subject … --body …",
        )
    return original["hops"] + 1


def ack(store: Store, me: Session, message_ids: Sequence[str], note: str | None = None) -> list[Message]:
    check_length("note", note)
    for message in threads.get_all(store, message_ids):
        _check_recipient(message, me)
        _check_open(message)
    for thread, message in threads.each(store, message_ids):
        if envelope.is_open(message):
            envelope.advance(message, "delivered", store.stamp())
            envelope.advance(message, "acked", store.stamp())
            message["ack_note"] = note or message["ack_note"]
            thread.save(message)
    return threads.get_all(store, message_ids)


def reply(store: Store, me: Session, message_id: str, body: str, *, needs_info: bool = False) -> Message:
    envelope.split_id(message_id)
    with threads.locked(store, message_id) as thread:
        original = thread.get(message_id)
        _check_recipient(original, me)
        _check_open(original)
        draft = Draft(
            shorten(f"Re: {original['subject'].removeprefix('Re: ')}", LINE_LIMIT),
            body,
            "reply",
            requires_reply=needs_info,
            refs=original["refs"],
            reply_to=message_id,
            hops=next_hop(store, original),
        )
        sending.check(draft)
        asker = sessions.forwarded(store, sessions.get_or_blank(store, original["from"]["session_id"]))
        # The thread's index also records the answer, so this note need not outlast a power cut.
        with intents.noted(store, {"action": "reply", "subject": message_id, "letters": []}, durable=False):
            answer = sending.deposit(
                thread, me, asker, draft, (original["seq"], "needs_info" if needs_info else "replied")
            )
            thread.settle(original)
    return answer


def _about(message: Message) -> str:
    return f"{message['id']} to {addresses.short_id(message['to']['session_id'])}: {message['subject']}"


def _closing_letters(message: Message, closer: str, reason: str) -> list[Letter]:
    asker, key = message["from"]["session_id"], f"closed:{message['id']}"
    body = f"{addresses.short_id(closer)} closed it ({reason}). See `dia show {message['id']}`."
    letters = []
    if (
        message["requires_reply"]
        and closer in (message["to"]["session_id"], sessions.SYSTEM)
        and closer != asker
    ):
        letters.append(
            intents.telling(asker, f"Closed with no reply: {_about(message)}", body, key, wake=True)
        )
    if reason == "escalated" and closer != sessions.HUMAN:
        letters.append(intents.telling(sessions.HUMAN, f"Escalated: {_about(message)}", body, key))
    return letters


def close_as(store: Store, closer: str, message_ids: Iterable[str], reason: str) -> None:
    for thread, message in threads.each(store, message_ids):
        if not envelope.is_open(message):
            continue
        envelope.advance(message, "closed", store.stamp())
        message["closure_reason"] = reason
        if letters := _closing_letters(message, closer, reason):
            with intents.noted(store, {"action": "close", "subject": message["id"], "letters": letters}):
                thread.save(message)
                for letter in letters:
                    sending.post(store, letter)
        else:
            thread.save(message)


def close(store: Store, me: Session, message_ids: Sequence[str], reason: str = "done") -> list[Message]:
    for message in threads.get_all(store, message_ids):
        sender = message["from"]["session_id"]
        if me["session_id"] not in (sender, sessions.heir_of(store, sender)):
            _check_recipient(message, me)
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
                subject, key = f"Overdue: {_about(message)}", f"overdue:{message['id']}"
                body = f"No reply came by the deadline. See `dia show {message['id']}`."
                for party in dict.fromkeys((message["from"]["session_id"], sessions.HUMAN)):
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
        if owner in own or owner not in live:
            close_stale(store, mailbox.inbox(store, owner))
        if owner not in live:
            store.remove_if_empty(layout.inbox(owner))
