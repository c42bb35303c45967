"""`dia wait` and `dia watch`."""

import math

from dia.commands.engine import runner
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.mail import reading, table
from dia.commands.text import mail_text
from dia.core.base import times
from dia.core.mail import envelope, handling, mailbox, threads
from dia.core.mail.envelope import Message
from dia.core.store import layout
from dia.live import offers, waiting


def _wait(call: Call, until: float) -> waiting.Wait:
    handling.escalate_overdue(call.store)
    if (longest := call.request.longest_wait) is not None:
        until = min(until, call.store.now() + longest)
    call.streams.begin_waiting()
    return waiting.Wait(
        call.store, call.me["session_id"], until, lambda: call.program.watches, call.streams.is_cancelled
    )


def answer_to(call: Call, message_id: str, timeout: str) -> Output[Message]:
    store, me = call.store, call.me["session_id"]
    until = times.parse_time("--timeout", timeout, store.now())
    envelope.split_id(message_id)
    call.held.enter_context(waiting.announced(store, me, message_id))
    (answer,) = reading.shown(call, [waiting.for_answer(_wait(call, until), message_id)], mark=True)
    return Output(answer, lambda: mail_text.block(answer, store.now(), whole=True))


def new_mail(call: Call, timeout: str) -> Output[list[Message]]:
    store, may_mark = call.store, reading.may_mark(call)
    until = times.parse_time("--timeout", timeout, store.now())
    if may_mark:
        call.held.enter_context(waiting.announced(store, call.me["session_id"], offers.ANY_MAIL))
    mail = reading.shown(call, waiting.for_mail(_wait(call, until)), mark=may_mark)
    return Output(mail, lambda: "\n\n".join(mail_text.block(message, store.now()) for message in mail))


def wait(
    call: Call, *, message_id: str | None = None, timeout: str = table.DEFAULT_WAIT
) -> Output[Message | list[Message]]:
    return new_mail(call, timeout) if message_id is None else answer_to(call, message_id, timeout)


def watch(call: Call) -> Output[Message]:
    """Prints one message at a time, and marks none: it may be a person looking on."""
    store, me = call.store, call.me["session_id"]
    known = {message["id"] for message in mailbox.inbox(store, me) if not envelope.is_new(message)}
    for _ in waiting.looks(_wait(call, math.inf), every=10):
        present = set(store.keys(layout.inbox(me)))
        for message in mailbox.inbox(store, me, present - known):
            whole = threads.whole(store, message)
            text = (
                runner.json_text(whole)
                if call.as_json
                else runner.safe_text(mail_text.block(whole, store.now())) + "\n"
            )
            call.streams.write(text)
        known = present
    raise AssertionError("it ends only with its process")
