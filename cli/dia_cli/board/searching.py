"""The screen that searches all mail and tasks, as the person types."""

import asyncio
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, OptionList, Static

from dia.commands.engine import runner
from dia.commands.person import search
from dia.commands.text import grid
from dia.commands.text.grid import Cell
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, plural
from dia.search import finding
from dia_cli.board import subjects
from dia_cli.board.backend import Backend
from dia_cli.board.dialogs import Reader, titled
from dia_cli.board.pane import styled

MOST_HITS = 50
TYPING_SECONDS = 0.15


class Search(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "read", priority=True, key_display="enter"),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("escape", "dismiss", "back"),
    ]

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self._found: list[tuple[str, bool]] = []
        self._list, self._note = OptionList(compact=True), Static()
        self._list.can_focus = False
        # One at a time, since the first may have to build the index.
        self._turn = asyncio.Lock()

    def compose(self) -> ComposeResult:
        with titled(Vertical(classes="box tall"), "Search mail and tasks"):
            yield Input(placeholder="Words", compact=True)
            yield self._note
            yield self._list
        yield Footer()

    def _search(self, typed: str, columns: int) -> list[tuple[str, bool, list[Cell]]]:
        call, rows = self._backend.call(), []
        for hit in finding.search(call.store, typed, None, MOST_HITS):
            cells: list[Cell] = [
                (f"{hit.record['id']}  ", "dim"),
                (grid.clip(one_line(search.heading(call, hit)), columns - 16) + "\n", "accent"),
                (f"  {grid.clip(hit.excerpt, columns - 2)}", "plain"),
            ]
            rows.append((hit.record["id"], hit.task is not None, cells))
        return rows

    @work
    async def on_input_changed(self, event: Input.Changed) -> None:
        await asyncio.sleep(TYPING_SECONDS)
        async with self._turn:
            if (typed := event.value) != event.input.value:
                return
            self._note.update(styled([("Searching…", "dim")]))
            try:
                rows = (
                    await asyncio.to_thread(self._search, typed, self.size.width - 6) if typed.strip() else []
                )
                note = f"The best {MOST_HITS}" if len(rows) == MOST_HITS else plural(len(rows), "result")
            except DiaError as error:
                rows, note = [], runner.error_text(error)
            self._note.update(styled([(note if typed.strip() else "", "dim")]))
            self._found = [(key, is_task) for key, is_task, _ in rows]
            self._list.clear_options().add_options([styled(cells) for _, _, cells in rows])
            self._list.highlighted = 0 if rows else None

    def action_move(self, by: int) -> None:
        if self._list.highlighted is not None:
            self._list.highlighted = (self._list.highlighted + by) % len(self._found)

    def on_option_list_option_selected(self) -> None:
        self.action_open()

    @work
    async def action_open(self) -> None:
        if self._list.highlighted is not None:
            key, is_task = self._found[self._list.highlighted]
            cells = await asyncio.to_thread(subjects.record_text, self._backend, key, is_task=is_task)
            self.app.push_screen(Reader(key, lambda: cells))
