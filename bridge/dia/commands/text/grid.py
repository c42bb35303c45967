"""Fits rows of cells into a screen, by the columns that a terminal gives each character."""

from collections.abc import Sequence
from typing import Literal

from dia.commands.text import display
from dia.core.base.text import one_line

Tone = Literal["plain", "dim", "strong", "good", "warn", "bad", "accent"]
Cell = tuple[str, Tone]

GAP = 2


def clip(text: str, columns: int) -> str:
    if display.width(text) <= columns:
        return text
    kept, room = [], columns - 1
    for grapheme in display.graphemes(text):
        if (room := room - display.width(grapheme)) < 0:
            break
        kept.append(grapheme)
    return "".join([*kept, "…"]) if columns > 0 else ""


def share(wants: Sequence[int], room: int) -> list[int]:
    """Small wants are met in full, and large ones split the rest. Earlier ones get what is left over."""
    given = [0] * len(wants)
    for served, place in enumerate(sorted(range(len(wants)), key=lambda place: (wants[place], -place))):
        given[place] = min(wants[place], max(0, room) // (len(wants) - served))
        room -= given[place]
    return given


def fit(rows: Sequence[Sequence[Cell]], columns: int) -> list[list[Cell]]:
    """Each row as padded cells, safe to print and at most `columns` wide. Empty columns are left out."""
    texts = [[one_line(text) for text, _ in row] for row in rows]
    wants = [max(map(display.width, column)) for column in zip(*texts, strict=True)]
    widths = share(wants, columns - GAP * (sum(map(bool, wants)) - 1))
    last = max((place for place, width in enumerate(widths) if width), default=0)

    def padded(text: str, place: int) -> str:
        text = clip(text, widths[place])
        return text if place == last else text + " " * (widths[place] + GAP - display.width(text))

    return [
        [(padded(text, place), row[place][1]) for place, text in enumerate(cells) if widths[place]]
        for row, cells in zip(rows, texts, strict=True)
    ]
