"""`dia out` and `dia reply`."""

import zlib
from collections.abc import Sequence

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.vocabulary import REF_KINDS, Kind
from dia.core.mail import envelope, sending, threads
from dia.core.mail.envelope import Draft, Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session
from dia.live import forecast
from dia.live.forecast import Delivery


class Posted(Message):
    delivery: Delivery
    # True when this send was a repeat, and the first message is returned.
    repeat: bool


def _body(text: str | None, body: str | None, body_file: str | None) -> str:
    given = [value for value in (text, body, body_file) if value is not None]
    if len(given) != 1:
        raise DiaError(
            "E_USAGE", "give the body once", "Use --body TEXT, --body-file PATH, or --body - for stdin."
        )
    return given[0].removeprefix("\ufeff")


def _refs(typed: Sequence[str]) -> dict[str, str]:
    refs: dict[str, str] = {}
    for ref in typed:
        kind, _, value = ref.partition("=")
        if kind not in REF_KINDS or not value or refs.setdefault(kind, value) != value:
            hint = f"Give KIND=VALUE, each kind once: {', '.join(REF_KINDS)}."
            raise DiaError("E_USAGE", f"--ref cannot be {ref[:60]!r}", hint)
    return refs


def _recipients(call: Call, to: Sequence[str], force: bool) -> list[tuple[Session, bool]]:
    """Each recipient once, and whether it was named rather than reached through a group."""
    sending.check_count(len(to))
    found: dict[str, tuple[Session, bool]] = {}
    for address in sorted(to, key=addresses.is_group):
        if addresses.is_group(address):
            reached = [(member, False) for member in addresses.members(call.store, address, call.me)]
        else:
            reached = [(addresses.one(call.store, address, unregistered=force), True)]
        for session, is_named in reached:
            found.setdefault(sessions.forwarded(call.store, session)["session_id"], (session, is_named))
    return list(found.values())


def _placed(call: Call, draft: Draft, reply_to: str | None, thread: str | None) -> Draft:
    thread_id = envelope.thread_of(thread) if thread else None
    if reply_to is None:
        return draft._replace(thread_id=thread_id)
    from dia.core.mail import handling

    original = threads.get(call.store, reply_to)
    if thread_id not in (None, original["thread_id"]):
        raise DiaError("E_USAGE", f"{reply_to} is not in {thread_id}", "Leave out --thread.")
    hops = handling.next_hop(call.store, original)
    return draft._replace(thread_id=original["thread_id"], reply_to=reply_to, hops=hops)


def _posted(call: Call, message: Message, delivery: Delivery, repeat: bool = False) -> Posted:
    return {**threads.whole(call.store, message), "delivery": delivery, "repeat": repeat}


def _line(posted: Posted) -> str:
    to = addresses.short_id(posted["to"]["session_id"])
    if posted["repeat"]:
        return f"Already sent as {posted['id']} to {to} ({posted['state']}); nothing was sent again."
    return f"Sent {posted['id']} to {to} ({posted['delivery']['mode']}). {posted['delivery']['hint']}"


def out(
    call: Call,
    *,
    to: Sequence[str],
    subject: str,
    text: str | None = None,
    body: str | None = None,
    body_file: str | None = None,
    kind: Kind = "notify",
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
    store, me = call.store, call.me
    is_many = len(to) > 1 or addresses.is_group(to[0])
    if wake and no_wake:
        raise DiaError("E_USAGE", "--wake and --no-wake contradict each other", "Give one of them.")
    if wait is not None and is_many:
        raise DiaError("E_USAGE", "--wait takes one recipient", "Send first, then `dia wait ID` for each.")
    if wait:
        times.parse_time("--wait", wait, store.now())
    draft = Draft(
        subject,
        _body(text, body, body_file),
        kind,
        requires_reply=requires_reply or kind in ("question", "handoff") or (deadline, wait) != (None, None),
        deadline=None
        if deadline is None
        else times.stamp(times.parse_time("--deadline", deadline, store.now())),
        refs=_refs(ref),
        key=idempotency_key,
    )
    draft = _placed(call, draft, reply_to, thread)
    letters = [
        (recipient, draft._replace(wake=not no_wake and (is_named or wake)))
        for recipient, is_named in _recipients(call, to, force)
    ]
    outlooks = [forecast.delivery(store, recipient, wake=letter.wake) for recipient, letter in letters]
    given = [list(to), kind, draft.requires_reply, deadline, reply_to, thread, list(ref), no_wake, wake]
    # With this, a send that differs is known to without reading the previous one.
    checksum = zlib.crc32(f"{subject}\n{draft.body}".encode())
    sent = sending.send(store, me, letters, [*given, checksum])
    posted = [
        _posted(call, each.message, outlook, each.is_repeat)
        for each, outlook in zip(sent, outlooks, strict=True)
    ]
    if wait is not None:
        from dia.commands.mail import table
        from dia.commands.mail.wait import answer_to

        return answer_to(call, posted[0]["id"], wait or table.DEFAULT_WAIT)
    return Output(
        posted if is_many else posted[0],
        lambda: "\n".join(map(_line, posted)),
        next_steps=[f"dia wait {each['id']}" for each in posted if each["requires_reply"]],
    )


def reply(
    call: Call,
    *,
    message_id: str,
    text: str | None = None,
    body: str | None = None,
    body_file: str | None = None,
    needs_info: bool = False,
) -> Output[Posted]:
    from dia.core.mail import handling

    store, me, words = call.store, call.me, _body(text, body, body_file)
    asker = sessions.get_or_blank(store, threads.get(store, message_id)["from"]["session_id"])
    outlook = forecast.delivery(store, asker, wake=True)
    posted = _posted(call, handling.reply(store, me, message_id, words, needs_info=needs_info), outlook)
    return Output(posted, lambda: _line(posted))
