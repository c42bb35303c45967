"""`dia search`."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.person import viewing
from dia.commands.text import display
from dia.core.base import times
from dia.live.framing import inline
from dia.search import finding, words
from dia.search.finding import Hit

USUAL_HITS = 20


class Found(TypedDict):
    id: str
    kind: Literal["mail", "task"]
    excerpt: str


def _found(hit: Hit) -> Found:
    return Found(id=hit.record["id"], kind="mail" if hit.message else "task", excerpt=hit.excerpt)


def heading(call: Call, hit: Hit) -> str:
    """What it is, whose, and from when."""
    age = times.age(hit.record["created_at"], call.store.now())
    if hit.task:
        return f"task, {hit.task['status']}, {age}"
    assert hit.message
    sender, recipient = (display.address(call, hit.message[party]["session_id"]) for party in ("from", "to"))
    return f"{hit.message['kind']} from {sender} to {recipient}, {age}"


def search(call: Call, *, terms: Sequence[str], limit: str | None = None) -> Output[list[Found]]:
    most = viewing.most(call, limit, USUAL_HITS)
    skip = call.window.offset
    found = finding.search(call.store, " ".join(terms), viewing.viewer(call), most and skip + most + 1)[skip:]
    hits = found[:most]
    call.window.end_by_count(len(hits), has_more=len(found) > len(hits))

    def render() -> str:
        lines = [
            f"{hit.record['id']}  {heading(call, hit)}\n  {inline(hit.excerpt, words.EXCERPT + 2)}"
            for hit in hits
        ]
        if len(found) > len(hits):
            lines.append("… there are more; add words, or --limit N")
        return "\n".join(lines) or "Nothing has all of those words."

    return Output(list(map(_found, hits)), render)
