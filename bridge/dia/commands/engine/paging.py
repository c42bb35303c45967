"""Long results in parts: a list by its items, and an agent's text by its bytes."""

from collections.abc import Sequence
from typing import NamedTuple

from dia.core.base.errors import DiaError
from dia.core.base.text import cut_to, size

# With a line on the rest, and the notes, these stay under 8,000 bytes. Every host passes that on uncut.
TEXT_BYTES = 7300
NOTES_BYTES = 400
_LONGEST_LINE = 1800


class Cursor(NamedTuple):
    """Where a list goes on. The item is looked for first, since those before it may have gone."""

    offset: int
    item: str
    # When the first part was read, in milliseconds, for a list whose order changes by being read.
    began: int

    def __str__(self) -> str:
        return f"{self.offset}.{self.began}.{self.item}"

    @classmethod
    def parse(cls, text: str) -> Cursor:
        *numbers, item = text.split(".", 2)
        if len(numbers) != 2 or not all(n.isascii() and n.isdigit() and len(n) < 16 for n in numbers):
            raise DiaError("E_USAGE", "that is not a cursor", "Give the one that the previous part named.")
        return cls(int(numbers[0]), item, int(numbers[1]))


def whole_number(flag: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise DiaError("E_USAGE", f"{flag} takes a whole number", f"For example: {flag} 10")
    return int(text)


def _key(item: object) -> str:
    return str(item.get("id") or item.get("session_id") or "") if isinstance(item, dict) else ""


class Window:
    """The part of its list that one command returns."""

    def __init__(self, limit: int | None, cursor: str | None, now: float) -> None:
        if limit is not None and limit < 0:
            raise DiaError("E_USAGE", "the limit is negative", "Give a whole number, or 0 for all.")
        self.limit, self._cursor = limit, Cursor.parse(cursor) if cursor is not None else None
        self.began = self._cursor.began if self._cursor else int(now * 1000)
        self.is_used = False
        self.next: Cursor | None = None

    @property
    def offset(self) -> int:
        return self._cursor.offset if self._cursor else 0

    def start(self, items: Sequence[object]) -> int:
        item = self._cursor.item if self._cursor else ""
        places = [place for place, each in enumerate(items) if _key(each) == item] if item else []
        return min(places, key=lambda place: abs(place - self.offset), default=self.offset)

    def end_by_count(self, count: int, *, has_more: bool) -> None:
        """For a list that is never read whole: its handler skips `offset` items, and returns `count`."""
        self.is_used = True
        self.next = Cursor(self.offset + count, "", self.began) if has_more else None

    def end(self, items: Sequence[object], place: int) -> None:
        self.is_used = True
        self.next = Cursor(place, _key(items[place]), self.began) if place < len(items) else None


def count_fitting(sizes: Sequence[int], room: int = TEXT_BYTES) -> int:
    for count, each in enumerate(sizes):
        if (room := room - each) < 0:
            return count
    return len(sizes)


def _lines(text: str) -> list[str]:
    """A long line comes in pieces. Each has a mark, or a peer could start a line that passes for dia's."""
    found = []
    for line in text.split("\n"):
        mark, done = "> " if line.startswith(">") else "… ", 0
        while done == 0 or done < len(line):
            piece = cut_to(line[done : done + _LONGEST_LINE], _LONGEST_LINE)
            found.append(mark + piece if done else piece)
            done += len(piece) or 1
    return found


def part_of(text: str, first_line: int = 1) -> tuple[str, int]:
    """As many lines as fit, and how many are left after them."""
    lines = _lines(text)[first_line - 1 :]
    count = count_fitting([size(line) + 1 for line in lines[: TEXT_BYTES + 1]])
    return "\n".join(lines[:count]), len(lines) - count


def few_notes(notes: Sequence[str]) -> list[str]:
    """The first is kept whole if it can be: it names a damaged file."""
    count = max(1, count_fitting([size(note) + 1 for note in notes], NOTES_BYTES))
    kept = [cut_to(note, NOTES_BYTES) for note in notes[:count]]
    return [*kept, f"… {len(notes) - count} more notes: `dia doctor`"] if len(notes) > count else kept
