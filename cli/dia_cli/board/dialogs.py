"""The screens that open over the board."""

import shlex
from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, OptionList, Static

from dia.commands.text.grid import Cell
from dia.core.base.text import one_line
from dia_cli.board import keys
from dia_cli.board.pane import styled

CANCEL = Binding("escape", "dismiss", "cancel")


def titled(box: Vertical | VerticalScroll, title: str) -> Vertical | VerticalScroll:
    box.border_title = Text(one_line(title))
    return box


class Reader(ModalScreen[str]):
    """A whole text. It ends with the name of the board's action that was asked for, if any."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,enter", "dismiss", "back"),
        *(
            Binding(key.key, f"dismiss('{key.action}')", key.label)
            for key in (*keys.ABOUT_A_ROW[1:], keys.SAY)
        ),
    ]

    def __init__(
        self,
        title: str,
        text: Callable[[], list[Cell]],
        actions: Sequence[str] = (),
        *,
        from_end: bool = False,
    ) -> None:
        super().__init__()
        self._title, self._text, self._actions, self._from_end = title, text, actions, from_end
        self._shown = text()

    def compose(self) -> ComposeResult:
        with titled(VerticalScroll(classes="box tall"), self._title):
            yield Static(styled(self._shown), id="text")
        yield Footer()

    def on_mount(self) -> None:
        if self._from_end:
            self.query_one(VerticalScroll).scroll_end(animate=False)

    def update(self) -> None:
        if (cells := self._text()) != self._shown:
            for text in self.query("#text").results(Static):
                self._shown = cells
                text.update(styled(cells))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "dismiss" or not parameters or parameters[0] in self._actions


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "dismiss(True)", "run it"), CANCEL]

    def __init__(self, effect: str, command: Sequence[str]) -> None:
        super().__init__()
        self._cells: list[Cell] = [
            (f"{one_line(effect)}\n\n", "plain"),
            (one_line(shlex.join(command)), "accent"),
        ]

    def compose(self) -> ComposeResult:
        with titled(Vertical(classes="box"), "Run this?"):
            yield Static(styled(self._cells))
        yield Footer()


class Choice(ModalScreen[int]):
    BINDINGS: ClassVar[list[BindingType]] = [CANCEL]

    def __init__(self, title: str, options: Sequence[Sequence[Cell]]) -> None:
        super().__init__()
        self._title, self._options = title, options

    def compose(self) -> ComposeResult:
        with titled(Vertical(classes="box"), self._title):
            yield OptionList(*map(styled, self._options), compact=True)
        yield Footer()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
