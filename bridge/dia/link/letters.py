"""A message as it travels, and how it enters the other store. No network.

Each machine keeps its own copy, and sends all of it after each change. Taking one in twice changes nothing.
"""

import hashlib
from typing import Any, TypedDict, cast

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.base.text import LINE_LIMIT, shorten
from dia.core.base.vocabulary import REF_KINDS
from dia.core.mail import depositing, envelope, sending, threads, voice
from dia.core.mail.envelope import Draft, Message, MessageId
from dia.core.mail.threads import Answer, Thread
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout, outbox
from dia.core.store.layout import Folder
from dia.core.store.store import Store
from dia.link import wire
from dia.link.view import View

_MOST_HOPS = 1_000_000
_MOST_ANSWERS = 1000
# The steps that each party's machine may report. An answer comes only with the reply itself.
_SENDERS_STEPS = ("escalated_at", "closed_at")
_RECIPIENTS_STEPS = ("delivered_at", "acked_at", "closed_at")
# What the sender's machine has no say in.
_UNTOUCHED = dict.fromkeys(
    ("delivered_at", "acked_at", "needs_info_at", "replied_at", "reply_id", "ack_note", "degraded_reason")
)


class _Answered(TypedDict):
    id: MessageId
    how: Answer


class _Voice(TypedDict):
    # Stands for the question as the person read it.
    question: str | None


class Letter(TypedDict):
    # Its body is left out once the recipient has it.
    message: Message
    answers: list[_Answered]
    voice: _Voice | None


def other_machine(message: Message) -> str:
    return sessions.machine_of(message["to"]["session_id"]) or sessions.machine_of(
        message["from"]["session_id"]
    )


def _as_read(question: Message | None) -> str | None:
    """The same on both machines."""
    if question is None:
        return None
    return hashlib.sha256(orjson.dumps([question["id"], question["subject"], question["body"]])).hexdigest()


def _question_of(thread: Thread, message: Message) -> Message | None:
    question = thread.find(envelope.split_id(message["reply_to"])[1]) if message["reply_to"] else None
    return question and threads.whole(thread.store, question)


def pack(view: View, thread: Thread, message: Message) -> Letter | None:
    """None where the other machine has nothing to learn."""
    store, machine = thread.store, other_machine(message)
    is_senders = bool(sessions.machine_of(message["to"]["session_id"]))
    if is_senders and message["state"] == "replied":
        return None
    is_unseen = is_senders and message["delivered_at"] is None
    sent = wire.shifted(threads.whole(store, message) if is_unseen else message | {"body": None}, view.offset)
    for party in ("from", "to"):
        sent[party] = sent[party] | {"session_id": wire.qualified(sent[party]["session_id"], view.machine)}
    if view.settings["route"] == "tls":
        # These may tell of a repository that is not shared. The roster has them for those that are.
        own = sent["from" if is_senders else "to"]
        own["display_name"] = sessions.default_name(own["session_id"], own["host"])
        sent["from"]["cwd"] = None
    letter = Letter(message=sent, answers=[], voice=None)
    for seq, how in thread.answers_of(message["seq"]) if is_senders else ():
        letter["answers"].append({"id": envelope.message_id(thread.id, seq), "how": how})
    if is_unseen and message["from"]["session_id"] == sessions.HUMAN and view.commands(machine):
        question = _question_of(thread, message)
        if voice.covers(store, message, question):
            letter["voice"] = {"question": _as_read(question)}
    return letter


def _party(party: Any, view: View) -> Any:
    name = party["session_id"].partition("@")[0]
    if name.lower() in sessions.RESERVED and name not in (sessions.HUMAN, sessions.SYSTEM):
        raise ValueError("it names a reserved id")
    kept = {field: shorten(party[field], LINE_LIMIT) for field in ("display_name", "host")}
    return {"session_id": wire.localized(party["session_id"], view.machine), **kept}


def _checked(view: View, origin: str, sent: Message) -> Message:
    """As it would be stored here, with no field that dia does not know. Raises ValueError."""
    machines = [sessions.machine_of(party["session_id"]) for party in (sent["from"], sent["to"])]
    if sorted(machines) != sorted((origin, view.machine)) or origin == view.machine:
        raise ValueError("it is not between that machine and this one")
    if (sent["thread_id"], sent["seq"]) != envelope.split_id(sent["id"]):
        raise ValueError("it names another thread")
    if sessions.is_system(sent["to"]["session_id"]):
        raise ValueError("it is sent to dia itself")
    if not all(0 <= (count or 0) < _MOST_HOPS for count in (sent["hops"], sent["unowed_run"])):
        raise ValueError("it counts too many hops")
    fields: Any = sent
    message = wire.shifted({field: fields[field] for field in Message.__annotations__}, -view.offset)
    for field in ("transport", "degraded_reason", "closure_reason", "ack_note", "address", "idempotency_key"):
        message[field] = message[field] and shorten(message[field], LINE_LIMIT)
    message["to"] = _party(sent["to"], view)
    message["from"] = _party(sent["from"], view) | {"cwd": shorten(sent["from"]["cwd"] or "", 1000) or None}
    message["refs"] = {kind: value for kind, value in sent["refs"].items() if kind in REF_KINDS}
    return conform(message, Message)


