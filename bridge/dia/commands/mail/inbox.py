"""`dia in`."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.mail import reading
from dia.commands.text import display, mail_text
from dia.core.base.text import plural
from dia.core.mail import envelope, handling, mailbox
from dia.core.mail.envelope import Message
from dia.core.upkeep.reports import Collected, LegacyMessage
from dia.core.work import claims
from dia.live.framing import inline

DEFAULT_LIMIT = 20


def _group(message: Message) -> int:
    return [envelope.is_owed(message), envelope.is_new(message), envelope.is_open(message), True].index(True)


def _claims_line(call: Call) -> str:
    held = claims.of_others(call.store, call.me["session_id"], call.repo.scope)
    if not held:
        return "Nobody else holds a claim in this repository."
    first = ", ".join(
        f"{inline(claim['path'], 60)} ({display.address(call, claim['holder'])})" for claim in held[:3]
    )
    return f"Others hold {plural(len(held), 'claim')} here: {first}{', … (dia claims)' * (len(held) > 3)}"


def open_mail(
    call: Call, *, unread: bool = False, everything: bool = False, limit: str | None = None
) -> Output[list[Message]]:
    store, me = call.store, call.me["session_id"]
    handling.escalate_overdue(store)
    mail, may_mark = mailbox.inbox(store, me), reading.may_mark(call)
    closed = handling.close_stale(store, mail) if may_mark else set()
    mail = [message for message in mail if message["id"] not in closed]
    if unread:
        mail = [message for message in mail if message["state"] in envelope.UNREAD]
    elif everything:
        mail += mailbox.finished(store, me)
    chosen, more = display.cut(call, sorted(mail, key=_group), limit, DEFAULT_LIMIT)
    shown = reading.shown(call, chosen, mark=may_mark)

    def render() -> str:
        now = store.now()
        parts = [
            mail_text.line(message, now)
            if message["state"] == "acked" or not envelope.is_open(message)
            else mail_text.block(message, now)
            for message in shown
        ]
        nothing = f"No {'unread' if unread else 'open'} mail for {me}."
        return "\n\n".join([*(parts or [nothing]), *more, _claims_line(call)])

    commands = (mail_text.reply_command(message) for message in shown if message["requires_reply"])
    return Output(shown, render, next_steps=list(filter(None, commands)))


def inbox(
    call: Call, *, unread: bool, everything: bool, limit: str | None, legacy: bool, gc: bool
) -> Output[list[Message] | list[LegacyMessage] | Collected]:
    if not (legacy or gc):
        return open_mail(call, unread=unread, everything=everything, limit=limit)
    from dia.commands.upkeep import gc as upkeep

    return upkeep.gc(call) if gc else upkeep.legacy_mail(call, limit)
