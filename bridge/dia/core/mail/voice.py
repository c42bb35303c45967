"""The person's own words, and the proof that they are.

The proof is a record in dia's data folder, which no sandbox can write. A key would not do, since a sandbox
could read it. Only a message's body is the person's: the subject of an answer is the asker's.
"""

import os
from contextlib import suppress
from typing import TypedDict

import orjson

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import LINE_LIMIT, SessionId, shorten
from dia.core.mail import debts, depositing, envelope, sending, threads
from dia.core.mail.envelope import Draft, Message
from dia.core.mail.threads import Thread
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.store import Store

_UNSPENT = ("voice", "unspent")
_SPENT = ("voice", "spent")
_KEPT = 90 * times.DAY


class _Proof(TypedDict):
    digest: str
    # Whose mail holds the question that was answered.
    asked_of: SessionId | None


def _records(store: Store) -> Store:
    return Store(store.outside.data)


def _record_name(store: Store, message_id: str) -> str:
    """A copy of a message in another store can neither use its proof nor spend it."""
    return f"{message_id}.{_hashed(os.path.realpath(store.root).encode(errors='replace').hex())[:16]}"


def _hashed(*values: object) -> str:
    import hashlib

    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()


def wording(store: Store, question: Message) -> str:
    """Stands for all that the person reads of a question."""
    body = threads.whole(store, question)["body"]
    return _hashed(question["id"], question["from"]["session_id"], question["subject"], body)


def _digest(
    message_id: str, recipient: str, draft: Draft, answered: list[str], question_wording: str | None
) -> str:
    content = (draft.subject, draft.body, draft.kind, draft.requires_reply, dict(draft.refs), draft.reply_to)
    return _hashed(message_id, recipient, content, answered, question_wording)


def _digest_of(store: Store, message: Message, question: Message | None) -> str:
    draft = Draft(
        message["subject"],
        message["body"] or "",
        message["kind"],
        requires_reply=message["requires_reply"],
        refs=message["refs"],
        reply_to=message["reply_to"],
    )
    asked = wording(store, question) if question else None
    return _digest(message["id"], message["to"]["session_id"], draft, envelope.answered_ids(message), asked)


def _question(store: Store, message_id: str, asked_of: str) -> Message | None:
    """Takes no lock, since the caller may hold the thread's. Mail only moves from the first to the second."""
    for folder in (layout.inbox(asked_of), layout.finished(asked_of)):
        if question := threads.load_message(store, folder, message_id):
            return question
    return None


def _is_proven(store: Store, message: Message, folder: layout.Folder) -> bool:
    if not sessions.is_person(message["from"]["session_id"]) or message["body"] is None:
        return False
    with suppress(DiaError):
        if (proof := _records(store).load(folder, _record_name(store, message["id"]), _Proof)) is None:
            return False
        question = None
        if message["reply_to"] and proof["asked_of"]:
            question = _question(store, message["reply_to"], proof["asked_of"])
        return proof["digest"] == _digest_of(store, message, question)
    return False


def is_persons(store: Store, message: Message) -> bool:
    """Whether the person said just this to just this recipient, and no model has been given it yet."""
    return _is_proven(store, message, _UNSPENT)


def was_persons(store: Store, message: Message) -> bool:
    """Whether the person said it, and it has been given already. It is history, and no new instruction."""
    return _is_proven(store, message, _SPENT)


def covers(store: Store, message: Message, question: Message | None) -> bool:
    """Like `is_persons`, for a caller that has read the question already and goes on to use it."""
    proof = _records(store).load_derived(_UNSPENT, _record_name(store, message["id"]), _Proof)
    return proof is not None and proof["digest"] == _digest_of(store, message, question)


def vouch(store: Store, message: Message, question: Message | None) -> None:
    """For words that the person's own machine has proven. Call it before the message is written."""
    records, name = _records(store), _record_name(store, message["id"])
    if records.stat(_SPENT, f"{name}.json") is None:
        asked_of = question["to"]["session_id"] if question else None
        records.save(_UNSPENT, name, _Proof(digest=_digest_of(store, message, question), asked_of=asked_of))


