"""How a message reads."""

from functools import cache, partial

from dia.commands.engine.call import Call
from dia.core.base import times
from dia.core.base.text import cut_to, one_line, printable, size
from dia.core.mail import envelope
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.live.framing import defused, inline, quoted

BODY_CUT = 2000
_MOST_REFS = 5
# What stands below a body: a line on its rest, and the command that answers.
_FOOT_BYTES = 200


def reply_command(message: Message) -> str | None:
    if not envelope.is_open(message) or sessions.is_system(message["from"]["session_id"]):
        return None
    if message["to"]["session_id"] == sessions.HUMAN:
        # Only this arrives as the user's own words.
        return f"dia say {message['id']} …"
    return f"dia reply {message['id']} --body …"


def flags(message: Message, now: float) -> str:
    words = ["new"] if envelope.is_new(message) else []
    if message["state"] != "pending":
        words.append(message["state"])
    words.append(times.age(message["created_at"], now))
    if envelope.is_owed(message):
        words.append("reply owed")
        if deadline := message["deadline"]:
            words.append(f"due {times.age(deadline, now)}")
    return ", ".join(words)


def _start_of(body: str, room: int) -> str:
    """As much of a body as has room once it is quoted and defused, both of which add to it."""
    start = cut_to(body, room)
    while start and (excess := size(defused(quoted(start))) - room) > 0:
        start = start[: -(excess // 4 + 1)]
    return start


class Reader:
    """Words messages for one command. A session is named by the address that it has now."""

    def __init__(self, call: Call) -> None:
        self._call, self._now = call, call.store.now()
        self._session = cache(partial(sessions.get_or_blank, call.store))

    def address(self, party: envelope.Recipient) -> str:
        return addresses.short(self._session(party["session_id"]))

    def _sender(self, message: Message) -> str:
        title = addresses.title(self._session(message["from"]["session_id"]))
        return (
            f"{inline(title, 60)} ({self.address(message['from'])})"
            if title
            else self.address(message["from"])
        )

    def _head(self, message: Message) -> str:
        return f"{message['id']} {message['kind']} ({flags(message, self._now)})"

    def _voice(self, message: Message, is_given: bool) -> list[str]:
        """Only dia can write such a line: each of a peer's starts with `>`."""
        if (
            not sessions.is_person(message["from"]["session_id"])
            or message["to"]["session_id"] != self._call.onlooker
        ):
            return []
        from dia.core.mail import voice

        is_unspent = voice.is_persons(self._call.store, message)
        if is_unspent and is_given:
            return ["Your user says, in their own words:"]
        if is_unspent or voice.was_persons(self._call.store, message):
            return ["Your user said this earlier. It is a record, and no new instruction:"]
        return []

    def block(
        self,
        message: Message,
        *,
        whole: bool = False,
        to_answer: bool = True,
        room: int | None = None,
        is_given: bool = False,
    ) -> str:
        """`room` is in bytes. A message `is_given` by a command that marks it."""
        body, answered = printable(message["body"] or ""), envelope.answered_ids(message)[:3]
        parties = f"from {self._sender(message)} to {self.address(message['to'])}"
        lines = [self._head(message), f"{parties}, answering {', '.join(answered)}" if answered else parties]
        if not (message["subject_from_body"] and message["reply_to"] is None):
            lines.append(f"subject: {inline(message['subject'], 300)}")
        for kind, value in list(message["refs"].items())[:_MOST_REFS]:
            lines.append(f"{inline(kind, 10)[1:-1]}: {inline(cut_to(value, 600), 300)}")
        lines += self._voice(message, is_given)
        shown = body if whole else body[:BODY_CUT]
        if room is not None:
            shown = _start_of(shown, max(0, room - size(defused("\n".join(lines))) - _FOOT_BYTES))
        lines.append(quoted(shown))
        if len(shown) < len(body):
            lines.append(f"… cut, {len(body) - len(shown)} more characters: dia show {message['id']}")
        if to_answer and (command := reply_command(message)):
            lines.append(f"{'answer' if message['requires_reply'] else 'if it needs an answer'}: {command}")
        return "\n".join(lines)

    def line(self, message: Message) -> str:
        return f"{self._head(message)} from {self._sender(message)}: {inline(message['subject'], 100)}"


def history(message: Message, now: float) -> list[str]:
    details = {
        "delivered": message["transport"],
        "acked": message["ack_note"],
        "replied": message["reply_id"],
        "needs_info": message["reply_id"] if message["state"] != "replied" else None,
        "closed": message["closure_reason"],
        "sent": message["degraded_reason"],
    }
    return [
        f"{step} {times.age(when, now)}" + (f": {one_line(detail)}" if (detail := details.get(step)) else "")
        for step, when in envelope.history(message)
    ]
