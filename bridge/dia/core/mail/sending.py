"""Puts a message in an inbox, once however often it is retried."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypedDict, cast

import orjson

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, check_length
from dia.core.mail import envelope, threads
from dia.core.mail.envelope import Draft, Message, MessageId
from dia.core.mail.intents import Letter
from dia.core.mail.threads import Answer, Thread
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout, locks
from dia.core.store.files import read_open
from dia.core.store.layout import Folder
from dia.core.store.store import Store, decode

MOST_RECIPIENTS = 500
RETRY_SECONDS = 60


class Sent(NamedTuple):
    message: Message
    is_repeat: bool


class _Key(TypedDict):
    id: MessageId


class _LastSend(TypedDict):
    given: Any
    ids: dict[str, MessageId]


def check(draft: Draft) -> None:
    check_filled("subject", draft.subject)
    check_filled("body", draft.body)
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


def recipient_of(session: Session) -> envelope.Recipient:
    return {
        "session_id": session["session_id"],
        "display_name": session["display_name"],
        "host": session["host"],
    }


def deposit(
    thread: Thread,
    sender: Session,
    recipient: Session,
    draft: Draft,
    answers: tuple[int, Answer] | None = None,
) -> Message:
    store, seq, body = thread.store, thread.next_seq(), draft.body.encode()
    message_id = envelope.message_id(thread.id, seq)
    inline = len(body) <= envelope.INLINE_LIMIT
    message = cast(Message, dict.fromkeys(Message.__annotations__))
    message.update(
        {
            "schema": envelope.SCHEMA,
            "id": message_id,
            "thread_id": thread.id,
            "seq": seq,
            "from": {**recipient_of(sender), "cwd": sender["cwd"]},
            "to": recipient_of(recipient),
            "kind": draft.kind,
            "subject": draft.subject,
            "body": draft.body if inline else None,
            "body_ref": None if inline else f"bodies/{message_id}.md",
            "body_bytes": len(body),
            "refs": dict(draft.refs),
            "requires_reply": draft.requires_reply,
            "wake": draft.wake,
            "deadline": draft.deadline,
            "hops": draft.hops,
            "reply_to": draft.reply_to,
            "idempotency_key": draft.key or f"{thread.id}#{seq}",
            "created_at": store.stamp(),
            "state": "pending",
            "transport": "file",
        }
    )
    if not inline:
        store.write(layout.BODIES, f"{message_id}.md", body)
        store.sync(layout.BODIES)
    # Indexes come first, so that a message is never there without them. They may name one that is not.
    thread.enter(seq, recipient["session_id"], answers)
    for folder, name in markers(message):
        store.touch(folder, name)
    thread.save(message, durable=False)
    return _confirm(thread, message)


def markers(message: Message) -> Iterator[tuple[Folder, str]]:
    """The empty files by which open mail is found from its sender and from its deadline."""
    if message["from"]["session_id"] != sessions.SYSTEM:
        yield layout.sent(message["from"]["session_id"]), message["id"]
    if message["requires_reply"] and not message["escalated_at"] and (due := threads.due_name(message)):
        yield layout.DUE, due


def _confirm(thread: Thread, message: Message) -> Message:
    """The recipient has it by now. This makes it durable, and follows an adoption that came meanwhile."""
    store, recipient = thread.store, message["to"]["session_id"]
    thread.sync()
    store.sync(layout.inbox(recipient))
    for folder, _ in markers(message):
        store.sync(folder)
    return redirect(thread, message, sessions.forwarded(store, sessions.get_or_blank(store, recipient)))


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
    thread.store.remove(layout.inbox(former), f"{message['id']}.json")
    thread.store.sync(layout.inbox(former))
    return moved


def _send_new(
    store: Store, sender: Session, recipient: Session, draft: Draft, remember: Callable[[str], None]
) -> Sent:
    with threads.locked(store, draft.thread_id) if draft.thread_id else threads.started(store) as thread:
        # Remembered first: a send that is killed later has often landed, and its retry must find it.
        remember(envelope.message_id(thread.id, thread.next_seq()))
        return Sent(deposit(thread, sender, sessions.forwarded(store, recipient), draft), False)


def _repeat(
    store: Store,
    sender: Session,
    recipient: Session,
    message_id: str | None,
    is_same: Callable[[Message], bool],
) -> Sent | None:
    """The id was remembered before its send, so it may be unused, or another message's by now."""
    for thread, message in threads.each(store, [message_id] if message_id else []):
        parties = (recipient["session_id"], sessions.forwarded(store, recipient)["session_id"])
        is_ours = (
            message["from"]["session_id"] == sender["session_id"] and message["to"]["session_id"] in parties
        )
        if is_ours and is_same(message):
            # The first send may have been killed before it was durable.
            return Sent(_confirm(thread, message) if envelope.is_open(message) else message, True)
    return None


def keyed(store: Store, name: str) -> str | None:
    known = store.load_derived(layout.KEYS, name, _Key)
    return known["id"] if known else None


def _send_keyed(store: Store, sender: Session, recipient: Session, draft: Draft, key: str) -> Sent:
    import hashlib

    name = hashlib.sha256(orjson.dumps([sender["session_id"], recipient["session_id"], key])).hexdigest()[:32]
    # A default key is not indexed, since it spells its message's id.
    first_id = keyed(store, name) or f"m-{key[3:].replace('#', '-')}"
    if repeat := _repeat(store, sender, recipient, first_id, lambda first: first["idempotency_key"] == key):
        return repeat
    return _send_new(store, sender, recipient, draft, lambda id: store.save(layout.KEYS, name, {"id": id}))


def _is_retry(store: Store, earlier: Message, draft: Draft) -> bool:
    return (
        earlier["state"] in envelope.UNREAD
        and 0 <= store.now() - times.instant(earlier["created_at"]) < RETRY_SECONDS
        and (earlier["subject"], threads.whole(store, earlier)["body"]) == (draft.subject, draft.body)
    )


def send(
    store: Store, sender: Session, letters: Sequence[tuple[Session, Draft]], given: object = None
) -> list[Sent]:
    """`given` stands for the fields as they were typed. An equal send within a minute is a retry."""
    check_count(len(letters))
    for _, draft in letters:
        check(draft)
    name = f"{sender['session_id']}.send"
    # The lock file also holds the previous send, on its first line.
    with locks.held(store, layout.LOCKS, name, os.O_CREAT | os.O_RDWR) as fd:
        last: _LastSend = {"given": given, "ids": {}}
        with suppress(DiaError, OSError):
            stored = decode(read_open(fd).partition(b"\n")[0], _LastSend, name)
            last = stored if stored["given"] == given else last

        if given is not None and letters and letters[0][1].key:
            # This is now the previous send, and none without a key equals it.
            with store.explaining(layout.LOCKS, name):
                os.pwrite(fd, b"\n", 0)

        def send_one(recipient: Session, draft: Draft) -> Sent:
            def remember(message_id: str) -> None:
                last["ids"][recipient["session_id"]] = message_id
                with store.explaining(layout.LOCKS, name):
                    os.pwrite(fd, orjson.dumps(last, option=orjson.OPT_APPEND_NEWLINE), 0)

            if draft.key:
                return _send_keyed(store, sender, recipient, draft, draft.key)
            previous = None if given is None else last["ids"].get(recipient["session_id"])
            repeat = _repeat(store, sender, recipient, previous, lambda first: _is_retry(store, first, draft))
            return repeat or _send_new(store, sender, recipient, draft, remember)

        return [send_one(recipient, draft) for recipient, draft in letters]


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