def _check_new(view: View, origin: str, message: Message) -> None:
    number, place = divmod(message["seq"], envelope.PER_MACHINE)
    if message["seq"] != 1 and (number != view.members[origin]["number"] or place < 2):
        raise ValueError("its id is not that machine's to give")
    try:
        sending.check(Draft(message["subject"], message["body"] or "", refs=message["refs"]))
    except DiaError as error:
        raise ValueError(error.message) from None


def _answerable(thread: Thread, origin: str, letter: Letter) -> list[tuple[Message, Answer]]:
    """A machine answers only what was sent to it."""
    found = []
    for each in letter["answers"][:_MOST_ANSWERS]:
        thread_id, seq = envelope.split_id(each["id"])
        asked = thread.find(seq) if thread_id == thread.id else None
        if asked and sessions.machine_of(asked["to"]["session_id"]) == origin:
            found.append((asked, each["how"]))
    return found


def _known_here(thread: Thread, message_id: str | None) -> str | None:
    """A plain id after the first names a message that never left its machine, and another one here."""
    thread_id, seq = envelope.split_id(message_id) if message_id else (None, 0)
    return message_id if thread_id == thread.id and (seq == 1 or seq > envelope.PER_MACHINE) else None


def _enter(view: View, thread: Thread, origin: str, letter: Letter, sent: Message) -> Message:
    _check_new(view, origin, sent)
    answers = _answerable(thread, origin, letter)
    message = cast(Message, {**sent, **_UNTOUCHED, "schema": envelope.SCHEMA, "transport": "file"})
    message["reply_to"] = _known_here(thread, sent["reply_to"])
    message["answers"] = [asked["id"] for asked, _ in answers]
    if letter["voice"] and view.obeys(origin) and sessions.is_person(message["from"]["session_id"]):
        question = _question_of(thread, message)
        # An agent here may have changed its question since the person read it.
        if _as_read(question) == letter["voice"]["question"]:
            voice.vouch(thread.store, message, question)
    depositing.lay(thread, message, sent["body"] or "", [(asked["seq"], how) for asked, how in answers])
    return depositing.to_heir(thread, message) if envelope.is_open(message) else message


def _settle(thread: Thread, origin: str, letter: Letter) -> None:
    """Finding an open message settles it. A reply also beats a withdrawal that crossed it."""
    for asked, how in _answerable(thread, origin, letter):
        if asked["state"] == "closed" and how == "replied":
            reply = thread.get(letter["message"]["id"])
            asked.update({"replied_at": reply["created_at"], "reply_id": reply["id"], "state": "replied"})
            thread.store.save(layout.finished(asked["to"]["session_id"]), asked["id"], asked)


def _merge(thread: Thread, known: Message, sent: Message, *, is_from_sender: bool) -> None:
    """Steps are only ever added, so the order in which copies arrive does not matter."""
    merged: Any = known.copy()
    fields: Any = sent
    for field in _SENDERS_STEPS if is_from_sender else _RECIPIENTS_STEPS:
        merged[field] = merged[field] or fields[field]
    if sent["state"] == "replied":
        # It was closed there after its reply, which is on its way.
        merged["closed_at"] = known["closed_at"]
    merged["closure_reason"] = sent["closure_reason"] if merged["closed_at"] else None
    if not is_from_sender:
        merged |= {field: fields[field] for field in ("ack_note", "degraded_reason") if fields[field]}
        merged["transport"] = sent["transport"] if sent["delivered_at"] else known["transport"]
        if sent["to"]["session_id"] not in thread.recipients[known["seq"]]:
            heir = cast(Session, sent["to"])
            known = depositing.redirect(thread, known, heir, renew=False)
            merged["to"] = known["to"]
    if merged != known:
        thread.save(merged, durable=False, is_news=False)


def take(view: View, store: Store, origin: str, letter: Letter) -> Folder | None:
    """Returns the inbox to sync before the letter is acknowledged. A refusal is a ValueError."""
    sent = _checked(view, origin, letter["message"])
    is_from_sender = sessions.machine_of(sent["from"]["session_id"]) == origin
    is_whole = is_from_sender and sent["body"] is not None
    if not is_whole and store.stat(layout.THREADS, sent["thread_id"]) is None:
        return None
    with threads.locked(store, sent["id"], create=True) as thread:
        if (known := thread.find(sent["seq"])) is None:
            if not is_whole:
                return None
            known = _enter(view, thread, origin, letter, sent)
        elif (known["from"]["session_id"], other_machine(known)) != (sent["from"]["session_id"], origin):
            raise ValueError("another message has its id")
        elif envelope.is_open(known):
            _merge(thread, known, sent, is_from_sender=is_from_sender)
        elif envelope.is_open(sent):
            # Word of its end was lost with the hub, or is still on its way.
            outbox.mark(store, known["id"])
        if is_from_sender:
            _settle(thread, origin, letter)
        elif sent["delivered_at"] or not envelope.is_open(sent):
            voice.spend(store, known)
    store.has_mailed_person |= known["to"]["session_id"] == sessions.HUMAN
    return layout.inbox(known["to"]["session_id"])
