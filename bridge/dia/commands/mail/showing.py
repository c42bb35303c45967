"""Gives mail to a command's caller. What does not fit an agent's budget is neither shown nor marked."""

from collections.abc import Sequence

from dia.commands.engine import paging, rendering
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.mail import reading
from dia.commands.text.mail_text import Reader
from dia.core.base.errors import DiaError
from dia.core.base.text import plural, size
from dia.core.mail import envelope, privacy, threads
from dia.core.mail.envelope import Message

# The rest of the budget is for a command's own lines below the mail.
ROOM = paging.TEXT_BYTES - 100


def may_read(call: Call, message: Message) -> bool:
    return call.may("oversight") or privacy.is_own(call.store, call.onlooker, message)


def check_own(call: Call, message: Message) -> None:
    if not may_read(call, message):
        problem = f"{message['id']} is other sessions' mail"
        raise DiaError("E_NOT_RECIPIENT", problem, "Ask one of them. `dia in` and `dia sent` list your own.")


class Batch:
    """The first of these messages that fit, whole. They are marked once they have been printed."""

    def __init__(
        self, call: Call, mail: Sequence[Message], *, mark: bool, whole: bool = False, room: int = ROOM
    ) -> None:
        self._reader, self._whole, self._is_given = Reader(call), whole, mark
        self._room = room if call.is_bounded else None
        self._texts: dict[str, str] = {}
        # JSON in an agent's shell is whole, but its host may cut it, so only the start counts as shown.
        is_measured = call.is_bounded or (not call.may("oversight") and call.request.wants == "text")
        count = self._count_fitting(call, mail, room) if is_measured else len(mail)
        unmarked = [] if call.is_bounded else [threads.whole(call.store, message) for message in mail[count:]]
        self.messages = [*reading.shown(call, mail[:count], mark=mark), *unmarked]

    def _count_fitting(self, call: Call, mail: Sequence[Message], room: int) -> int:
        """The first always counts: its text is cut to fit, and says how to get the rest."""
        for count, stored in enumerate(mail):
            message = threads.whole(call.store, stored)
            room -= (
                size(
                    rendering.json_text(message) if call.as_json else rendering.safe_text(self._text(message))
                )
                + 2
            )
            if room < 0:
                return max(count, 1)
        return len(mail)

    def _text(self, message: Message) -> str:
        if message["id"] not in self._texts:
            is_dealt_with = message["state"] == "acked" or not envelope.is_open(message)
            self._texts[message["id"]] = (
                self._reader.line(message)
                if is_dealt_with and not (self._whole or envelope.is_new(message))
                else self._reader.block(message, whole=self._whole, room=self._room, is_given=self._is_given)
            )
        return self._texts[message["id"]]

    def texts(self) -> list[str]:
        return list(map(self._text, self.messages))

    def rest(self) -> str | None:
        """For JSON through the tool, where one message may be too long."""
        return f"dia show {self.messages[0]['id']}" if self.messages else None


def new_mail(call: Call, mail: Sequence[Message], *, mark: bool) -> Output[list[Message]]:
    batch = Batch(call, mail, mark=mark)
    left = len(mail) - len(batch.messages)
    more = [f"… {plural(left, 'more new message')}: dia in"] if left else []
    return Output(
        batch.messages,
        lambda: "\n\n".join([*batch.texts(), *more]),
        rest=batch.rest(),
        left_out="".join(more),
    )


def answer(call: Call, message: Message, *, mark: bool) -> Output[Message]:
    check_own(call, message)
    batch = Batch(call, [message], mark=mark, whole=True)
    return Output(batch.messages[0], lambda: batch.texts()[0], rest=batch.rest())