def spend(store: Store, message: Message) -> bool:
    """Call it when a model has the message. Returns False if the proof stays usable, as in a sandbox."""
    if not sessions.is_person(message["from"]["session_id"]):
        return True
    records, name = _records(store), f"{_record_name(store, message['id'])}.json"
    try:
        if records.stat(_UNSPENT, name):
            records.move(_UNSPENT, _SPENT, name)
    except DiaError:
        return False
    return True


def _forget_old(store: Store) -> None:
    records = _records(store)
    for folder in (_SPENT, _UNSPENT):
        for name in records.names(folder):
            if (status := records.stat(folder, name)) and store.now() - status.st_mtime > _KEPT:
                records.remove(folder, name)


def _check(draft: Draft) -> None:
    sending.check(draft)
    # A longer body lies in a file of its own, which could change between the check and the reading.
    if len(draft.body.encode()) > envelope.INLINE_LIMIT:
        raise DiaError("E_TOO_LARGE", "the text is over 64 KiB", "Put it in a file, and say its path.")


def _deposit(
    thread: Thread,
    recipient: Session,
    draft: Draft,
    question: Message | None = None,
    link: debts.Link = debts.UNLINKED,
) -> Message:
    """The proof comes first, so that nobody sees the message without it."""
    store = thread.store
    message_id = envelope.message_id(thread.id, thread.next_seq(recipient["session_id"]))
    asked = wording(store, question) if question else None
    answered = [message["id"] for message, _ in link.answers]
    proof: _Proof = {
        "digest": _digest(message_id, recipient["session_id"], draft, answered, asked),
        "asked_of": question["to"]["session_id"] if question else None,
    }
    try:
        _records(store).save(_UNSPENT, _record_name(store, message_id), proof)
    except DiaError as error:
        if error.code == "E_IO":
            raise
        hint = "The proof that you said it is kept there. Run this outside any sandbox."
        raise DiaError("E_NOT_PERSON", error.message, hint) from None
    return depositing.deposit(thread, sessions.blank(store, sessions.HUMAN), recipient, draft, link)


def say(store: Store, recipients: list[Session], text: str, *, requires_reply: bool = False) -> list[Message]:
    """The caller must have made sure that this is the person."""
    draft = Draft.titled(text)._replace(
        kind="question" if requires_reply else "notify", requires_reply=requires_reply
    )
    _check(draft)
    sending.check_count(len(recipients))
    said = []
    for recipient in recipients:
        heir = sessions.forwarded(store, recipient)
        with threads.started(store) as thread:
            said.append(_deposit(thread, heir, draft))
    with store.if_writable():
        _forget_old(store)
    return said


def addressee(store: Store, message: Message) -> Session:
    """Who gets the person's answer to a message: its sender, or the recipient of the person's own."""
    party = message["to"] if message["from"]["session_id"] == sessions.HUMAN else message["from"]
    if sessions.is_system(party["session_id"]) or party["session_id"] == sessions.HUMAN:
        hint = f"dia close {message['id']} --session human"
        raise DiaError("E_STATE", f"{message['id']} comes from no agent, and cannot be answered", hint)
    return sessions.forwarded(store, sessions.get_or_blank(store, party["session_id"]))


def answer(
    store: Store, message_id: str, text: str, *, requires_reply: bool = False, seen: str | None = None
) -> Message:
    """Open mail to the person counts as answered. `seen` is its `wording` when the person read it."""
    envelope.split_id(message_id)
    with threads.locked(store, message_id) as thread:
        question = thread.get(message_id)
        if seen not in (None, wording(store, question)):
            raise DiaError("E_STATE", f"{message_id} has changed since you read it", "Read it again.")
        recipient = addressee(store, question)
        subject = shorten(f"Re: {question['subject'].removeprefix('Re: ')}", LINE_LIMIT)
        draft = Draft(subject, text, "reply", requires_reply, refs=question["refs"], reply_to=message_id)
        draft = draft._replace(subject_from_body=bool(question["subject_from_body"]))
        _check(draft)
        person = sessions.blank(store, sessions.HUMAN)
        outcome: threads.Answer = "needs_info" if requires_reply else "replied"
        is_open_to_person = question["to"]["session_id"] == sessions.HUMAN and envelope.is_open(question)
        link = debts.link(thread, person, recipient, draft, outcome if is_open_to_person else None)
        return _deposit(thread, recipient, draft, question, link)
