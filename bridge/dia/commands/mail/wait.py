"""`dia wait` and `dia watch`."""

import math
from collections.abc import Callable

from dia.commands.engine import rendering
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.mail import reading, showing, table
from dia.commands.text import mail_text
from dia.core.base import times
from dia.core.mail import envelope, handling, mailbox, threads
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.store import layout
from dia.live import offers, waiting


def _wait(call: Call, until: float) -> waiting.Wait:
    handling.escalate_overdue(call.store)
    call.streams.begin_waiting()
    return waiting.Wait(
        call.store, call.me["session_id"], until, lambda: call.program.watches, call.streams.is_cancelled
    )


def _until(call: Call, timeout: str) -> float:
    now, longest = call.store.now(), call.request.longest_wait
    return min(times.parse_time("--timeout", timeout, now), now + (math.inf if longest is None else longest))


def _announce(call: Call, awaited: str, may_mark: bool) -> Callable[[], bool]:
    """Returns a test of whether the session's own model will read the result."""
    if not may_mark:
        return lambda: False
    return call.held.enter_context(waiting.announced(call.store, call.me["session_id"], awaited))


def answer_to(call: Call, message_id: str, timeout: str, *, may_mark: bool = True) -> Output[Message]:
    store, me, until = call.store, call.me["session_id"], _until(call, timeout)
    asked = threads.get(store, message_id)
    showing.check_own(call, asked)
    is_for_peer = not sessions.is_person(asked["to"]["session_id"])
    if is_for_peer:
        waiting.check_budget(store, me)
    is_read = _announce(call, message_id, may_mark)
    answer = waiting.for_answer(_wait(call, until), message_id)
    if is_for_peer:
        waiting.spend_budget(store, me)
    return showing.answer(call, answer, mark=is_read())


def new_mail(call: Call, timeout: str, *, may_mark: bool) -> Output[list[Message]]:
    store, me, until = call.store, call.me["session_id"], _until(call, timeout)
    waiting.check_budget(store, me)
    is_read = _announce(call, offers.ANY_MAIL, may_mark)
    mail = waiting.for_mail(_wait(call, until))
    waiting.spend_budget(store, me)
    return showing.new_mail(call, mail, mark=is_read())


def wait(
    call: Call, *, message_id: str | None = None, timeout: str = table.DEFAULT_WAIT
) -> Output[Message | list[Message]]:
    if message_id is None:
        return new_mail(call, timeout, may_mark=reading.may_mark(call))
    return answer_to(call, message_id, timeout, may_mark=reading.may_mark(call))


def watch(call: Call) -> Output[Message]:
    """Prints one message at a time, and marks none: it may be a person looking on."""
    store, me = call.store, call.me["session_id"]
    known = {message["id"] for message in mailbox.inbox(store, me) if not envelope.is_new(message)}
    for _ in waiting.looks(_wait(call, math.inf), every=10):
        present = set(store.keys(layout.inbox(me)))
        for message in mailbox.inbox(store, me, present - known):
            whole = threads.whole(store, message)
            text = (
                rendering.json_text(whole)
                if call.as_json
                else rendering.safe_text(mail_text.Reader(call).block(whole)) + "\n"
            )
            call.streams.write(text)
        known = present
    raise AssertionError("it ends only with its process")
