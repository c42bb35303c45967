"""Lays text out for a person."""

from collections.abc import Sequence
from typing import TypeVar

from dia.commands.engine.call import Call
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line
from dia.core.sessions import addresses, sessions

T = TypeVar("T")

DEFAULT_ROWS = 50


def width(text: str) -> int:
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, int(wcswidth(text)))


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in list(zip(*cells, strict=True))[:-1]]
    padded = (
        [cell + " " * (size - width(cell)) for cell, size in zip(row, widths, strict=False)] for row in cells
    )
    return ["  ".join([*start, row[-1]]).rstrip() for start, row in zip(padded, cells, strict=True)]


def cut(
    call: Call, items: Sequence[T], limit: str | None, default: int = DEFAULT_ROWS
) -> tuple[list[T], list[str]]:
    """The items to show, and a line on the rest. JSON is cut only on request."""
    if limit is not None and not (limit.isascii() and limit.isdigit() and len(limit) < 10):
        raise DiaError("E_USAGE", "--limit takes a whole number", "For example: --limit 10")
    count = (int(limit) if limit is not None else 0 if call.as_json else default) or len(items)
    more = [f"… {len(items) - count} more; --limit 0 shows all"] if len(items) > count else []
    return list(items[:count]), more


def address(call: Call, session_id: str | None) -> str:
    return addresses.short(sessions.get_or_blank(call.store, session_id)) if session_id else "-"


def label(call: Call, session_id: str) -> str:
    return addresses.label(sessions.get_or_blank(call.store, session_id))
