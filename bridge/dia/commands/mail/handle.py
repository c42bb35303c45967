"""`dia ack` and `dia close`."""

from collections.abc import Sequence

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.mail import handling, threads
from dia.core.mail.envelope import Message


def _output(call: Call, typed: Sequence[str], changed: list[Message]) -> Output[Message | list[Message]]:
    messages = [threads.whole(call.store, message) for message in changed]
    lines = [f"{message['id']} is {message['state']}." for message in messages]
    return Output(messages if len(typed) > 1 else messages[0], lambda: "\n".join(lines))


def ack(
    call: Call, *, message_ids: Sequence[str], note: str | None = None
) -> Output[Message | list[Message]]:
    return _output(call, message_ids, handling.ack(call.store, call.me, message_ids, note))


def close(call: Call, *, message_ids: Sequence[str], reason: str = "done") -> Output[Message | list[Message]]:
    return _output(call, message_ids, handling.close(call.store, call.me, message_ids, reason))
