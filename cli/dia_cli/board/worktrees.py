"""The screens for a repository's worktrees and their conflicts, and for landing one."""

import asyncio
import threading
from typing import Any, ClassVar

from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static

from dia.commands.engine import runner
from dia.commands.engine.request import Streams, Values
from dia.commands.text import display, grid
from dia.commands.text.grid import Cell, Tone
from dia.commands.worktrees.looking import Described
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, plural
from dia.worktrees import findings
from dia_cli.board import subjects
from dia_cli.board.backend import Backend
from dia_cli.board.dialogs import Choice, Reader, titled
from dia_cli.board.pane import styled

MOST_PROGRESS_LINES = 500
_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "warn", "@": "accent"}


class _Progress(Streams):
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.cancelled = threading.Event()

    def progress(self, text: str) -> None:
        self.lines = [*self.lines[-MOST_PROGRESS_LINES:], runner.safe_text(text)]

    def is_cancelled(self) -> bool:
        return self.cancelled.is_set()


class Landing(ModalScreen[None]):
    """Runs `dia wt land`, and shows how it goes."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "stop, or go back")]

    def __init__(self, backend: Backend, command: Values, folder: str) -> None:
        super().__init__()
        self._backend, self._command, self._folder = backend, command, folder
        self._progress, self._text = _Progress(), Static()
        self._outcome: Cell | None = None

    def compose(self) -> ComposeResult:
        with titled(VerticalScroll(classes="box tall"), f"Landing {self._command.options['name']}"):
            yield self._text
        yield Footer()

    def _draw(self) -> None:
        lines: list[Cell] = [(f"{line}\n", "dim") for line in self._progress.lines]
        self._text.update(styled([*lines, self._outcome or ("…", "dim")]))
        self.query_one(VerticalScroll).scroll_end(animate=False)

    @work
    async def on_mount(self) -> None:
        timer = self.set_interval(0.2, self._draw)
        try:
            done = await asyncio.to_thread(self._backend.execute, self._command, self._folder, self._progress)
            self._outcome = done.text, "good"
        except DiaError as error:
            self._outcome = runner.error_text(error), "warn"
        timer.stop()
        self._draw()

    def on_unmount(self) -> None:
        self._progress.cancelled.set()

    def action_leave(self) -> None:
        if self._outcome:
            self.dismiss()
        else:
            self._progress.cancelled.set()


async def land(app: App[Any], backend: Backend, name: str, folder: str) -> None:
    """It runs the repository's check on an agent's code, so the person is asked first."""
    ways: list[list[Cell]] = [[("Land it", "plain")], [("Land it as one commit", "plain")]]
    chosen = await app.push_screen_wait(Choice(f"Check {name} and land it, in {folder}?", ways))
    if chosen is not None:
        command = Values("wt land", {"name": name, "squash": chosen == 1})
        await app.push_screen_wait(Landing(backend, command, folder))


def _state(tree: Described) -> Cell:
    if tree["problem"]:
        return tree["problem"], "bad"
    if tree["conflicts"]:
        return plural(len(tree["conflicts"]), "conflict"), "bad"
    if tree["uncommitted"]:
        return f"{tree['uncommitted']} uncommitted", "warn"
    return ("landed", "dim") if tree["landed"] else ("committed" if tree["ahead"] else "", "good")


class Worktrees(ModalScreen[None]):
    """It takes git to fill this, so it is read on opening and on request."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "diff", "changes", priority=True, key_display="enter"),
        Binding("l", "land", "land"),
        Binding("w", "look", "look again"),
        Binding("escape,q", "dismiss", "back"),
    ]

    def __init__(self, backend: Backend, folder: str) -> None:
        super().__init__()
        self._backend, self._folder = backend, folder
        self._trees: list[Described] = []
        self._list, self._below = OptionList(compact=True), Static()

    def compose(self) -> ComposeResult:
        with titled(Vertical(classes="box tall"), f"Worktrees of {self._folder}"):
            yield self._list
            yield VerticalScroll(self._below, classes="below", can_focus=False)
        yield Footer()

    def on_mount(self) -> None:
        self.action_look()

    def _row(self, tree: Described) -> list[Cell]:
        call = self._backend.call()
        return [
            (tree["branch"] or tree["name"], "plain"),
            _state(tree),
            (f"↑{tree['ahead']} ↓{tree['behind']}", "dim"),
            (plural(tree["changes"], "file"), "dim"),
            (", ".join(display.address(call, key) for key in tree["sessions"]), "accent"),
            (", ".join(tree["tasks"]), "dim"),
        ]

    @work(exclusive=True)
    async def action_look(self) -> None:
        self._below.update(styled([("Looking…", "dim")]))
        try:
            self._trees = await asyncio.to_thread(self._backend.value, Values("wt list"), self._folder)
        except DiaError as error:
            self._below.update(styled([(runner.error_text(error), "warn")]))
            return
        place, rows = (
            self._list.highlighted or 0,
            grid.fit(list(map(self._row, self._trees)), self.size.width - 6),
        )
        self._list.clear_options().add_options(list(map(styled, rows)))
        self._list.highlighted = min(place, len(rows) - 1) if rows else None

    @property
    def _tree(self) -> Described | None:
        return None if self._list.highlighted is None else self._trees[self._list.highlighted]

    def on_option_list_option_highlighted(self) -> None:
        if tree := self._tree:
            conflicts: list[Cell] = [(f"{findings.describe(each)}\n", "warn") for each in tree["conflicts"]]
            self._below.update(styled([(f"{one_line(tree['path'])}\n", "dim"), *conflicts]))

    @work
    async def action_diff(self) -> None:
        if tree := self._tree:
            command = ["wt", "diff", tree["path"]]
            ((text, tone),) = await asyncio.to_thread(subjects.printed, self._backend, command, self._folder)
            cells = subjects.first_lines(
                [(f"{line}\n", _DIFF_TONES.get(line[:1], tone)) for line in text.splitlines()],
                2000,
                "dia wt diff",
            )
            self.app.push_screen(Reader(tree["name"], lambda: cells))

    @work
    async def action_land(self) -> None:
        if tree := self._tree:
            await land(self.app, self._backend, tree["branch"] or tree["name"], self._folder)
            self.action_look()
