"""`dia in`."""

from functools import partial

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.engine.paging import Window
from dia.commands.engine.rendering import safe_text
from dia.commands.mail import reading, showing
from dia.commands.text import display, mail_text
from dia.core.base import times
from dia.core.base.text import plural, size
from dia.core.mail import envelope, handling, mailbox
from dia.core.mail.envelope import Message
from dia.core.work import claims
from dia.live.framing import inline

DEFAULT_LIMIT = 20


def _order(began: int, message: Message) -> tuple[bool, bool, bool]:
    """New mail first. What the earlier parts of this listing marked keeps its place."""
    shown = message["delivered_at"]
    is_new = shown is None or round(times.instant(shown) * 1000) >= began
    return not envelope.is_open(message), not is_new, not envelope.is_owed(message)


def _claims_line(call: Call) -> str:
    held = claims.of_others(call.store, call.me["session_id"], call.repo.scope)
    if not held:
        return "Nobody else holds a claim in this repository."
    first = [f"{inline(claim['path'], 60)} ({display.address(call, claim['holder'])})" for claim in held[:3]]
    more = ["… (dia claims)"] if len(held) > 3 else []
    return f"Others hold {plural(len(held), 'claim')} here: {', '.join([*first, *more])}"


def _rest_line(call: Call, left: list[Message], flags: str, is_marking: bool) -> list[str]:
    if not left:
        return []
    new = sum(map(envelope.is_new, left))
    # New mail comes first, so the same command gets to it, unless nothing is marked.
    cursor = "" if new == len(left) and is_marking else f" --cursor {call.window.next}"
    return [f"… {len(left)} more, {new} of them new: dia in{flags}{cursor}"]


def inbox(
    call: Call,
    *,
    unread: bool = False,
    everything: bool = False,
    limit: str | None = None,
    cursor: str | None = None,
) -> Output[list[Message]]:
    store, me = call.store, call.me["session_id"]
    if cursor is not None:
        call.window = Window(call.request.limit, cursor, store.now())
    count = display.count_wanted(call, limit, DEFAULT_LIMIT)
    handling.escalate_overdue(store)
    mail, may_mark = mailbox.inbox(store, me), reading.may_mark(call)
    closed = handling.close_stale(store, mail) if may_mark else set()
    mail = [message for message in mail if message["id"] not in closed]
    if unread:
        mail = list(filter(envelope.is_unread, mail))
    elif everything:
        mail += mailbox.finished(store, me)
    mail.sort(key=partial(_order, call.window.began))
    start, claims_line = call.window.start(mail), "" if call.as_json else _claims_line(call)
    room = showing.ROOM - size(safe_text(claims_line))
    wanted = mail[start : start + (count or len(mail))]
    batch = showing.Batch(call, wanted, mark=may_mark, room=room)
    end = start + len(batch.messages)
    call.window.end(mail, end)
    more = _rest_line(call, mail[end:], " --unread" if unread else " --all" if everything else "", may_mark)
    nothing = f"No {'unread' if unread else 'open'} mail for {display.address(call, me)}."
    commands = (mail_text.reply_command(message) for message in batch.messages if message["requires_reply"])
    return Output(
        batch.messages,
        lambda: "\n\n".join([*(batch.texts() or [nothing]), *more, claims_line]),
        next_steps=list(filter(None, commands)),
        rest=batch.rest(),
        left_out=more[0] if len(batch.messages) < len(wanted) else None,
    )
