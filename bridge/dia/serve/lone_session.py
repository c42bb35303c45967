"""`dia mcp`'s one session, for hosts with no adapter. MCP cannot wake a model, so results mention mail."""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dia.commands.engine import runner
from dia.commands.engine.request import Program, Request, Response
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.mail import mailbox
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
from dia.live import moments, notices
from dia.live.moments import Arrival
from dia.live.watcher import Watcher
from dia.serve import mcp, runs

_HOW_MAIL_COMES = 'Nothing wakes you here: results say when mail is waiting, and ["wait"] blocks for it.'


class LoneSession:
    def __init__(self, program: Program, store: Store, arrival: Arrival, log: Callable[[str], None]) -> None:
        self._program, self._store, self._arrival, self._log = program, store.fresh, arrival, log
        self._runs = runs.Runs(log)
        self._new_mail = mailbox.NewMail(arrival.session_id)

    @contextmanager
    def present(self) -> Iterator[None]:
        store, session_id = self._store(), self._arrival.session_id
        watcher = Watcher(self._store, self._program.watches, lambda signal: None, self._log)
        # The person has no presence, and a session with an adapter of its own keeps that one's.
        if session_id != sessions.HUMAN and not presence.is_watched(store, session_id):
            moments.start(store, self._arrival)
            watcher.attach(self._arrival, wakes=False)
            threading.Thread(target=watcher.run, daemon=True).start()
        try:
            yield
        finally:
            self._runs.finish(time.monotonic() + 0.5)
            watcher.stop()
            watcher.detach(session_id)

    def instructions(self) -> str:
        address = addresses.short(sessions.get_or_blank(self._store(), self._arrival.session_id))
        return f"{notices.primer(address, has_tool=True)}\n{_HOW_MAIL_COMES}"

    def _mention(self, response: Response) -> list[str]:
        given = set(re.findall(r"m-\w+-\d+", response.text)) if response.shows_mail else set()
        count = 0
        with suppress(DiaError), self._runs.marking:
            count = sum(message["id"] not in given for message in self._new_mail.read(self._store()))
        text = f'[dia] Waiting for you: {plural(count, "new message")}. Read with {{"args":["in"]}}.'
        return [text] if count else []

    def call(
        self, name: str, arguments: mcp.Message, meta: mcp.Message, reply: mcp.Reply
    ) -> Callable[[], None] | None:
        def respond(response: Response) -> None:
            reply([runs.tool_text(response), *self._mention(response)], response.error is not None)

        try:
            words = mcp.words_of(name, arguments)
        except DiaError as error:
            respond(runner.refused(error))
            return None
        who = Identity(self._arrival.session_id, self._arrival.host)
        request = Request(self._program, self._store(), self._arrival.cwd, words, who)
        return self._runs.start(request._replace(longest_wait=mcp.LONGEST_WAIT), respond).cancel
