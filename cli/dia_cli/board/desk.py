"""All that the board reads and does, through the commands' own handlers. No widgets."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from dia.commands.engine import runner
from dia.commands.engine.call import Call
from dia.commands.engine.request import Program, Request, Values
from dia.commands.status import status_sections
from dia.commands.status.status import Status
from dia.commands.status.status_sections import Section
from dia.commands.text import display, mail_text
from dia.commands.work import graph
from dia.core.mail import handling
from dia.core.mail.envelope import Message
from dia.core.sessions import presence, sessions
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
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
    def __init__(self, program: Program, store: Store, cwd: str) -> None:
        self.program, self._store, self.cwd = program, store, cwd

    def store(self) -> Store:
        return self._store.fresh(LOCK_PATIENCE)

    def _request(self, command: Sequence[str] | Values = (), session_id: str = sessions.HUMAN) -> Request:
        who = Identity(session_id, by_proxy=True)
        return Request(self.program, self.store(), self.cwd, command, who, rights=("machine", "oversight"))

    def _call(self) -> Call:
        return Call(self._request())

    def look(self) -> Snapshot:
        call = self._call()
        store = call.store
        found: Status = runner.execute(call.request._replace(command=["status"], wants="value")).result()
        live = {s["session_id"] for s in found["sessions"] if presence.is_live(store, s, s["presence"])}
        return Snapshot(found, status_sections.of(call, found), live, _tree(call, found), store.notes)

    def run(self, command: Sequence[str]) -> str:
        """Runs a command line as `problems.command` spells it, and returns what it prints."""
        _, *words, _, session_id = command
        return self.perform(words, session_id)

    def perform(self, command: Sequence[str] | Values, session_id: str = sessions.HUMAN) -> str:
        response = runner.execute(self._request(command, session_id))
        response.result()
        return response.text

    def thread(self, message_id: str, *, mark: bool) -> list[Message]:
        """With `mark` the person has opened it, so their own mail in it counts as read."""
        request = self._request(Values("thread", {"thread_id": message_id, "limit": str(LONGEST_THREAD)}))
        messages: list[Message] = runner.execute(request._replace(wants="value")).result()
        with request.store.if_writable():
            handling.mark_delivered(request.store, sessions.HUMAN, [m["id"] for m in messages if mark])
        return messages

    def label(self, session_id: str) -> str:
        return display.label(self._call(), session_id)

    def flags(self, message: Message) -> str:
        return mail_text.flags(message, self.store().now())
