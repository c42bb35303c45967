"""The screens on which the person writes: words for an agent, a task, a reason."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Static, TextArea

from dia.commands.engine import runner
from dia.commands.engine.request import Values
from dia.commands.text.grid import Cell
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, printable
from dia.core.mail import voice
from dia.core.mail.envelope import Message
from dia.core.work.ledger import Task
from dia_adapters.launching import LAUNCHING
from dia_cli.agents import planning
from dia_cli.board.backend import Backend
from dia_cli.board.dialogs import CANCEL, titled
from dia_cli.board.pane import styled

Typed = Mapping[str, str]


class Field(NamedTuple):
    name: str
    # A field with no label is the form's one long text.
    label: str
    hint: str = ""
    value: str = ""


class Form(ModalScreen[str]):
    """It runs its command itself, so that a refusal loses no typing. It ends with what dia said."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "submit", "save", priority=True), CANCEL]

    def __init__(
        self,
        backend: Backend,
        title: str,
        fields: Sequence[Field],
        command: Callable[[Typed], Values],
        *,
        above: Sequence[Cell] = (),
        cwd: str | None = None,
    ) -> None:
        super().__init__()
        self._backend, self._title, self._fields, self._command = backend, title, fields, command
        self._above, self._cwd = above, cwd
        self._is_submitting = False

    def compose(self) -> ComposeResult:
        with titled(Vertical(classes="box"), self._title):
            if self._above:
                yield VerticalScroll(Static(styled(self._above)), classes="above")
            for field in self._fields:
                if not field.label:
                    yield TextArea(field.value, placeholder=field.hint, id=field.name, compact=True)
                    continue
                with Horizontal(classes="field"):
                    yield Static(field.label, classes="label")
                    yield Input(field.value, field.hint, id=field.name, compact=True, select_on_focus=False)
            yield Static(id="refusal")
        yield Footer()

    def on_mount(self) -> None:
        first = self._fields[0]
        # An address that is filled in is usually right.
        self.query_one(
            f"#{self._fields[-1].name if first.name == 'to' and first.value else first.name}"
        ).focus()

    async def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input.id == self._fields[-1].name:
            await self.action_submit()
        else:
            self.focus_next()

    async def action_submit(self, **more: object) -> None:
        if self._is_submitting:
            return
        typed = {str(each.id): each.value.strip() for each in self.query(Input)}
        typed |= {str(each.id): each.text for each in self.query(TextArea)}
        name, options = self._command(typed)
        self._is_submitting = True
        try:
            response = await asyncio.to_thread(
                self._backend.execute, Values(name, {**options, **more}), self._cwd
            )
        except DiaError as error:
            self._is_submitting = False
            self.query_one("#refusal", Static).update(styled([(runner.error_text(error), "bad")]))
        else:
            self.dismiss(response.text)


class Saying(Form):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit", "send", priority=True),
        Binding("ctrl+r", "ask", "send, and ask for a reply", priority=True),
    ]

    async def action_ask(self) -> None:
        await self.action_submit(requires_reply=True)


_WORDS = Field("text", "", "It arrives as its user's own words")


def say(backend: Backend, to: str) -> Form:
    fields = [Field("to", "To", "@handle, an id, @repo or @all", to), _WORDS]
    return Saying(
        backend, "Say", fields, lambda typed: Values("say", {"to": typed["to"], "text": [typed["text"]]})
    )


def answer(backend: Backend, question: Message) -> Form:
    """It answers the very text that it shows, or is refused."""
    store = backend.store()
    seen, to = voice.wording(store, question), backend.label(voice.addressee(store, question)["session_id"])
    above: list[Cell] = [(printable(question["body"] or "").expandtabs(4).rstrip(), "plain")]
    if not question["subject_from_body"]:
        above.insert(0, (f"{one_line(question['subject'])}\n", "strong"))
    return Saying(
        backend,
        f"Reply to {to}",
        [_WORDS],
        lambda typed: Values("say", {"to": question["id"], "text": [typed["text"]], "seen": seen}),
        above=above,
    )


def _task_fields(task: Task | None) -> list[Field]:
    return [
        Field("title", "Title", "one line", one_line(task["title"]) if task else ""),
        Field("judge", "Done when", "how to tell", one_line(task["judge"] or "") if task else ""),
        Field(
            "priority", "Priority", "0, which is taken first, to 4", str(task["priority"]) if task else "2"
        ),
        Field("body", "", "What is to be done", printable(task["body"] or "") if task else ""),
    ]


def add_task(backend: Backend, cwd: str) -> Form:
    def command(typed: Typed) -> Values:
        return Values("task add", {name: text for name, text in typed.items() if text or name == "title"})

    *lines, body = _task_fields(None)
    fields = [*lines, Field("owner", "Owner", "@handle, or nobody yet"), body]
    return Form(backend, f"New task in {cwd}", fields, command, cwd=cwd)


def edit_task(backend: Backend, task: Task) -> Form:
    fields = _task_fields(task)

    def command(typed: Typed) -> Values:
        changed = {field.name: typed[field.name] for field in fields if typed[field.name] != field.value}
        return Values("task edit", {"task_id": task["id"], **changed})

    return Form(backend, f"Edit {task['id']}", fields, command)


def reject_task(backend: Backend, task: Task) -> Form:
    return Form(
        backend,
        f"Send back: {task['title']}",
        [Field("reason", "Reason", "what is wrong")],
        lambda typed: Values("task reject", {"task_id": task["id"], "reason": typed["reason"]}),
        above=[(printable(f"Evidence: {task['evidence'] or 'none'}"), "dim")],
    )


def start_agent(backend: Backend, cwd: str, task_id: str) -> Form:
    def command(typed: Typed) -> Values:
        given: dict[str, object] = {name: text for name, text in typed.items() if text.strip()}
        worktree = typed["worktree"]
        given["worktree"] = {"yes": "", "no": None, "": None}.get(worktree.lower(), worktree)
        return Values("start", given | {"headless": typed["headless"].lower().startswith("y")})

    found = [name for name, host in LAUNCHING.items() if planning.program_of(host.programs)]
    fields = [
        Field("agent", "Agent", ", ".join(found) or "one that was added"),
        Field("task", "Task", "its id, or none", task_id),
        Field("worktree", "Worktree", "yes, no, or a name", "yes" if task_id else "no"),
        Field("headless", "Headless", "yes or no", "no"),
        Field("handle", "Handle", "by default, after its host and task"),
        Field("prompt", "", "Its first prompt, in your own voice; it needs none with a task"),
    ]
    return Form(backend, f"Start an agent in {cwd}", fields, command, cwd=cwd)
