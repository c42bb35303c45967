"""The board: what each key does."""

import asyncio
from collections.abc import Sequence
from typing import ClassVar

from textual import work
from textual.app import SuspendNotSupported
from textual.binding import Binding, BindingType
from textual.screen import Screen

from dia.commands.engine import runner
from dia.commands.engine.request import Values
from dia.commands.sessions.who import Listed
from dia.commands.status import session_problems, survey
from dia.commands.text import grid
from dia.commands.text.grid import Cell
from dia.core.base.errors import DiaError
from dia.core.base.text import printable, shorten
from dia.core.sessions import addresses, families
from dia.core.sessions.sessions import HUMAN
from dia.core.work import tasks
from dia.core.work.ledger import Task
from dia_cli.agents import asking
from dia_cli.board import forms, keys, repositories, subjects, tmux, worktrees
from dia_cli.board.dialogs import Choice, Confirm, Reader
from dia_cli.board.searching import Search
from dia_cli.board.subjects import Subject
from dia_cli.board.view import PANES, View


class Board(View):
    TITLE = "dia board"
    CSS_PATH = "board.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.key, f"row('{key.action}')") for key in keys.ABOUT_A_ROW),
        *(Binding(key.key, key.action) for key in (*keys.ANYWHERE, *keys.LAST)),
        *(Binding(str(number), f"pane('{name}')") for number, name in enumerate(PANES, 1)),
    ]

    @work
    async def action_row(self, action: str) -> None:
        # The subject is kept, since the rows may move while a dialog is open.
        subject = self.subject
        if action in self.offered(subject):
            try:
                await getattr(self, f"_{action}")(subject)
            except DiaError as error:
                self.notify(runner.error_text(error), severity="error", markup=False)

    def _tell(self, said: str | None) -> None:
        if said:
            self.look_now()
            self.notify(shorten(said, 400), markup=False)

    def _open(self, form: Screen[str]) -> None:
        self.push_screen(form, self._tell)

    async def _perform(self, command: Sequence[str], effect: str | None = None) -> None:
        """With an `effect`, the person is asked first."""
        if effect is None or await self.push_screen_wait(Confirm(effect, command)):
            self._tell((await asyncio.to_thread(self.backend.execute, command[1:])).text)

    async def _choose_session(self, title: str, candidates: Sequence[Listed]) -> str | None:
        assert self.snapshot
        cells = {row.key: row.cells for row in self.snapshot.sections["sessions"].rows}
        options = grid.fit([cells[each["session_id"]] for each in candidates], min(self.size.width, 100) - 6)
        chosen = await self.push_screen_wait(Choice(title, [*options, [("@human", "accent")]]))
        return None if chosen is None else [*(each["session_id"] for each in candidates), HUMAN][chosen]

    def _live(self) -> list[Listed]:
        assert self.snapshot
        return [each for each in self.snapshot.status["sessions"] if each["session_id"] in self.snapshot.live]

    def _session(self, subject: Subject) -> Listed | None:
        return subjects.session_of(self.snapshot, subject) if self.snapshot else None

    def _folder(self) -> str:
        """The repository that is meant: the row's, or else the one that the board was started in."""
        session = self._session(self.subject)
        return repositories.folder_for(self.backend, session, self._live() if self.snapshot else [])

    async def _read(self, subject: Subject) -> None:
        snapshot = self.snapshot
        assert snapshot
        slow_part = await asyncio.to_thread(subjects.slow_text, self.backend, snapshot, subject)

        def text() -> list[Cell]:
            latest, columns = self.snapshot or snapshot, self.size.width - 8
            return subjects.text(self.backend, latest, subject, columns, is_opened=True, slow_part=slow_part)

        actions = [*self.offered(subject), "say"]
        if asked := await self.push_screen_wait(Reader(self.pane.section.title, text, actions)):
            await getattr(self, f"_{asked}")(subject)

    async def _reply(self, subject: Subject) -> None:
        assert subject.message
        question = self.backend.value(Values("show", {"message_id": subject.message["id"]}))
        self._open(forms.answer(self.backend, question))

    async def _terminal(self, subject: Subject) -> None:
        place = tmux.place_of(self.backend.store(), subject.session_id or "")
        if place and not await asyncio.to_thread(tmux.select, place):
            try:
                with self.suspend():
                    tmux.attach(place)
            except SuspendNotSupported:
                raise DiaError("E_USAGE", "this terminal cannot be handed to tmux") from None

    async def _cure(self, subject: Subject) -> None:
        assert subject.problem
        await self._perform(subject.problem["cure"], subject.problem["cure_effect"])

    async def _close(self, subject: Subject) -> None:
        if (message := subject.message) is None:
            command = survey.as_person("unclaim", subject.claim_id or "")
            await self._perform(command, "Releases the claim, and tells its holder.")
        elif HUMAN in (message["sender"], message["recipient"]):
            effect = "Closes it with no reply." if message["reply_owed"] else None
            await self._perform(survey.as_person("close", message["id"]), effect)
        else:
            effect = "Closes it, and tells the sender that no reply will come."
            await self._perform(survey.dropping([message["id"]]), effect)

    async def _hand_over(self, subject: Subject) -> None:
        former = self._session(subject)
        assert former
        heirs = session_problems.heirs(families.load(self.backend.store()), former, self._live())
        if heir := await self._choose_session(f"Hand the work of {addresses.label(former)} to", heirs):
            await self._perform(["dia", "adopt", former["session_id"], "--to", heir])

    async def _change_task(self, task: Task | None, verb: str, effect: str) -> None:
        assert task
        await self._perform(survey.as_person("task", verb, task["id"]), f"{effect}: {task['title']}")

    async def _accept(self, subject: Subject) -> None:
        await self._change_task(subject.task, "accept", "Accepts the work")

    async def _release(self, subject: Subject) -> None:
        await self._change_task(subject.task, "release", "Puts it back, with no owner")

    async def _assign(self, subject: Subject) -> None:
        task, known = subject.task, families.load(self.backend.store())
        assert task
        others = [each for each in self._live() if each["session_id"] != task["owner"]]
        others.sort(key=lambda each: (not known.meet(each["project"], task["scope"]), bool(each["task"])))
        if owner := await self._choose_session(f"Assign {task['title']} to", others):
            await self._perform(survey.as_person("task", "assign", task["id"], "--to", owner))

    async def _edit(self, subject: Subject) -> None:
        assert subject.task
        self._open(forms.edit_task(self.backend, subject.task))

    async def _reject(self, subject: Subject) -> None:
        assert subject.task
        self._open(forms.reject_task(self.backend, subject.task))

    async def _land(self, subject: Subject) -> None:
        assert subject.task
        folder = repositories.folder_of_task(self.backend, subject.task, self._live())
        await worktrees.land(self, self.backend, subject.task["id"], folder)
        self.look_now()

    async def _approve(self, subject: Subject) -> None:
        """What it shows is dia's own record, and not the message, which lies in the store."""
        assert subject.message
        _, request = await asyncio.to_thread(asking.approved, self.backend.store(), subject.message["id"])
        shown: list[Cell] = [(printable(request["text"]).expandtabs(4), "plain")]
        if await self.push_screen_wait(Reader("Start this agent? Press p again", lambda: shown, ["approve"])):
            await self._perform(["dia", "start", "--approve", subject.message["id"]])

    async def _resume(self, subject: Subject) -> None:
        await self._perform(["dia", "resume", subject.session_id or ""], "Reopens it in its host and folder.")

    async def _stop(self, subject: Subject) -> None:
        name = self.backend.label(subject.session_id or "")
        await self._perform(["dia", "stop", subject.session_id or ""], f"Ends {name}, which keeps its task.")

    def action_start(self) -> None:
        task = self.subject.task
        if task and tasks.is_ready(task, None):
            folder = repositories.folder_of_task(self.backend, task, self._live())
            self._open(forms.start_agent(self.backend, folder, task["id"]))
        else:
            self._open(forms.start_agent(self.backend, self._folder(), ""))

    async def action_say(self) -> None:
        await self._say(self.subject)

    async def _say(self, subject: Subject) -> None:
        session = self._session(subject)
        self._open(forms.say(self.backend, addresses.short(session) if session else ""))

    def action_add(self) -> None:
        self._open(forms.add_task(self.backend, self._folder()))

    def action_search(self) -> None:
        self.push_screen(Search(self.backend))

    def action_worktrees(self) -> None:
        self.push_screen(worktrees.Worktrees(self.backend, self._folder()))

    @work(exclusive=True, group="log")
    async def action_log(self) -> None:
        cells = await asyncio.to_thread(subjects.log_text, self.backend, self.size.width - 6)
        self.push_screen(Reader("Log", lambda: cells, from_end=True))

    def action_graph(self) -> None:
        self.push_screen(
            Reader("Task graph", lambda: subjects.graph_text(self.snapshot, 1000) if self.snapshot else [])
        )

    def action_help(self) -> None:
        self.push_screen(Reader("Keys", keys.help_text))
