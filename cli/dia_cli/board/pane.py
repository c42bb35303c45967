"""One section of the status, as a list with a cursor. Only the lines in view are drawn."""

from collections.abc import Iterable
from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from dia.commands.status.status_sections import Section
from dia.commands.text import grid
from dia.commands.text.grid import Cell, Tone

STYLES: dict[Tone, Style] = {
    "plain": Style(),
    "dim": Style(color="#8b93a7"),
    "strong": Style(bold=True),
    "good": Style(color="#9ece6a"),
    "warn": Style(color="#e0af68"),
    "bad": Style(color="#f7768e", bold=True),
    "accent": Style(color="#7dcfff"),
}
_CURSOR = Style(bgcolor="#33406a")


def styled(cells: Iterable[Cell]) -> Text:
    """A `Text` is never parsed, so a peer's words cannot be markup."""
    return Text.assemble(*((text, STYLES[tone]) for text, tone in cells))


class Pane(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", show=False),
        Binding("up,k", "step(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("home", "jump(0)", show=False),
        Binding("end", "jump(-1)", show=False),
    ]

    class Moved(Message):
        """The cursor is on another row."""

    def __init__(self, name: str, number: int, when_empty: str) -> None:
        super().__init__(id=name)
        self._number, self._when_empty = number, when_empty
        self.section = Section("", "", [], "")
        self._cursor = 0
        self._was_visited = False
        self._fitted: tuple[int, list[list[Cell]]] | None = None

    @property
    def key(self) -> str | None:
        return self.section.rows[self._cursor].key if self.section.rows else None

    def show(self, section: Section) -> None:
        """Once the person has been here, the cursor stays on its row, wherever that goes."""
        if section == self.section:
            return
        keys, key = [row.key for row in section.rows], self.key if self._was_visited else None
        self._cursor = keys.index(key) if key in keys else max(0, min(self._cursor, len(keys) - 1))
        self.section, self._fitted = section, None
        tally = f"  {section.tally}" if section.tally else ""
        self.border_title = Text.assemble(f" {self._number} ", (section.title, "bold"), f"{tally} ")
        self.virtual_size = Size(0, max(1, len(keys)))
        self.refresh()
        if self.has_focus:
            self.call_after_refresh(self._reveal)

    def _reveal(self) -> None:
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, immediate=True)

    def _move_to(self, place: int) -> None:
        self._cursor = max(0, min(place, len(self.section.rows) - 1))
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def action_step(self, by: int) -> None:
        if 0 <= self._cursor + by < len(self.section.rows):
            self._move_to(self._cursor + by)
        elif by > 0:
            self.screen.focus_next(Pane)
        else:
            self.screen.focus_previous(Pane)

    def action_page(self, by: int) -> None:
        self._move_to(self._cursor + by * self.size.height)

    def action_jump(self, place: int) -> None:
        self._move_to(place % max(1, len(self.section.rows)))

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self._move_to(offset.y + self.scroll_offset.y)

    def on_focus(self) -> None:
        self._was_visited = True
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        if self.has_focus:
            self._reveal()

    def _lines(self, columns: int) -> list[list[Cell]]:
        if self._fitted is None or self._fitted[0] != columns:
            rows = [row.cells for row in self.section.rows] or [[(self._when_empty, "dim")]]
            self._fitted = columns, grid.fit(rows, columns)
        return self._fitted[1]

    def render_line(self, y: int) -> Strip:
        width, place = self.scrollable_content_region.width, y + self.scroll_offset.y
        lines = self._lines(width - 3)
        is_chosen = self.has_focus and place == self._cursor and self.key is not None
        base = self.rich_style + _CURSOR if is_chosen else self.rich_style
        # The mark is for terminals with no colour.
        cells: list[Cell] = [("> " if is_chosen else "  ", "strong"), *(lines[place : place + 1] or [[]])[0]]
        return Strip([Segment(text, base + STYLES[tone]) for text, tone in cells]).adjust_cell_length(
            width, base
        )
