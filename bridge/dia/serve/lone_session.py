"""`dia mcp`'s one session, for hosts with no adapter. MCP cannot wake a model, so results mention mail."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from dia.commands.engine import runner
from dia.commands.engine.request import Program, Response
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.mail import mailbox
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
from dia.live import notices
from dia.serve import mcp, runs
from dia.serve.events import Event
from dia.serve.hosting import Hosting

_HOW_MAIL_COMES = 'Nothing wakes you here: results say when mail is waiting, and ["wait"] blocks for it.'


class LoneSession:
    def __init__(
        self,
        program: Program,
        store: Store,
        attach: Event,
        inherited: Mapping[str, str],
        log: Callable[[str], None],
        *,
        is_hosted: bool = False,
    ) -> None:
        """A session that `is_hosted` has its presence, its primer and its wakes from another process."""
        self._is_hosted = is_hosted
        self._hosting = Hosting(program, store, inherited, lambda *signal: None, log)
        self._store, self._attach = store.fresh, attach
        self._new_mail = mailbox.NewMail(attach.session)

    @contextmanager
    def present(self) -> Iterator[None]:
        store, session_id = self._store(), self._attach.session
        with self._hosting.serving():
            # The person has no presence, and a session with an adapter of its own keeps that one's.
            if not (
                self._is_hosted or session_id == sessions.HUMAN or presence.is_watched(store, session_id)
            ):
                self._hosting.report(store, self._attach)
            yield

    def instructions(self) -> str:
        if self._is_hosted:
            return ""
        address = addresses.short(sessions.get_or_blank(self._store(), self._attach.session))
        return f"{notices.primer(address, 'the dia tool')}\n{_HOW_MAIL_COMES}"

    def _mention(self, response: Response) -> list[str]:
        given = set(re.findall(r"m-\w+-\d+", response.text)) if response.shows_mail else set()
        count = 0
        with suppress(DiaError), self._hosting.turnstile:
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
        request = self._hosting.request(None, self._attach.cwd, words)
        request = request._replace(who=Identity(self._attach.session), longest_wait=mcp.LONGEST_WAIT)
        return self._hosting.run(request, respond).cancel
