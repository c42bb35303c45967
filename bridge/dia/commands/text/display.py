"""Lays text out for a person."""

from collections.abc import Iterable, Sequence

from dia.commands.engine import paging
from dia.commands.engine.call import Call
from dia.core.base.text import one_line
from dia.core.sessions import addresses, sessions

DEFAULT_ROWS = 50


def _lone_width(character: str) -> int | None:
    """None for a character that may join its neighbours. Only those need wcwidth, which is slow to load."""
    import unicodedata

    category, is_wide = unicodedata.category(character), unicodedata.east_asian_width(character) in "WF"
    if character.isascii() or category in ("Lu", "Ll") or category[0] == "P":
        return 1 + is_wide
    return 2 if is_wide and category in ("Lo", "So") else None


def width(text: str) -> int:
    """In a terminal's columns."""
    if text.isascii():
        return len(text)
    if None not in (widths := list(map(_lone_width, text))):
        return sum(filter(None, widths))
    from wcwidth import wcswidth

    return max(0, int(wcswidth(text)))


def graphemes(text: str) -> Iterable[str]:
    if text.isascii() or all(map(_lone_width, text)):
        return text
    from wcwidth import iter_graphemes

    return iter_graphemes(text)


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in list(zip(*cells, strict=True))[:-1]]
    padded = (
        [cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=False)] for row in cells
    )
    return ["  ".join([*start, row[-1]]).rstrip() for start, row in zip(padded, cells, strict=True)]


def count_wanted(call: Call, limit: str | None, default: int) -> int:
    """0 stands for all."""
    if limit is not None:
        return paging.whole_number("--limit", limit)
    if call.window.limit is not None:
        return call.window.limit
    return 0 if call.as_json else default


def cut[T](
    call: Call, items: Sequence[T], limit: str | None, default: int = DEFAULT_ROWS
) -> tuple[list[T], list[str]]:
    """The items to show, and a line on the rest. JSON is cut only on request."""
    window, start, count = call.window, 0, count_wanted(call, limit, default)
    # The request's cursor is for the command's first list.
    is_first = not window.is_used
    if is_first:
        start = window.start(items)
    chosen = list(items[start : start + (count or len(items))])
    if is_first:
        window.end(items, start + len(chosen))
    left = len(items) - start - len(chosen)
    return chosen, [f"… {left} more; --limit 0 shows all"] if left > 0 else []


def address(call: Call, session_id: str | None) -> str:
    return addresses.of(call.store, session_id) if session_id else "-"


def told(call: Call, session_id: str, *, wakes: bool) -> str:
    """Its address, and what the mail that it was sent does."""
    if machine := sessions.machine_of(session_id):
        from dia.core.sessions import peers

        if not peers.is_reached(call.store, machine):
            return f"{address(call, session_id)} (queued)"
    return address(call, session_id) + (" (woken)" if wakes and not sessions.is_person(session_id) else "")


def label(call: Call, session_id: str) -> str:
    return addresses.label(sessions.get_or_blank(call.store, session_id))
