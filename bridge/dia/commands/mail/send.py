"""`dia out` and `dia reply`."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.vocabulary import REF_KINDS, Kind
from dia.core.mail import debts, envelope, sending, threads
from dia.core.mail.envelope import Draft, Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.live import forecast
from dia.live.forecast import Delivery

# A reminder must not make each send read a long backlog.
_READ_FOR_REMINDER = 20


class Posted(Message):
    delivery: Delivery
    # True when this send was a repeat, and the first message is returned.
    repeat: bool


def _body(text: str | None, body: str | None, body_file: str | None, command: Sequence[str]) -> str:
    given = [value for value in (text, body, body_file) if value is not None]
    if len(given) != 1:
        from dia.commands.engine import slips

        problem = (
            "the body is given twice; a text of several words needs quotes" if given else "there is no body"
        )
        raise DiaError(
            "E_USAGE", problem, f"Run: {slips.line(*command)} --body TEXT. With - for TEXT it reads stdin."
        )
    return given[0].removeprefix("\ufeff")


def _listed(to: Sequence[str]) -> list[str]:
    """`--to api,web` and `--to "@api @web"` are lists. A title may have commas and spaces too."""
    found = []
    for typed in to:
        parts = typed.replace(",", " ").split()
        is_list = len(parts) > 1 and (" " not in typed or all(part.startswith("@") for part in parts))
        found += parts if is_list else [typed]
    return found


def _check_no_address(call: Call, to: Sequence[str], text: str | None, subject: str | None) -> None:
    """In `--to @a @b`, the second would be the body."""
    if (
        text is None
        or len(text) > 140
        or text.split() != [text]
        or not addresses.could_be_one(call.store, text)
    ):
        return
    from dia.commands.engine import slips

    flags = [word for each in (*to, text) for word in ("--to", each)]
    command = slips.line("out", *flags, *(["--subject", subject] if subject else []))
    hint = f"Run: {command} --body TEXT. If that word is the body, put --body before it."
    raise DiaError("E_USAGE", f"{text} is an address, and each recipient needs its own --to", hint)


def _refs(typed: Sequence[str]) -> dict[str, str]:
    refs: dict[str, str] = {}
    for ref in typed:
        kind, _, value = ref.partition("=")
        if kind not in REF_KINDS or not value or refs.setdefault(kind, value) != value:
            hint = f"Give KIND=VALUE, each kind once: {', '.join(REF_KINDS)}."
            raise DiaError("E_USAGE", f"--ref cannot be {ref[:60]!r}", hint)
    return refs


class _Recipient(NamedTuple):
    session: Session
    # As the message records it. None for a session that was reached through a group.
    address: str | None


def _recipients(call: Call, to: Sequence[str], force: bool) -> list[_Recipient]:
    """Each once."""
    sending.check_count(len(to))
    found: dict[str, _Recipient] = {}
    for address in sorted(to, key=addresses.is_group):
        if addresses.is_group(address):
            reached = [_Recipient(member, None) for member in addresses.members(call.store, address, call.me)]
        else:
            session = addresses.one(call.store, address, unregistered=force)
            reached = [_Recipient(session, addresses.as_kept(address, session))]
        for each in reached:
            found.setdefault(sessions.forwarded(call.store, each.session)["session_id"], each)
    return list(found.values())


def _in_thread(call: Call, draft: Draft, reply_to: str | None, thread: str | None) -> Draft:
    thread_id = envelope.thread_of(thread) if thread else None
    if reply_to is None:
        return draft._replace(thread_id=thread_id)
    original = threads.get(call.store, reply_to)
    if thread_id not in (None, original["thread_id"]):
        raise DiaError("E_USAGE", f"{reply_to} is not in {thread_id}", "Leave out --thread.")
    return draft._replace(thread_id=original["thread_id"], reply_to=reply_to)


def _plainly_answered(call: Call, draft: Draft, recipient: Session) -> str | None:
    """The one question that a message calls itself the answer to, by its kind or by a subject with `Re:`."""
    is_re = draft.subject[:3].lower() == "re:"
    if draft.is_aside or not (is_re or draft.kind == "reply"):
        return None
    owed = debts.owed_to(
        call.store, call.me["session_id"], sessions.forwarded(call.store, recipient)["session_id"]
    )
    named = [m for m in owed if is_re and m["subject"].removeprefix("Re: ") == draft.subject[3:].strip()]
    meant = named or (owed if draft.kind == "reply" else [])
    return meant[0]["id"] if len(meant) == 1 else None


def _posted(call: Call, message: Message, delivery: Delivery, repeat: bool = False) -> Posted:
    return {**threads.whole(call.store, message), "delivery": delivery, "repeat": repeat}


def _line(call: Call, posted: Posted, meant: Session | None = None) -> str:
    """`meant` is the session that it was sent to, where that has been read already."""
    to_id = posted["to"]["session_id"]
    to = addresses.short(meant) if meant and meant["session_id"] == to_id else addresses.of(call.store, to_id)
    if posted["repeat"]:
        return f"Already sent as {posted['id']} to {to} ({posted['state']}); nothing was sent again."
    others = [answered for answered in posted["answers"] or () if answered != posted["reply_to"]]
    also = f" It answers {others[0]}." if others else ""
    if others and posted["requires_reply"] and envelope.is_owed(threads.get(call.store, others[0])):
        also = f" It asks back about {others[0]}, which you still owe an answer."
    return f"Sent {posted['id']} to {to} ({posted['delivery']['mode']}).{also} {posted['delivery']['hint']}"


def _text(call: Call, posted: Sequence[Posted], meant: Sequence[Session | None] = (None,)) -> str:
    lines = [_line(call, each, session) for each, session in zip(posted, meant, strict=True)]
    # The sender may believe that this was its answer, while the asker goes on waiting.
    is_plain = len(posted) == 1 and not (posted[0]["requires_reply"] or posted[0]["answers"])
    me, to = call.me["session_id"], posted[0]["to"]["session_id"]
    if is_plain and (owed := debts.owed_to(call.store, me, to, most_read=_READ_FOR_REMINDER)):
        lines.append(f"You still owe it a reply: dia reply {owed[0]['id']} --body …")
    return "\n".join(lines)


def _answer(call: Call, posted: Posted, timeout: str, awaited: str | None = None) -> Output[Message]:
    from dia.commands.mail import table, wait

    call.streams.progress(f"{_line(call, posted)} Waiting for the answer.")
    try:
        return wait.answer_to(call, awaited or posted["id"], timeout or table.DEFAULT_WAIT)
    except DiaError as error:
        # The tool shows no progress, and a caller who took this for a failed send would send again.
        raise DiaError(
            error.code, f"sent as {posted['id']}, but {error.message.replace(posted['id'], 'it')}", error.hint
        ) from None


def out(
    call: Call,
    *,
    to: Sequence[str],
    subject: str | None = None,
    text: str | None = None,
    body: str | None = None,
    body_file: str | None = None,
    kind: Kind | None = None,
    requires_reply: bool = False,
    deadline: str | None = None,
    reply_to: str | None = None,
    thread: str | None = None,
    ref: Sequence[str] = (),
    idempotency_key: str | None = None,
    no_wake: bool = False,
    wake: bool = False,
    wait: str | None = None,
    force: bool = False,
) -> Output[Posted | list[Posted] | Message]:
    store, me, to = call.store, call.me, _listed(to)
    _check_no_address(call, to, text, subject)
    is_many = len(to) > 1 or addresses.is_group(to[0])
    if wake and no_wake:
        raise DiaError("E_USAGE", "--wake and --no-wake contradict each other", "Give one of them.")
    if wait is not None and is_many:
        raise DiaError("E_USAGE", "--wait takes one recipient", "Send first, then `dia wait ID` for each.")
    if wait:
        times.parse_time("--wait", wait, store.now())
    command = [
        "out",
        *(word for each in to for word in ("--to", each)),
        *(["--subject", subject] if subject else []),
    ]
    draft = Draft.titled(_body(text, body, body_file, command), subject)._replace(
        kind=kind or "notify",
        is_aside=kind == "notify",
        requires_reply=requires_reply or kind in ("question", "handoff") or (deadline, wait) != (None, None),
        deadline=None
        if deadline is None
        else times.stamp(times.parse_time("--deadline", deadline, store.now())),
        refs=_refs(ref),
        key=idempotency_key,
    )
    # With the checksum, a send that differs is known to without reading the previous one.
    checksum = zlib.crc32(f"{subject}\n{draft.body}".encode())
    typed = (
        to,
        draft.kind,
        draft.requires_reply,
        deadline,
        reply_to,
        thread,
        list(ref),
        no_wake,
        wake,
        checksum,
    )
    with store.keeping_open(layout.COLLAB):
        recipients, answered = _recipients(call, to, force), reply_to
        if not (is_many or reply_to or thread):
            answered = _plainly_answered(call, draft, recipients[0].session)
        draft = _in_thread(call, draft, answered, thread)
        letters = [
            (session, draft._replace(wake=not no_wake and (wake or address is not None), address=address))
            for session, address in recipients
        ]
        outlooks = [forecast.delivery(store, recipient, wake=letter.wake) for recipient, letter in letters]
        sent = sending.send(store, me, letters, repr(typed))
    posted = [
        _posted(call, each.message, outlook, each.is_repeat)
        for each, outlook in zip(sent, outlooks, strict=True)
    ]
    if wait is not None:
        return _answer(call, posted[0], wait)
    return Output(
        posted if is_many else posted[0],
        lambda: _text(call, posted, [session for session, _ in recipients]),
        next_steps=[f"dia wait {each['id']}" for each in posted if each["requires_reply"]],
        rest="all were sent; see dia sent",
    )


def _check_no_address_for_id(call: Call, typed: str) -> None:
    if envelope.is_message_id(typed) or not addresses.could_be_one(call.store, typed):
        return
    asker = sessions.forwarded(call.store, addresses.one(call.store, typed))
    owed = debts.owed_to(call.store, call.me["session_id"], asker["session_id"])
    command = f"dia reply {owed[0]['id']}" if owed else f"dia out --to {addresses.short(asker)}"
    raise DiaError(
        "E_USAGE", "`dia reply` takes a message's id, and not an address", f"Run: {command} --body TEXT"
    )


def _own_question(call: Call, thread_id: str) -> str | None:
    """After clarifying its own question, a session still waits for the answer to that."""
    me = call.me["session_id"]
    with threads.locked(call.store, thread_id) as thread:
        asked = (m for m in thread.messages() if m["from"]["session_id"] == me and envelope.is_owed(m))
        return next((message["id"] for message in asked), None)


def reply(
    call: Call,
    *,
    message_id: str,
    text: str | None = None,
    body: str | None = None,
    body_file: str | None = None,
    needs_info: bool = False,
    kind: str = "reply",
    wait: str | None = None,
) -> Output[Posted | Message]:
    from dia.core.mail import answering

    store, me, words = call.store, call.me, _body(text, body, body_file, ["reply", message_id])
    _check_no_address_for_id(call, message_id)
    original, asks = threads.get(store, message_id), kind == "question"
    awaited = None
    if wait is not None and not (asks or needs_info):
        awaited = _own_question(call, original["thread_id"])
        asks = awaited is None
    if wait:
        times.parse_time("--wait", wait, store.now())
    outlook = forecast.delivery(store, debts.asker_of(store, original), wake=True)
    sent = answering.reply(store, me, message_id, words, needs_info=needs_info, asks=asks)
    posted = _posted(call, sent.message, outlook, sent.is_repeat)
    if wait is not None:
        return _answer(call, posted, wait, awaited)
    next_steps = [f"dia wait {posted['id']}"] if posted["requires_reply"] else []
    return Output(posted, lambda: _text(call, [posted]), next_steps=next_steps)
