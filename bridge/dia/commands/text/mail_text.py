"""How a message reads."""

from dia.core.base import times
from dia.core.base.text import one_line
from dia.core.mail import envelope
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.live.framing import inline, quoted

BODY_CUT = 2000


def _party(party: envelope.Recipient) -> str:
    name, session_id = party["display_name"], party["session_id"]
    return session_id if name == session_id else f"{inline(name, 60)} ({session_id})"


def reply_command(message: Message) -> str | None:
    if not envelope.is_open(message) or message["from"]["session_id"] == sessions.SYSTEM:
        return None
    return f"dia reply {message['id']} --body …"


def flags(message: Message, now: float) -> str:
    words = ["new"] * envelope.is_new(message) + [message["state"]] * (message["state"] != "pending")
    words.append(times.age(message["created_at"], now))
    if envelope.is_owed(message):
        words.append("reply owed")
        if deadline := message["deadline"]:
            words.append(f"due {times.age(deadline, now)}")
    return ", ".join(words)


def block(message: Message, now: float, *, whole: bool = False, to_answer: bool = True) -> str:
    body = message["body"] or ""
    lines = [
        f"{message['id']} {message['kind']} ({flags(message, now)})",
        f"from {_party(message['from'])} to {message['to']['session_id']}",
        f"subject: {inline(message['subject'], 300)}",
        *(f"{inline(kind, 20)[1:-1]}: {inline(value, 300)}" for kind, value in message["refs"].items()),
        quoted(body if whole else body[:BODY_CUT]),
    ]
    if not whole and len(body) > BODY_CUT:
        lines.append(f"… cut, {len(body) - BODY_CUT} more characters: dia show {message['id']}")
    if to_answer and (command := reply_command(message)):
        lines.append(f"{'answer' if message['requires_reply'] else 'if it needs an answer'}: {command}")
    return "\n".join(lines)


def line(message: Message, now: float) -> str:
    head = f"{message['id']} {message['kind']} ({flags(message, now)}) from {_party(message['from'])}"
    return f"{head}: {inline(message['subject'], 100)}"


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
