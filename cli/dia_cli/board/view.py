"""What the board shows: the lists, and beside them the chosen row's details."""

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from dia.commands.status import status_sections
from dia.commands.text import grid
from dia.commands.text.grid import Cell
from dia.core.base.text import one_line
from dia.notify import settings
from dia_cli.board import keys, subjects
from dia_cli.board.alerts import Alerts
from dia_cli.board.backend import Backend, Snapshot
from dia_cli.board.dialogs import Reader
from dia_cli.board.feed import Feed
from dia_cli.board.pane import Pane, styled
from dia_cli.board.subjects import Subject

# From this width on, the chosen row's details and the graph stand beside the lists.
WIDE = 120
PANES = {
    "problems": "Nothing is stuck.",
    "inbox": "No mail for @human.",
    "owed": "Nobody owes a reply.",
    "sessions": "No sessions. If an agent is running, prompt it once, or see `dia doctor`.",
    "tasks": "No unfinished tasks. n adds one.",
    "claims": "No claims.",
}


class Looked(Message):
    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__()
        self.snapshot = snapshot


class View(App[None]):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self.backend = backend
        self.snapshot: Snapshot | None = None
        self._panes = [Pane(name, number, text) for number, (name, text) in enumerate(PANES.items(), 1)]
        self.pane = self._panes[0]
        self._texts = {name: Static(id=name) for name in ("verdict", "details", "graph", "keys")}
        self._shown: dict[str, list[Cell]] = {}
        self._side = Vertical(id="side")
        self._reported: set[str] = set()
        self._alerts = Alerts()
        self._feed = Feed(backend, lambda snapshot: self.post_message(Looked(snapshot)), self._report_once)

    def compose(self) -> ComposeResult:
        yield self._texts["verdict"]
        with Horizontal():
            yield Vertical(*self._panes, id="lists")
            with self._side:
                for name, title in (("details", "Details"), ("graph", "Task graph")):
                    box = VerticalScroll(self._texts[name], id=f"{name}-box", can_focus=False)
                    box.border_title = title
                    yield box
        yield self._texts["keys"]

    def on_mount(self) -> None:
        self.theme = "tokyo-night"
        self._feed.start()

    def on_unmount(self) -> None:
        self._feed.stop()

    def look_now(self) -> None:
        self._feed.hurry()

    def _report_once(self, problem: str) -> None:
        if problem not in self._reported:
            self._reported.add(problem)
            self.notify(one_line(problem), severity="warning", timeout=20, markup=False)

    def on_looked(self, event: Looked) -> None:
        is_first, self.snapshot = self.snapshot is None, event.snapshot
        for pane, section in zip(self._panes, event.snapshot.sections.values(), strict=True):
            pane.show(section)
        if is_first:
            next((pane for pane in self._panes if pane.key), self.pane).focus()
        for note in event.snapshot.notes:
            self._report_once(note)
        self._arrange(self.size.width, self.size.height)
        if isinstance(self.screen, Reader):
            self.screen.update()
        store = self.backend.store()
        with store.noting_damage():
            if self._alerts.has_new(event.snapshot.status, store.now()) and settings.load(store)["enabled"]:
                self.bell()

    def on_pane_moved(self) -> None:
        self.pane = next((pane for pane in self._panes if pane.has_focus), self.pane)
        self._arrange(self.size.width, self.size.height)

    def on_resize(self, event: events.Resize) -> None:
        self._arrange(*event.size)

    def action_pane(self, name: str) -> None:
        self._panes[list(PANES).index(name)].focus()

    @property
    def subject(self) -> Subject:
        return subjects.of(self.snapshot, self.pane.id, self.pane.key) if self.snapshot else Subject()

    def offered(self, subject: Subject) -> list[str]:
        return subjects.actions(self.backend, self.snapshot, subject) if self.snapshot else []

    def _write(self, name: str, cells: list[Cell]) -> None:
        if cells != self._shown.get(name):
            self._shown[name] = cells
            self._texts[name].update(styled(cells), layout=name in ("details", "graph"))

    def _share_height(self, height: int) -> None:
        # Each list has a title line. The problems and the list with the cursor get a head start on the rest.
        wants = [max(1, len(pane.section.rows)) for pane in self._panes]
        room = height - 2 - len(wants)
        favoured = {0, self._panes.index(self.pane)}
        share = max(0, room // (2 * len(favoured)))
        head_starts = [min(want, share) if place in favoured else 0 for place, want in enumerate(wants)]
        # On a small screen, the last lists give way to the sessions and the tasks.
        for place in (list(PANES).index(name) for name in ("claims", "owed")):
            if sum(wants) > room and place not in favoured:
                wants[place] = min(wants[place], max(1, room // 10))
        rest = grid.share([a - b for a, b in zip(wants, head_starts, strict=True)], room - sum(head_starts))
        rows = [a + b for a, b in zip(head_starts, rest, strict=True)]
        has_gaps = room - sum(rows) >= len(rows) - 1
        for pane, count in zip(self._panes, rows, strict=True):
            pane.styles.height = 1 + count + (1 if has_gaps and pane is not self._panes[-1] else 0)

    def _arrange(self, width: int, height: int) -> None:
        if self.snapshot is None:
            return
        subject = self.subject
        self._share_height(height)
        self._write("verdict", [("dia  ", "strong"), status_sections.verdict(self.snapshot.status)])
        self._write("keys", keys.line(self.offered(subject), width))
        self._side.display = width >= WIDE
        if self._side.display:
            columns = width * 9 // 20 - 6
            self._write(
                "details", subjects.text(self.backend, self.snapshot, subject, columns, is_opened=False)
            )
            self._write("graph", subjects.graph_text(self.snapshot, 100))
