"""`dia stats`: does mail get read and answered, and how soon?"""

from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import plural
from dia.search import history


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


def _stage(delays: history.Delays, of: int) -> Stage:
    return {**_share(delays.reached, of), "median_seconds": delays.median, "p90_seconds": delays.p90}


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
    traffic = history.traffic(store, start)
    found = Stats(
        since=times.stamp(start),
        sent=traffic.sent,
        delivered=_stage(traffic.delivered, traffic.sent),
        acked=_stage(traffic.acked, traffic.sent),
        answered=_stage(traffic.replied, traffic.wanting_reply),
        sessions_reading=_share(traffic.reading_sessions, traffic.active_sessions),
    )
    return Output(found, lambda: _render(found, store.now()))
