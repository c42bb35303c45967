"""Events for a journal, together with the mail that tells of them."""

import os
from collections.abc import Sequence

from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.work.journal import Event, Writer


def append(log: Writer, events: Sequence[Event], letters: Sequence[Letter]) -> None:
    """The letters are sent if and only if the events land, even across a crash."""
    if not letters:
        log.append(events)
        return
    from dia.core.mail import sending

    op = os.urandom(6).hex()
    keyed: list[Letter] = [letter | {"key": f"{op}:{letter['key']}"} for letter in letters]
    with intents.noted(log.store, {"action": log.journal.action, "subject": op, "letters": keyed}):
        log.append([*events[:-1], events[-1] | {"op": op}])
        for letter in keyed:
            sending.post(log.store, letter)
