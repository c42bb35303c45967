"""The board: the panes, and what each key does."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual import events, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Footer, Static

from dia.commands.engine import runner
from dia.commands.status import problems, status_sections
from dia.commands.text import grid
from dia.commands.text.grid import Cell
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line
from dia.core.sessions import addresses
from dia.core.sessions.sessions import HUMAN, SYSTEM
from dia_cli.board import subjects
from dia_cli.board.desk import Desk, Snapshot
from dia_cli.board.dialogs import Choice, Composer, Confirm, Draft, Reader
from dia_cli.board.feed import Feed
from dia_cli.board.pane import Pane, styled
from dia_cli.board.subjects import Subject

# From this width on, the chosen row's details and the graph stand beside the lists.
WIDE = 120
PANES = {
    "problems": "Nothing is stuck.",
    "inbox": "No mail for @human.",
    "owed": "Nobody owes a reply.",
    "sessions": "No sessions. `dia collab enable` connects your agents; then prompt one.",
    "tasks": "No unfinished tasks.",
    "claims": "No claims.",
}


class Looked(Message):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.snapshot = snapshot


class Board(App[None]):
    TITLE = "dia board"
    CSS_PATH = "board.tcss"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "read", "read", key_display="enter"),
        Binding("r", "reply", "reply"),
        Binding("s", "send", "send"),
        Binding("c", "close", "close"),
        Binding("x", "cure", "cure"),
        Binding("h", "hand_over", "hand over"),
        Binding("g", "graph", "graph"),
        Binding("q", "quit", "quit"),
        *(Binding(str(number), f"pane('{name}')", show=False) for number, name in enumerate(PANES, 1)),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk
        self.snapshot: Snapshot | None = None
        self._panes = [Pane(name, number, text) for number, (name, text) in enumerate(PANES.items(), 1)]
        self._pane = self._panes[0]
        self._texts = {name: Static(id=name) for name in ("verdict", "details", "graph")}
        self._shown: dict[str, list[Cell]] = {}
        self._side = Vertical(id="side")
        self._reported: set[str] = set()
        self._last_offered: list[str] = []
        self._feed = Feed(desk, lambda snapshot: self.post_message(Looked(snapshot)), self._report_once)

    def compose(self) -> ComposeResult:
        yield self._texts["verdict"]
        with Horizontal():
            yield Vertical(*self._panes, id="lists")
            with self._side:
                for name, title in (("details", "Details"), ("graph", "Task graph")):
                    box = VerticalScroll(self._texts[name], id=f"{name}-box", can_focus=False)
                    box.border_title = title
                    yield box
        yield Footer()

    def on_mount(self) -> None:
        self.theme = "tokyo-night"
        self._feed.start()

    def on_unmount(self) -> None:
        self._feed.stop()

    def _report_once(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self.notify(one_line(problem), severity="warning", timeout=20, markup=False)

    def on_looked(self, event: Looked) -> None:
        is_first, self.snapshot = self.snapshot is None, event.snapshot
        for pane, section in zip(self._panes, event.snapshot.sections.values(), strict=True):
            pane.show(section)
        if is_first:
            next((pane for pane in self._panes if pane.key), self._pane).focus()
        for note in event.snapshot.notes:
            self._report_once(note)
        self._arrange(self.size.width, self.size.height)
        if isinstance(self.screen, Reader):
            self.screen.update()

    def on_pane_moved(self) -> None:
        self._pane = next((pane for pane in self._panes if pane.has_focus), self._pane)
        self._arrange(self.size.width, self.size.height)

    def on_resize(self, event: events.Resize) -> None:
        self._arrange(*event.size)

    def _write(self, name: str, cells: list[Cell]) -> None:
        if cells != self._shown.get(name):
            self._shown[name] = cells
            self._texts[name].update(styled(cells), layout=name != "verdict")

    def _arrange(self, width: int, height: int) -> None:
        if self.snapshot is None:
            return
        # Each list has a title line. The one with the cursor may take half of the rest before they share.
        wants = [max(1, len(pane.section.rows)) for pane in self._panes]
        chosen, room = self._panes.index(self._pane), height - 2 - len(wants)
        head_start = max(0, min(wants[chosen], room // 2))
        wants[chosen] -= head_start
        rows = grid.share(wants, room - head_start)
        rows[chosen] += head_start
        spacing = int(room - sum(rows) >= len(rows) - 1)
        for pane, count in zip(self._panes, rows, strict=True):
            pane.styles.height = 1 + count + spacing * (pane is not self._panes[-1])
        self._write("verdict", [("dia  ", "strong"), status_sections.verdict(self.snapshot.status)])
        self._side.display = width >= WIDE
        if self._side.display:
            columns = width * 9 // 20 - 6
            self._write(
                "details", subjects.text(self.desk, self.snapshot, self.subject, columns, is_opened=False)
            )
            self._write("graph", subjects.graph_text(self.snapshot, 100))
        if (offered := self._offered(self.subject)) != self._last_offered:
            self._last_offered = offered
            self.refresh_bindings()

    @property
    def subject(self) -> Subject:
        return subjects.of(self.snapshot, self._pane.id, self._pane.key) if self.snapshot else Subject()

    def _offered(self, subject: Subject) -> list[str]:
        session = subjects.session_of(self.snapshot, subject) if self.snapshot else None
        applies = {
            "read": any(subject),
            "reply": subject.message and subject.message["sender"] != SYSTEM,
            "close": subject.message or subject.claim_id,
            "cure": subject.problem,
            "hand_over": self.snapshot and session and session["session_id"] not in self.snapshot.live,
        }
        return [action for action, fits in applies.items() if fits]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_about_a_row = action in ("read", "reply", "close", "cure", "hand_over")
        return not is_about_a_row or action in self._offered(self.subject)

    def action_pane(self, name: str) -> None:
        self._panes[list(PANES).index(name)].focus()

    @work
    async def action_read(self) -> None:
        # The subject is kept, since reading may reorder the rows beneath.
        subject, snapshot = self.subject, self.snapshot
        assert snapshot

        def text() -> list[Cell]:
            latest, columns = self.snapshot or snapshot, self.size.width - 8
            return subjects.text(self.desk, latest, subject, columns, is_opened=True)

        asked = await self.push_screen_wait(Reader(self._pane.section.title, text, self._offered(subject)))
        if asked:
            {"reply": self.action_reply, "close": self.action_close, "cure": self.action_cure}[asked](subject)

    def action_graph(self) -> None:
        self.push_screen(
            Reader("Task graph", lambda: subjects.graph_text(self.snapshot, 1000) if self.snapshot else [])
        )

    def _tell(self, said: str | None) -> None:
        if said:
            self.notify(said, markup=False)

    def action_send(self) -> None:
        session = subjects.session_of(self.snapshot, self.subject) if self.snapshot else None
        self.push_screen(Composer(self.desk, Draft(addresses.short(session) if session else "")), self._tell)

    def action_reply(self, subject: Subject | None = None) -> None:
        message = (subject or self.subject).message
        assert message
        if message["recipient"] == HUMAN:
            draft = Draft(self.desk.label(message["sender"]), message["subject"], answers=message["id"])
        else:
            other = message["recipient" if message["sender"] == HUMAN else "sender"]
            draft = Draft(other, f"Re: {message['subject']}"[:300], thread=message["id"])
        self.push_screen(Composer(self.desk, draft), self._tell)

    @work
    async def _perform(self, command: Sequence[str], effect: str | None = None) -> None:
        """With an `effect`, the person is asked first."""
        if effect is None or await self.push_screen_wait(Confirm(effect, command)):
            try:
                self._tell(await asyncio.to_thread(self.desk.run, command))
            except DiaError as error:
                self.notify(runner.error_text(error), severity="error", markup=False)

    def action_close(self, subject: Subject | None = None) -> None:
        subject = subject or self.subject
        if (message := subject.message) is None:
            command = problems.command(HUMAN, "unclaim", subject.claim_id or "")
            self._perform(command, "Releases the claim, and tells its holder.")
        elif HUMAN in (message["sender"], message["recipient"]):
            effect = "Closes it with no reply." if message["reply_owed"] else None
            self._perform(problems.command(HUMAN, "close", message["id"]), effect)
        else:
            command = problems.dropping(message["recipient"], [message["id"]])
            self._perform(
                command, "Closes it for its recipient, and tells the sender that no reply will come."
            )

    def action_cure(self, subject: Subject | None = None) -> None:
        if problem := (subject or self.subject).problem:
            self._perform(problem["cure"], problem["cure_effect"])

    def action_hand_over(self) -> None:
        assert self.snapshot
        former, live = subjects.session_of(self.snapshot, self.subject), self.snapshot.live
        assert former
        heirs = problems.heirs(
            former, (s for s in self.snapshot.status["sessions"] if s["session_id"] in live)
        )
        cells = {row.key: row.cells for row in self.snapshot.sections["sessions"].rows}
        options = grid.fit([cells[heir["session_id"]] for heir in heirs], min(self.size.width, 100) - 6)
        choice = Choice(f"Hand the work of {addresses.label(former)} to", [*options, [("@human", "accent")]])
        candidates = [*(heir["session_id"] for heir in heirs), HUMAN]
        self.push_screen(choice, partial(self._hand_to, former["session_id"], candidates))

    def _hand_to(self, former: str, candidates: list[str], chosen: int | None) -> None:
        if chosen is not None:
            self._perform(problems.command(candidates[chosen], "adopt", former))
