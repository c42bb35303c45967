"""A message, and the states that it goes through. No I/O."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import Name, SessionId, one_line, printable, shorten
from dia.core.base.times import Instant
from dia.core.base.vocabulary import Kind

# Only mail between machines has the newest, so that the rest stays readable for an older dia.
SCHEMA = 3
LOCAL_SCHEMA = 2
BODY_LIMIT = 256 * 1024
INLINE_LIMIT = 64 * 1024
LONGEST_THREAD = 99_999
# In a thread that crosses machines, a `seq` is the machine's number times this, plus the message's place.
PER_MACHINE = LONGEST_THREAD + 1
DERIVED_SUBJECT = 80

State = Literal["pending", "delivered", "acked", "needs_info", "escalated", "replied", "closed"]

UNREAD = ("pending", "delivered")
OPEN = (*UNREAD, "acked", "needs_info", "escalated")

# Each step: the states that it changes, and the field that records when it first happened.
_STEPS: dict[State, tuple[tuple[str, ...], str]] = {
    "delivered": (("pending",), "delivered_at"),
    "acked": (UNREAD, "acked_at"),
    "needs_info": (OPEN, "needs_info_at"),
    "escalated": (OPEN, "escalated_at"),
    "replied": (OPEN, "replied_at"),
    "closed": (OPEN, "closed_at"),
}


def is_message_id(text: str) -> bool:
    return re.fullmatch(r"m-[0-9a-z]{8}-[1-9][0-9]{0,8}", text) is not None


class Recipient(TypedDict):
    session_id: SessionId
    display_name: str
    host: str


class Sender(Recipient):
    cwd: str | None


MessageId = Annotated[str, is_message_id]
_Head = TypedDict(
    "_Head", {"schema": int, "id": MessageId, "thread_id": Name, "seq": int, "from": Sender, "to": Recipient}
)


class Message(_Head):
    kind: Kind
    subject: str
    body: str | None
    body_ref: str | None
    body_bytes: int
    refs: dict[str, str]
    requires_reply: bool
    wake: bool
    deadline: Instant | None
    hops: int
    reply_to: MessageId | None
    reply_id: MessageId | None
    idempotency_key: str
    created_at: Instant
    state: State
    transport: str
    degraded_reason: str | None
    closure_reason: str | None
    ack_note: str | None
    delivered_at: Instant | None
    acked_at: Instant | None
    needs_info_at: Instant | None
    escalated_at: Instant | None
    replied_at: Instant | None
    closed_at: Instant | None
    # Mail from dia 0.1 has none of the fields below.
    # The `@handle` that it was sent to, or else the recipient's id. A handle's mail moves with it.
    address: str | None
    # The messages that it finished or asked back about, which need not be its `reply_to`.
    answers: list[MessageId] | None
    # Its place in an unbroken run of replies that nobody owed.
    unowed_run: int | None
    # Such a subject is as private as the body.
    subject_from_body: bool | None


class Draft(NamedTuple):
    subject: str
    body: str
    kind: Kind = "notify"
    requires_reply: bool = False
    wake: bool = True
    deadline: str | None = None
    refs: Mapping[str, str] = {}
    thread_id: str | None = None
    reply_to: str | None = None
    key: str | None = None
    address: str | None = None
    subject_from_body: bool = False
    # It pays no debt, though it goes to an asker in the question's thread.
    is_aside: bool = False

    @classmethod
    def titled(cls, body: str, subject: str | None = None) -> Draft:
        """With no subject, the body's first line is one."""
        if subject is not None:
            return cls(subject, body)
        first_line = printable(body[:BODY_LIMIT]).strip().partition("\n")[0]
        return cls(shorten(one_line(first_line).strip(), DERIVED_SUBJECT), body, subject_from_body=True)


def message_id(thread_id: str, seq: int) -> str:
    return f"m-{thread_id[3:]}-{seq}"


def place(seq: int) -> tuple[int, int]:
    """Sorts a thread: by each message's place in it, and then by its machine."""
    return seq % PER_MACHINE, seq


def crosses(message: Message) -> bool:
    """Whether one of its parties is on another machine."""
    return "@" in message["from"]["session_id"] or "@" in message["to"]["session_id"]


def not_found(what: str, typed: str) -> DiaError:
    return DiaError(
        "E_NOT_FOUND", f"there is no {what} {shorten(typed, 60)}", "`dia in` and `dia sent` list ids."
    )


def body_too_large() -> DiaError:
    return DiaError("E_TOO_LARGE", "the body is over 256 KiB", "Put the text in a file, and send its path.")


def split_id(typed: str) -> tuple[str, int]:
    """A message's id is its thread's id and its `seq`."""
    if not is_message_id(typed):
        raise not_found("message", typed)
    return f"th-{typed[2:10]}", int(typed[11:])


def thread_of(typed: str) -> str:
    if re.fullmatch(r"th-[0-9a-z]{8}", typed):
        return typed
    if is_message_id(typed):
        return split_id(typed)[0]
    raise not_found("thread", typed)


def advance(message: Message, step: State, when: str) -> None:
    changes, field = _STEPS[step]
    fields: Any = message
    fields[field] = fields[field] or when
    if message["state"] in changes:
        message["state"] = step


def restate(message: Message) -> None:
    """Two machines learn of the steps in different orders. This makes the state depend on none."""
    fields: Any = message
    message["state"] = "pending"
    for step, (_, field) in _STEPS.items():
        if fields[field]:
            advance(message, step, fields[field])


def history(message: Message) -> list[tuple[str, str]]:
    fields: Any = message
    steps = [(step, fields[field]) for step, (_, field) in _STEPS.items() if fields[field]]
    return [("sent", message["created_at"]), *sorted(steps, key=lambda step: times.instant(step[1]))]


def is_open(message: Message) -> bool:
    return message["state"] in OPEN


def is_new(message: Message) -> bool:
    return is_open(message) and message["delivered_at"] is None


def is_unread(message: Message) -> bool:
    """Its recipient has done nothing about it. A deadline that passes does not change that."""
    return is_open(message) and not (message["acked_at"] or message["needs_info_at"])


def answered_ids(message: Message) -> list[str]:
    """Whoever waits for the answer to one of these is waiting for this message."""
    if message["answers"] is None:
        return [message["reply_to"]] if message["reply_to"] else []
    return message["answers"]


def is_owed(message: Message) -> bool:
    return is_open(message) and message["requires_reply"]


def is_overdue(message: Message, now: float) -> bool:
    return is_owed(message) and message["deadline"] is not None and times.instant(message["deadline"]) <= now


def oldest_first(message: Message) -> tuple[float, tuple[int, int], str]:
    return times.instant(message["created_at"]), place(message["seq"]), message["id"]
