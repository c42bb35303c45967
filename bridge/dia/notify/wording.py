"""What a notification says: a name and a subject. It may show on a lock screen, or cross the network."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dia.core.base.text import one_line, shorten
from dia.core.mail import threads
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.core.store.store import Store
from dia.notify.causes import Need

MOST_LINES = 5
_VERBS = {"question": "asks", "handoff": "hands over", "notify": "writes", "reply": "has answered"}


class Notification(NamedTuple):
    title: str
    body: str


def _name(store: Store, session_id: str) -> str:
    return addresses.label(sessions.get_or_blank(store, session_id))


def _own_subject(store: Store, message: Message) -> str | None:
    """None for a subject that was taken from a body."""
    subject = one_line(message["subject"])
    body = threads.whole(store, message)["body"] or ""
    start = "".join(subject.removesuffix("…").split())
    # An older dia, or a sender who repeats the body's start, sets no flag.
    is_from_body = message["subject_from_body"] or "".join(one_line(body[:4000]).split()).startswith(start)
    return None if is_from_body else subject


def of_mail(store: Store, message: Message) -> str:
    sender = message["from"]["session_id"]
    if sessions.is_system(sender):
        # dia's notice about a message ends in that one's subject, which may have been taken from its body.
        return shorten(re.sub(r"(\bm-\w{8}-\d+\b.*?): .*", r"\1", one_line(message["subject"])), 200)
    name = _name(store, sender)
    if subject := _own_subject(store, message):
        return f"{name} {_VERBS[message['kind']]}: {shorten(subject, 200)}"
    return f"{name} has a question for you" if message["requires_reply"] else f"{name} has written to you"


def of_need(store: Store, need: Need) -> str:
    what = "waits for your approval" if need.what == "approval" else "stopped on an error"
    detail = f" ({shorten(one_line(need.detail), 60)})" if need.detail else ""
    return f"{_name(store, need.session_id)} {what}{detail}"


def together(lines: Sequence[str]) -> Notification:
    if len(lines) == 1:
        return Notification(lines[0], "See dia status, or dia board.")
    more = [f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES else []
    return Notification(f"{len(lines)} things need you", "\n".join([*lines[:MOST_LINES], *more]))
