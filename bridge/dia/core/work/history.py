"""A ledger's event in words. No I/O."""

from collections.abc import Callable

from dia.core.base.text import one_line, shorten
from dia.core.work import ledger
from dia.core.work.journal import Event


def _items(event: Event) -> str:
    lists = (event.get(field) for field in ("deps", "touches"))
    return ", ".join(str(item) for items in lists if isinstance(items, list) for item in items)


def _of_status(event: Event) -> str:
    if event.get("rejection"):
        return f"rejected it: {event['rejection']}"
    if event.get("released"):
        return "released it"
    if event.get("landed"):
        return f"landed it as {str(event['landed'])[:10]}"
    if event.get("owner"):
        return "took it"
    note = event.get("evidence") or event.get("blocked_reason") or event.get("closure_reason")
    return f"set it to {event.get('status')}" + (f": {note}" if note else "")


def _of_worktree(event: Event) -> str:
    if "worktree" in event:
        return f"gave it the worktree {event['worktree']}" if event["worktree"] else "removed its worktree"
    return "saw that it has landed" if event.get("landed") else "saw that it has nothing to land"


def _of_assignment(event: Event, owner: str | None) -> str:
    if owner is None:
        return "gave it back"
    return "reserved it" if event["owner"] == event.get("by") else f"assigned it to {owner}"


def describe(event: Event, name: Callable[[str], str] = str) -> str:
    """What its author did, as in `took it`. `name` gives a session's address. The event may be anything."""
    owner = event.get("owner")
    owner = name(owner) if isinstance(owner, str) else None
    match event.get("event"):
        case "add":
            words = "imported it" if event.get("source") else "added it" + (f" for {owner}" if owner else "")
        case "status":
            words = _of_status(event)
        case "assign":
            words = "adopted it" if event.get("adopted") else _of_assignment(event, owner)
        case "edit":
            words = f"changed its {', '.join(field for field in ledger.EDITABLE if field in event)}"
        case "link" | "unlink" as kind:
            words = f"{kind}ed {_items(event)}"
        case "worktree":
            words = _of_worktree(event)
        case "mirror":
            words = str(event.get("did") or "changed it on another machine")
        case other:
            words = f"recorded {other}"
    return shorten(one_line(words), 400)
