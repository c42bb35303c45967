"""All that the board reads and does, through the same commands as a shell. No widgets."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from dia.commands.engine import runner
from dia.commands.engine.call import Call
from dia.commands.engine.request import Program, Request, Response, Streams, Values
from dia.commands.status import status, status_sections
from dia.commands.status.status import Status
from dia.commands.text import display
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
# Seeing whether a conflict has gone starts git, which the board would otherwise do at every look.
CONFLICT_AGE = 10.0


class Snapshot:
    """One look at the store."""

    def __init__(self, call: Call, found: Status) -> None:
        self._call, self.status = call, found
        self.sections = status_sections.of(call, found)
        self.notes = call.store.notes
        self.live = {
            each["session_id"]
            for each in found["sessions"]
            if presence.is_live(call.store, each, each["presence"])
        }

    @cached_property
    def graph(self) -> str:
        tasks, call = self.status["tasks"] + self.status["unlanded"], self._call
        return (
            graph.tree(build(tasks, [], call.repo, lambda key: display.address(call, key))) if tasks else ""
        )


class Backend:
    """Only a process that has the person at its terminal may make one: it speaks in their voice."""

    def __init__(self, program: Program, store: Store, cwd: str) -> None:
        self.program, self._store, self.cwd = program, store, cwd

    def store(self) -> Store:
        return self._store.fresh(LOCK_PATIENCE)

    def _request(self, command: Sequence[str] | Values = ()) -> Request:
        who = Identity(sessions.HUMAN, by_proxy=True)
        return Request(
            self.program, self.store(), self.cwd, command, who, rights=("machine", "oversight", "voice")
        )

    def call(self) -> Call:
        return Call(self._request())

    def look(self) -> Snapshot:
        call = self.call()
        return Snapshot(call, status.gather(call, conflict_age=CONFLICT_AGE))

    def execute(
        self, command: Sequence[str] | Values, cwd: str | None = None, streams: Streams | None = None
    ) -> Response:
        """A refusal raises. It may take long, so it is for a thread."""
        request = self._request(command)._replace(
            store=self._store.fresh(), cwd=cwd or self.cwd, streams=streams or Streams()
        )
        response = runner.execute(request)
        response.result()
        return response

    def value(self, command: Values, cwd: str | None = None) -> Any:
        return runner.execute(self._request(command)._replace(cwd=cwd or self.cwd, wants="value")).result()

    def thread(self, message_id: str, *, mark: bool) -> list[Message]:
        """With `mark` the person has opened it, so their own mail in it counts as read."""
        messages: list[Message] = self.value(
            Values("thread", {"thread_id": message_id, "limit": str(LONGEST_THREAD)})
        )
        store = self.store()
        with store.if_writable():
            handling.mark_delivered(store, sessions.HUMAN, [m["id"] for m in messages if mark])
        return messages

    def label(self, session_id: str) -> str:
        return display.label(self.call(), session_id)
