"""`dia stats`: does mail get read and answered, and how soon? It reads all of history."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import plural
from dia.core.mail import mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.store import layout
from dia.core.store.store import Store

BATCH = 1000


class Share(TypedDict):
    count: int
    of: int
    share: float | None


class Stage(Share):
    # From the send, for the messages that got this far.
    median_seconds: float | None
    p90_seconds: float | None


class Stats(TypedDict):
    since: str
    sent: int
    delivered: Stage
    acked: Stage
    answered: Stage
    sessions_reading: Share


def _share(count: int, of: int) -> Share:
    return Share(count=count, of=of, share=round(count / of, 4) if of else None)


class _Timing(NamedTuple):
    """Seconds from sending to each step. It is all that is kept of a message, as there may be millions."""

    requires_reply: bool
    delivered: float | None
    acked: float | None
    replied: float | None


def _timing(message: Message) -> _Timing:
    sent = times.instant(message["created_at"])
    steps = (message["delivered_at"], message["acked_at"], message["replied_at"])
    return _Timing(
        message["requires_reply"], *(max(0, times.instant(at) - sent) if at else None for at in steps)
    )


def _stage(mail: Sequence[float | None]) -> Stage:
    delays = sorted(delay for delay in mail if delay is not None)

    def percentile(fraction: float) -> float | None:
        return round(delays[math.ceil(fraction * len(delays)) - 1], 3) if delays else None

    return {
        **_share(len(delays), len(mail)),
        "median_seconds": percentile(0.5),
        "p90_seconds": percentile(0.9),
    }


def _in_batches(store: Store, folder: layout.Folder) -> Iterator[Message]:
    keys = store.keys(folder)
    for first in range(0, len(keys), BATCH):
        yield from mailbox.read_folder(store, folder, keys[first : first + BATCH])


def _mail_since(store: Store, start: float) -> list[_Timing]:
    """dia's own notices are left out: no session sent them, and none can answer them."""
    folders = [
        (*top, owner) for top in (layout.INBOXES, layout.FINISHED) for owner in mailbox.owners(store, top)
    ]
    # By id, since a message that finishes meanwhile is met twice.
    found = {
        message["id"]: _timing(message)
        for folder in folders
        for message in _in_batches(store, folder)
        if message["from"]["session_id"] != sessions.SYSTEM and times.instant(message["created_at"]) >= start
    }
    return list(found.values())


def _readers(store: Store, start: float) -> Share:
    def is_since(when: str | None) -> bool:
        return when is not None and times.instant(when) >= start

    known = [session for key in sessions.all_ids(store) if (session := sessions.get(store, key))]
    active = [
        session for session in known if is_since(session["last_seen"]) or is_since(session["last_read_at"])
    ]
    return _share(sum(is_since(session["last_read_at"]) for session in active), len(active))


def _delay(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1000:.0f}ms" if seconds < 1 else times.span(seconds)


def _share_cells(share: Share) -> tuple[str, str]:
    return "-" if share["share"] is None else f"{share['share']:.0%}", f"{share['count']} of {share['of']}"


def _render(found: Stats, now: float) -> str:
    stages = {"delivered": found["delivered"], "acked": found["acked"], "answered": found["answered"]}
    rows = [
        ("", "SHARE", "COUNT", "MEDIAN", "90% WITHIN"),
        *(
            (name, *_share_cells(stage), _delay(stage["median_seconds"]), _delay(stage["p90_seconds"]))
            for name, stage in stages.items()
        ),
        ("sessions that read", *_share_cells(found["sessions_reading"]), "", ""),
    ]
    head = f"{plural(found['sent'], 'message')} sent since {times.age(found['since'], now)}."
    return "\n".join([head, *display.columns(rows)])


def stats(call: Call, *, since: str = "7d") -> Output[Stats]:
    store = call.store
    start = times.parse_time("--since", since, store.now(), ago=True)
    mail = _mail_since(store, start)
    found = Stats(
        since=times.stamp(start),
        sent=len(mail),
        delivered=_stage([timing.delivered for timing in mail]),
        acked=_stage([timing.acked for timing in mail]),
        answered=_stage([timing.replied for timing in mail if timing.requires_reply]),
        sessions_reading=_readers(store, start),
    )
    return Output(found, lambda: _render(found, store.now()))
