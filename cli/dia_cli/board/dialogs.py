"""The screens that open over the board."""

import asyncio
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, OptionList, Static, TextArea

from dia.commands.engine import runner
from dia.commands.engine.request import Values
from dia.commands.text.grid import Cell
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line
from dia_cli.board.desk import Desk
from dia_cli.board.pane import styled

_CANCEL = Binding("escape", "dismiss", "cancel")


def _titled(box: Vertical | VerticalScroll, title: str) -> Vertical | VerticalScroll:
    box.border_title = Text(one_line(title))
    return box


class Reader(ModalScreen[str]):
    """A whole text. It ends with the name of the board's action that was asked for, if any."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,enter", "dismiss", "back"),
        Binding("r", "dismiss('reply')", "reply"),
        Binding("c", "dismiss('close')", "close"),
        Binding("x", "dismiss('cure')", "cure"),
    ]

    def __init__(self, title: str, text: Callable[[], list[Cell]], actions: Sequence[str] = ()) -> None:
        super().__init__()
        self._title, self._text, self._actions = title, text, actions

    def compose(self) -> ComposeResult:
        with _titled(VerticalScroll(classes="box tall"), self._title):
            yield Static(styled(self._text()), id="text")
        yield Footer()

    def update(self) -> None:
        for text in self.query("#text").results(Static):
            text.update(styled(self._text()))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "dismiss" or not parameters or parameters[0] in self._actions


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "dismiss(True)", "run it"), _CANCEL]

    def __init__(self, effect: str, command: Sequence[str]) -> None:
        super().__init__()
        self._cells: list[Cell] = [(f"{one_line(effect)}\n\n", "plain"), (" ".join(command), "accent")]

    def compose(self) -> ComposeResult:
        with _titled(Vertical(classes="box"), "Run this?"):
            yield Static(styled(self._cells))
        yield Footer()


class Choice(ModalScreen[int]):
    BINDINGS: ClassVar[list[BindingType]] = [_CANCEL]

    def __init__(self, title: str, options: Sequence[Sequence[Cell]]) -> None:
        super().__init__()
        self._title, self._options = title, options

    def compose(self) -> ComposeResult:
        with _titled(Vertical(classes="box"), self._title):
            yield OptionList(*map(styled, self._options), compact=True)
        yield Footer()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Draft(NamedTuple):
    to: str = ""
    subject: str = ""
    # A message to the person, which this answers.
    answers: str | None = None
    # A thread of others, which this joins.
    thread: str | None = None


class Composer(ModalScreen[str]):
    """It sends the message itself, so that a refusal loses no typing. It ends with what dia said."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "send(False)", "send", priority=True),
        Binding("ctrl+r", "send(True)", "send, and ask for a reply", priority=True),
        _CANCEL,
    ]

    def __init__(self, desk: Desk, draft: Draft) -> None:
        super().__init__()
        self._desk, self._draft = desk, draft

    def compose(self) -> ComposeResult:
        draft = self._draft
        title = f"Reply to {draft.to}: {draft.subject}" if draft.answers else "Write as @human"
        with _titled(Vertical(classes="box"), title):
            if not draft.answers:
                yield Input(draft.to, "To: @handle, an id, @repo or @all", id="to", compact=True)
                yield Input(one_line(draft.subject), "Subject", id="subject", compact=True)
            yield TextArea(placeholder="Your message", id="body", compact=True)
            yield Static(id="refusal")
        yield Footer()

    def on_mount(self) -> None:
        first = "#body" if self._draft.subject else "#subject" if self._draft.to else "#to"
        self.query_one(first).focus()

    def on_input_submitted(self) -> None:
        self.focus_next()

    def _command(self, wants_reply: bool) -> Values:
        draft, body = self._draft, self.query_one(TextArea).text
        if draft.answers:
            return Values("reply", {"message_id": draft.answers, "body": body, "needs_info": wants_reply})
        to, subject = (self.query_one(name, Input).value for name in ("#to", "#subject"))
        kind = "question" if wants_reply else "notify"
        letter = {"subject": subject, "body": body, "kind": kind, "thread": draft.thread, "wake": True}
        return Values("out", {"to": to.replace(",", " ").split(), **letter})

    async def action_send(self, wants_reply: bool) -> None:
        try:
            self.dismiss(await asyncio.to_thread(self._desk.perform, self._command(wants_reply)))
        except DiaError as error:
            self.query_one("#refusal", Static).update(styled([(runner.error_text(error), "bad")]))
