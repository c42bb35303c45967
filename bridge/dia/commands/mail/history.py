"""`dia show`, `dia sent` and `dia thread`. They mark nothing."""

from dia.commands.engine import paging, rendering
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.mail import showing
from dia.commands.text import display, mail_text
from dia.core.base import times
from dia.core.base.text import plural, size
from dia.core.mail import envelope, handling, mailbox, threads
from dia.core.mail.envelope import Message
from dia.live.framing import inline

# For the lines that say how many messages are left out.
_ROOM_FOR_COUNTS = 120


def show(call: Call, *, message_id: str) -> Output[Message]:
    store, me = call.store, call.onlooker
    handling.escalate_overdue(store)
    message = threads.whole(store, threads.get(store, message_id))
    showing.check_own(call, message)

    def render() -> str:
        text = mail_text.Reader(call).block(message, whole=True, to_answer=message["to"]["session_id"] == me)
        return "\n".join([text, f"thread {message['thread_id']}", *mail_text.history(message, store.now())])

    return Output(message, render)


def sent(call: Call, *, everything: bool = False, limit: str | None = None) -> Output[list[Message]]:
    store, me = call.store, call.me["session_id"]
    handling.escalate_overdue(store)
    found = mailbox.sent_open(store, me) + (mailbox.sent_finished(store, me) if everything else [])
    chosen, more = display.cut(call, sorted(found, key=lambda message: not envelope.is_owed(message)), limit)
    reader = mail_text.Reader(call)
    rows = [
        (
            message["id"],
            f"to {reader.address(message['to'])}",
            f"{message['state']}, reply owed" if envelope.is_owed(message) else message["state"],
            times.age(message["created_at"], store.now()),
            inline(message["subject"], 60)
            + (f" note: {inline(note, 300)}" if (note := message["ack_note"]) else ""),
        )
        for message in chosen
    ]
    whole = [threads.whole(store, message) for message in chosen]
    return Output(whole, lambda: "\n".join(display.columns(rows) + more) or "Nothing that you sent is open.")


def thread(call: Call, *, thread_id: str, limit: str | None = None) -> Output[list[Message]]:
    store = call.store
    handling.escalate_overdue(store)
    with threads.locked(store, thread_id) as found:
        messages = found.messages()
    if not messages or not any(thread_id in (message["id"], message["thread_id"]) for message in messages):
        raise envelope.not_found("thread or message", thread_id)
    readable = [message for message in messages if showing.may_read(call, message)]
    if not readable:
        showing.check_own(call, messages[0])
    # The end of a conversation matters most.
    reader, latest_first, rows = mail_text.Reader(call), readable[::-1], display.DEFAULT_ROWS
    if call.is_bounded:
        blocks = (reader.block(threads.whole(store, m), to_answer=False) for m in latest_first[:rows])
        sizes = [size(rendering.safe_text(block)) + 2 for block in blocks]
        rows = max(1, paging.count_fitting(sizes, paging.TEXT_BYTES - _ROOM_FOR_COUNTS))
    latest, more = display.cut(call, latest_first, limit, rows)
    if hidden := len(messages) - len(readable):
        more.append(f"{plural(hidden, 'message')} between other sessions left out.")
    whole = [threads.whole(store, message) for message in reversed(latest)]
    return Output(whole, lambda: "\n\n".join(more + [reader.block(m, to_answer=False) for m in whole]))
