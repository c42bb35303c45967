"""`dia stats`: does mail get read and answered, and how soon? It reads all of history."""

import math
from collections.abc import Sequence
from typing import Literal, TypedDict

from dia.commands import display
from dia.commands.call import Call
from dia.commands.model import Output
from dia.core import layout, mailbox, sessions, times
from dia.core.envelope import Message
from dia.core.store import Store
from dia.core.text import plural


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


def _stage(mail: Sequence[Message], field: Literal["delivered_at", "acked_at", "replied_at"]) -> Stage:
    delays = sorted(
        max(0, times.instant(when) - times.instant(m["created_at"])) for m in mail if (when := m[field])
    )

    def percentile(fraction: float) -> float | None:
        return round(delays[math.ceil(fraction * len(delays)) - 1], 3) if delays else None

    return {
        **_share(len(delays), len(mail)),
        "median_seconds": percentile(0.5),
        "p90_seconds": percentile(0.9),
    }


def _mail_since(store: Store, start: float) -> list[Message]:
    """dia's own notices are left out: no session sent them, and none can answer them."""
    folders = [
        (*top, owner) for top in (layout.INBOXES, layout.FINISHED) for owner in mailbox.owners(store, top)
    ]
    # By id, since a message that finishes meanwhile is met twice.
    found = {
        message["id"]: message
        for folder in folders
        for message in mailbox.read_folder(store, folder)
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
        delivered=_stage(mail, "delivered_at"),
        acked=_stage(mail, "acked_at"),
        answered=_stage([message for message in mail if message["requires_reply"]], "replied_at"),
        sessions_reading=_readers(store, start),
    )
    return Output(found, lambda: _render(found, store.now()))
