"""Fits rows of cells into a screen, by the columns that a terminal gives each character."""

from collections.abc import Iterable, Sequence
from typing import Literal

from dia.commands.text import display
from dia.core.base.text import one_line

Tone = Literal["plain", "dim", "strong", "good", "warn", "bad", "accent"]
Cell = tuple[str, Tone]

GAP = 2


def _lone_width(character: str) -> int | None:
    """None for a character that may join its neighbours. Only those need wcwidth, which is slow to load."""
    import unicodedata

    category, is_wide = unicodedata.category(character), unicodedata.east_asian_width(character) in "WF"
    if character.isascii() or category in ("Lu", "Ll") or category[0] == "P":
        return 1 + is_wide
    return 2 if is_wide and category in ("Lo", "So") else None


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    widths = list(map(_lone_width, text))
    return display.width(text) if None in widths else sum(filter(None, widths))


def _graphemes(text: str) -> Iterable[str]:
    if text.isascii() or all(map(_lone_width, text)):
        return text
    from wcwidth import iter_graphemes

    return iter_graphemes(text)


def clip(text: str, columns: int) -> str:
    if _width(text) <= columns:
        return text
    kept, room = [], columns - 1
    for grapheme in _graphemes(text):
        if (room := room - _width(grapheme)) < 0:
            break
        kept.append(grapheme)
    return "".join(kept) + "…" * (columns > 0)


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
    wants = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    widths = share(wants, columns - GAP * (sum(map(bool, wants)) - 1))
    last = max((place for place, width in enumerate(widths) if width), default=0)

    def padded(text: str, place: int) -> str:
        text = clip(text, widths[place])
        return text if place == last else text + " " * (widths[place] + GAP - _width(text))

    return [
        [(padded(text, place), row[place][1]) for place, text in enumerate(cells) if widths[place]]
        for row, cells in zip(rows, texts, strict=True)
    ]
