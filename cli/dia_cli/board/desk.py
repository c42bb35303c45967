"""All that the board reads and does, through the commands' own handlers. No widgets."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from dia.commands.engine import runner
from dia.commands.engine.call import Call, Program, Shell
from dia.commands.mail import reading
from dia.commands.status import status, status_sections
from dia.commands.status.status import Status
from dia.commands.status.status_sections import Section
from dia.commands.text import display, mail_text
from dia.commands.work import graph
from dia.core.base.text import printable
from dia.core.mail import envelope
from dia.core.mail.envelope import Message
from dia.core.sessions import presence, sessions
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
from dia.core.upkeep import recovery
from dia.core.work.graph import build

LONGEST_THREAD = 50
# Reading a thread takes its lock, and the screen stands still meanwhile.
LOCK_PATIENCE = 2.0


class Snapshot(NamedTuple):
    status: Status
    sections: dict[str, Section]
    live: set[str]
    graph: str
    notes: list[str]


def _tree(call: Call, found: Status) -> str:
    """The graph of unfinished tasks. Paths name their repository only when there are several."""
    scopes = {scope for task in found["tasks"] if (scope := task["scope"])}
    home = scopes.pop() if len(scopes) == 1 else call.repo.scope
    return (
        graph.tree(build(found["tasks"], [], home, partial(display.address, call))) if found["tasks"] else ""
    )


class Desk:
    def __init__(self, program: Program, root: str, cwd: str) -> None:
        self.program, self.root, self.cwd = program, root, cwd

    def store(self) -> Store:
        return Store(self.root, patience=LOCK_PATIENCE)

    def _call(self, session_id: str = sessions.HUMAN, stdin: str = "") -> Call:
        shell = Shell([], lambda most: stdin.encode(errors="replace")[:most], print)
        call = Call(self.program, self.store(), self.cwd, Identity(session_id), shell)
        # Acting for a session must not count as a sign of its life, nor move it to the board's folder.
        call.maybe_me = sessions.get_or_blank(call.store, session_id)
        return call

    def look(self) -> Snapshot:
        with self._call() as call:
            store = call.store
            recovery.finish_interrupted(store)
            found = status.gather(call)
            live = {s["session_id"] for s in found["sessions"] if presence.is_live(store, s, s["presence"])}
            return Snapshot(found, status_sections.of(call, found), live, _tree(call, found), store.notes)

    def run(self, command: Sequence[str], stdin: str = "") -> str:
        """Runs a command line as `problems.command` spells it, and returns what it prints."""
        _, *words, _, session_id = command
        with self._call(session_id, stdin) as call:
            return printable(runner.prepare(call, words).run().render())

    def thread(self, message_id: str, *, mark: bool) -> list[Message]:
        """With `mark` the person has opened it, so their own mail in it counts as read."""
        with self._call() as call:
            job = runner.prepare(call, ["thread", message_id, "--limit", str(LONGEST_THREAD)])
            messages: list[Message] = job.run().value
            own = [m for m in messages if m["to"]["session_id"] == sessions.HUMAN and envelope.is_new(m)]
            reading.shown(call, own, mark=mark and bool(own))
            return messages

    def label(self, session_id: str) -> str:
        return display.label(self._call(), session_id)

    def flags(self, message: Message) -> str:
        return mail_text.flags(message, self.store().now())
