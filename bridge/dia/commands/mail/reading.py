"""Marks the mail that a command shows."""

from collections.abc import Sequence

from dia.commands.engine.call import Call
from dia.core.mail import envelope, handling, threads
from dia.core.mail.envelope import Message
from dia.core.sessions import activity, sessions


def may_mark(call: Call) -> bool:
    """A subagent leaves its parent's mail alone."""
    me = call.me["session_id"]
    is_subagent = call.who is not None and call.who.is_subagent
    return not is_subagent and not (call.may("machine") and activity.has_hidden_subagent(call.store, me))


def shown(call: Call, messages: Sequence[Message], *, mark: bool) -> list[Message]:
    """The messages, whole. They are marked once they have been printed."""
    store, me = call.store, call.me
    if mark and not store.is_writable():
        store.note("The store is read-only here, so nothing was marked as delivered.")
        mark = False
    whole = [threads.whole(store, message) for message in messages]

    def mark_them() -> None:
        with store.if_writable("Nothing was marked as delivered"):
            handling.mark_delivered(store, me["session_id"], [m["id"] for m in whole if envelope.is_new(m)])
            sessions.note_reading(store, me)

    if mark:
        call.after_output(mark_them)
    return whole
