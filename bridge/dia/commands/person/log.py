"""`dia log`."""

import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TypedDict

from dia.commands.engine import runner
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.person import viewing
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import LINE_LIMIT, one_line, shorten
from dia.core.sessions import addresses
from dia.core.work import tasks
from dia.live.framing import inline
from dia.search import timeline
from dia.search.timeline import Filter, Happening, Kind

USUAL_ENTRIES = 50
FOLLOW_SECONDS = 0.5
# A change is stamped before it is written, so it can turn up after later ones.
LATEST_ARRIVAL = 30


class Entry(TypedDict):
    at: str
    kind: Kind
    id: str
    # A message's kind, a task's new status or other change, claim or release, started or ended.
    event: str
    by: str | None
    # A message's recipient, or a task's owner.
    to: str | None
    # A message's subject, the start of a reply, a task's title or a claim's path.
    text: str | None


def _entry(happening: Happening) -> Entry:
    event = happening.event or {}
    what: object
    text: object
    if message := happening.message:
        # A reply's subject is its question's.
        said = shorten(one_line(message["body"] or ""), LINE_LIMIT) if message["reply_to"] else None
        what, text = message["kind"], said or message["subject"]
    else:
        what = event.get("status") if event.get("event") == "status" else event.get("event")
        if event.get("rejection") or event.get("landed"):
            what = "rejected" if event.get("rejection") else "landed"
        text = event.get("title") or event.get("path")
        if what == "mirror":
            what, text = "changed", event.get("did")
    return Entry(
        at=times.stamp(happening.at),
        kind=happening.kind,
        id=happening.id,
        event=str(what),
        by=happening.by,
        to=happening.to,
        text=None if text is None else str(text),
    )


def cells(entry: Entry, name: Callable[[str | None], str]) -> tuple[str, str, str, str, str]:
    """When, who, what, the id and the text."""
    when = time.strftime("%m-%d %H:%M:%S", time.localtime(times.instant(entry["at"])))
    parties = name(entry["by"])
    if entry["to"] and (entry["kind"] == "mail" or entry["to"] != entry["by"]):
        parties += f" → {name(entry['to'])}"
    key = "" if entry["kind"] == "session" else shorten(entry["id"], 40)
    return (
        when,
        shorten(parties, 60),
        shorten(entry["event"], 24),
        key,
        inline(entry["text"], 80) if entry["text"] else "",
    )


def _follow(call: Call, chosen: Filter, shown: Sequence[Happening], started: float) -> None:
    def key(each: Happening) -> tuple[object, ...]:
        return each.at, each.kind, each.id, (each.event or {}).get("event"), (each.event or {}).get("status")

    def since(start: float) -> list[Happening]:
        recent = chosen._replace(since=max(chosen.since, start - LATEST_ARRIVAL))
        return timeline.latest(call.store, recent, viewing.viewer(call), None)

    known = {*map(key, shown), *(key(each) for each in since(started) if shown and each.at <= shown[0].at)}
    new = shown
    call.streams.begin_waiting()
    while not call.streams.is_cancelled():
        for entry in map(_entry, new):
            (line,) = display.columns([cells(entry, partial(display.address, call))])
            call.streams.write(runner.json_text(entry) if call.as_json else runner.safe_text(line))
        time.sleep(FOLLOW_SECONDS)
        now, recent = call.store.now(), since(started)
        new = [each for each in recent if key(each) not in known]
        known, started = set(map(key, recent)), now


def log(
    call: Call,
    *,
    since: str | None = None,
    sender: str | None = None,
    recipient: str | None = None,
    task: str | None = None,
    follow: bool = False,
    limit: str | None = None,
) -> Output[list[Entry]]:
    store, now = call.store, call.store.now()

    def session_id(address: str | None) -> str | None:
        return address if address in (None, "dia") else addresses.one(store, str(address))["session_id"]

    chosen = Filter(
        0 if since is None else times.parse_time("--since", since, now, ago=True),
        session_id(sender),
        session_id(recipient),
        None if task is None else tasks.get(store, task)["id"],
    )
    most = viewing.most(call, limit, None if call.as_json and (since or task) else USUAL_ENTRIES)
    # A cursor leads back in time, from when the first part was read.
    skip = call.window.offset
    pinned = chosen._replace(until=(call.window.began + 1) / 1000) if skip else chosen
    found = timeline.latest(store, pinned, viewing.viewer(call), most and skip + most + 1)
    found = found[: max(0, len(found) - skip)]
    shown = found[-most:] if most else found
    call.window.end_by_count(len(shown), has_more=len(found) > len(shown))
    if follow:
        _follow(call, chosen, shown, now)
        return Output([], str)
    entries = list(map(_entry, shown))

    def render() -> str:
        name = cache(partial(display.address, call))
        earlier = ["… earlier ones: --limit N, or 0 for all"] if len(found) > len(shown) else []
        return (
            "\n".join([*earlier, *display.columns([cells(entry, name) for entry in entries])])
            or "Nothing has happened."
        )

    return Output(entries, render)
