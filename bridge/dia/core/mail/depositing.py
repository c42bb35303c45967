"""Puts one message in an inbox, or moves it to another. The thread's lock is held."""

from collections.abc import Iterator, Sequence
from typing import cast

from dia.core.mail import envelope, intents, threads
from dia.core.mail.debts import UNLINKED, Link
from dia.core.mail.envelope import Draft, Message
from dia.core.mail.threads import Answer, Thread
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.layout import Folder


def recipient_of(session: Session) -> envelope.Recipient:
    return {
        "session_id": session["session_id"],
        "display_name": session["display_name"],
        "host": session["host"],
    }


def _write(thread: Thread, sender: Session, recipient: Session, draft: Draft, link: Link) -> Message:
    store, seq = thread.store, thread.next_seq(recipient["session_id"])
    message_id = envelope.message_id(thread.id, seq)
    message = cast(Message, dict.fromkeys(Message.__annotations__))
    message.update(
        {
            "schema": envelope.SCHEMA if "@" in recipient["session_id"] else envelope.LOCAL_SCHEMA,
            "id": message_id,
            "thread_id": thread.id,
            "seq": seq,
            "from": {**recipient_of(sender), "cwd": sender["cwd"]},
            "to": recipient_of(recipient),
            "kind": draft.kind,
            "subject": draft.subject,
            "refs": dict(draft.refs),
            "requires_reply": draft.requires_reply,
            "wake": draft.wake,
            "deadline": draft.deadline,
            "hops": link.hops,
            "reply_to": draft.reply_to,
            "idempotency_key": draft.key or f"{thread.id}#{seq}",
            "created_at": store.stamp(),
            "state": "pending",
            "transport": "file",
            "address": draft.address or recipient["session_id"],
            "answers": [answered["id"] for answered, _ in link.answers],
            "unowed_run": link.unowed_run,
            "subject_from_body": draft.subject_from_body,
        }
    )
    lay(thread, message, draft.body, [(answered["seq"], how) for answered, how in link.answers])
    return confirm(thread, message)


def lay(thread: Thread, message: Message, text: str, answers: Sequence[tuple[int, Answer]]) -> None:
    """Gives a new message its body, and writes it. It is not durable yet."""
    store, body, name = thread.store, text.encode(), f"{message['id']}.md"
    inline = len(body) <= envelope.INLINE_LIMIT
    message["body"], message["body_ref"] = (text, None) if inline else (None, f"bodies/{name}")
    message["body_bytes"] = len(body)
    if not inline:
        store.write(layout.BODIES, name, body)
        store.sync(layout.BODIES)
    # Indexes come first, so that a message is never there without them. They may name one that is not.
    thread.enter(message["seq"], message["to"]["session_id"], answers)
    for folder, marker in markers(message):
        store.touch(folder, marker)
    thread.save(message, durable=False, is_news=not sessions.machine_of(message["from"]["session_id"]))


def deposit(
    thread: Thread, sender: Session, recipient: Session, draft: Draft, link: Link = UNLINKED
) -> Message:
    """Writes the message, and then finishes those that it answers."""
    if not link.answers:
        return _write(thread, sender, recipient, draft, link)
    # The thread's index also records the answer, so this note need not outlast a power cut.
    with intents.noted(thread.store, {"action": "reply", "subject": thread.id, "letters": []}, durable=False):
        message = _write(thread, sender, recipient, draft, link)
        for answered, _ in link.answers:
            thread.settle(answered)
    return message


def markers(message: Message) -> Iterator[tuple[Folder, str]]:
    """The empty files by which open mail is found from its sender and from its deadline."""
    if not sessions.is_system(sender := message["from"]["session_id"]):
        yield layout.sent(sender), message["id"]
    # Only the sender's machine watches a deadline.
    is_watched = message["requires_reply"] and not (message["escalated_at"] or sessions.machine_of(sender))
    if is_watched and (due := threads.due_name(message)):
        yield layout.DUE, due


def confirm(thread: Thread, message: Message) -> Message:
    """The recipient has it by now. This makes it durable, and follows an heir that came meanwhile."""
    store, recipient = thread.store, message["to"]["session_id"]
    thread.sync()
    store.sync(layout.inbox(recipient))
    store.has_mailed_person |= recipient == sessions.HUMAN
    for folder, _ in markers(message):
        store.sync(folder)
    return to_heir(thread, message)


def to_heir(thread: Thread, message: Message) -> Message:
    """Only the recipient's own machine moves mail on."""
    store, recipient = thread.store, message["to"]["session_id"]
    if sessions.machine_of(recipient):
        return message
    session = sessions.get_or_blank(store, recipient)
    if (handle := session["lost_handle"]) and message["address"] == f"@{handle}":
        session = addresses.holder_of(store, handle) or session
    return redirect(thread, message, sessions.forwarded(store, session))


def redirect(thread: Thread, message: Message, heir: Session, *, renew: bool = True) -> Message:
    """Moves open mail to another session. With `renew`, a message that is owed a reply is new there."""
    former = message["to"]["session_id"]
    if former == heir["session_id"]:
        return message
    moved: Message = message | {"to": recipient_of(heir), "degraded_reason": None}
    if renew and moved["requires_reply"]:
        moved["delivered_at"] = None
        moved["state"] = "pending" if moved["state"] == "delivered" else moved["state"]
    thread.enter(moved["seq"], heir["session_id"])
    thread.sync()
    thread.save(moved)
    thread.store.has_mailed_person |= heir["session_id"] == sessions.HUMAN
    thread.store.remove(layout.inbox(former), f"{message['id']}.json")
    thread.store.sync(layout.inbox(former))
    return moved
