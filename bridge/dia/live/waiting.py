"""Blocking until mail comes."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from dia.core.base.errors import DiaError
from dia.core.mail import envelope, handling, mailbox, threads
from dia.core.mail.envelope import Message
from dia.core.sessions import activity, addresses, presence
from dia.core.store import config, layout, locks
from dia.core.store.store import Store
from dia.live import offers, policy, transitions

if TYPE_CHECKING:
    from dia.watch import Watches

# A recipient that ends makes no event in the waiter's inbox.
LOOK_SECONDS = 0.5


class Wait(NamedTuple):
    store: Store
    session_id: str
    until: float
    watches: Callable[[], Watches]
    is_cancelled: Callable[[], bool]


@contextmanager
def announced(store: Store, session_id: str, awaited: str) -> Iterator[Callable[[], bool]]:
    """While this is held, the awaited mail wakes nobody and no hook gives it.

    That ends with the session's turn. It yields a test of whether a model would still read the result.
    """
    name, fd = offers.wait_lock(session_id, awaited), None
    with store.if_writable():
        fd = locks.acquire(store, layout.WAITS, name, 0.05)

    def is_standing() -> bool:
        status = store.stat(layout.WAITS, name)
        return fd is None or (status is not None and os.path.samestat(status, os.fstat(fd)))

    try:
        yield is_standing
    finally:
        if fd is not None:
            with store.if_writable():
                if is_standing():
                    store.remove(layout.WAITS, name)
                store.poke(layout.inbox(session_id))
            os.close(fd)


def check_budget(store: Store, session_id: str) -> None:
    """Agents that wait for each other inside one turn would otherwise talk for ever."""
    state, budget = activity.get(store, session_id), config.load(store)["wake_budget"]
    if state and state["state"] == "busy" and not policy.has_budget(state, store.now(), budget):
        hint = "End your turn. The mail comes with the person's next prompt."
        raise DiaError("E_BUDGET", "your wake budget is used up, so you cannot wait for a peer", hint)


def spend_budget(store: Store, session_id: str) -> None:
    if (state := activity.get(store, session_id)) and state["state"] == "busy":
        with store.if_writable(), activity.editing(store, session_id) as state:
            transitions.spend(state, store.now())


def looks(wait: Wait, every: float = LOOK_SECONDS) -> Iterator[None]:
    """Yields at once, and then whenever the inbox may have changed, until the time is up."""
    store, inbox = wait.store, layout.inbox(wait.session_id)
    give_up = time.monotonic() + wait.until - store.now()
    yield
    if time.monotonic() >= give_up:
        return
    from dia.watch import Bell

    bell, watches = Bell(), wait.watches()
    try:
        while not wait.is_cancelled():
            with store.if_writable():
                store.make(inbox)
            watches.add(store.path(inbox), bell)
            handling.escalate_overdue(store)
            yield
            if (left := give_up - time.monotonic()) <= 0:
                return
            bell.wait(min(left, every))
    finally:
        watches.remove(store.path(inbox), bell)


def for_mail(wait: Wait) -> list[Message]:
    store = wait.store
    for _ in looks(wait):
        mail, state = mailbox.inbox(store, wait.session_id), activity.get(store, wait.session_id)
        if new := offers.not_offered(store, state, mail) if state else list(filter(envelope.is_new, mail)):
            return new
    raise DiaError("E_TIMEOUT", "no mail came in time", "Run `dia wait` again, or go on with other work.")


def _answer(store: Store, message_id: str) -> tuple[Message, Message | None]:
    with threads.locked(store, message_id) as thread:
        asked = thread.get(message_id)
        answer = thread.get(asked["reply_id"]) if asked["reply_id"] else None
    # A request for more information stops counting as the answer once it has been dealt with.
    is_past = answer and asked["state"] != "replied" and not envelope.is_open(answer)
    return asked, None if is_past else answer


def for_answer(wait: Wait, message_id: str) -> Message:
    store, first_seen_ended = wait.store, None
    for _ in looks(wait):
        asked, answer = _answer(store, message_id)
        if answer and asked["state"] != "closed":
            return answer
        recipient = asked["to"]["session_id"]
        if asked["state"] == "closed":
            closed = f"{message_id} was closed ({asked['closure_reason']}) with no reply"
            raise DiaError("E_NO_ANSWER", closed, "Ask someone else, or go on without it.")
        if presence.of(store, recipient) != "ended":
            first_seen_ended = None
        elif first_seen_ended is None:
            first_seen_ended = time.monotonic()
        elif time.monotonic() - first_seen_ended >= presence.CONFIRM_SECONDS:
            hint = "It stays in that inbox until the session is resumed or adopted."
            raise DiaError(
                "E_NO_ANSWER", f"{addresses.of(store, recipient)} ended without answering {message_id}", hint
            )
    hint = f"Run `dia wait {message_id}` again, or go on: the answer will reach you as mail."
    raise DiaError("E_TIMEOUT", f"{message_id} was not answered in time", hint)
