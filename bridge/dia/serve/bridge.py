"""One process that serves all the sessions of one host process, until its input ends."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, TypedDict

from dia.commands.engine import runner, tool
from dia.commands.engine.request import Program, Response
from dia.commands.engine.request import Request as CommandRequest
from dia.core.base.errors import DiaError, describe
from dia.core.sessions import identity, sessions
from dia.core.store.store import Store
from dia.live.watcher import Signal, Watcher
from dia.serve import events, lines, protocol
from dia.serve.events import Folder
from dia.serve.runs import Runs

Request = dict[str, Any]

# A host gives up on its bridge after 2 s.
LOCK_PATIENCE = 1.5


class _Run(TypedDict):
    session: str | None
    cwd: Folder
    args: list[str]


class Bridge:
    def __init__(
        self,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        output: BinaryIO,
        log: Callable[[str], None],
    ) -> None:
        self._program, self._first_store, self._log = program, store, log
        self._send = lines.Writer(output).send
        self._runs = Runs(log)
        self._watcher = Watcher(self._store, program.watches, self._signal, log)
        self._host = events.Host(self._watcher, inherited, self._runs.cancel)

    def _store(self) -> Store:
        return self._first_store.fresh(LOCK_PATIENCE)

    def _signal(self, signal: Signal) -> None:
        session = self._host.own_ids.get(signal.session_id, signal.session_id)
        self._send({"event": "mail", "session": session, "wake": signal.wake, **signal.notice._asdict()})

    def _answering(self, request: Request, work: Callable[[], None]) -> None:
        try:
            work()
        except BrokenPipeError:
            pass
        except DiaError as error:
            if request.get("command") != "run" and error.code != "E_PROTOCOL":
                self._log(str(error))
            self._refuse(request, error)
        except Exception as error:
            self._log(describe(error))
            self._refuse(request, DiaError("E_INTERNAL", describe(error), "Run `dia doctor`."))

    def _refuse(self, request: Request, error: DiaError) -> None:
        with suppress(BrokenPipeError):
            self._send(protocol.failure(request, error, runner.error_text(error)))

    def _run(self, request: Request) -> None:
        given, store = protocol.params(request, _Run), self._store()
        who = identity.named(store, sessions.safe_id(given["session"])) if given["session"] else None

        def respond(response: Response) -> None:
            self._send(protocol.answer(request, response))

        self._runs.start(CommandRequest(self._program, store, given["cwd"], given["args"], who), respond)

    def _handle(self, request: Request) -> None:
        command = request.get("command")
        if command == "run":
            self._run(request)
        elif command == "tool":
            described = {"name": tool.NAME, "description": tool.DESCRIPTION, "parameters": tool.PARAMETERS}
            self._send(protocol.success(request, command, described))
        elif isinstance(command, str):
            store = self._store()
            with self._runs.marking:
                notice = self._host.report(store, command, request)
            self._send(
                protocol.success(request, command, notice._asdict(), notice.text, diagnostics=store.notes)
            )
        else:
            raise lines.bad_request("the line has no command")

    def serve(self, stream: BinaryIO) -> int:
        """Returns the exit code."""
        watching = threading.Thread(target=self._watcher.run, daemon=True)
        watching.start()
        try:
            for request in lines.read_objects(stream, protocol.LINE_LIMIT):
                if isinstance(request, DiaError):
                    self._refuse({}, request)
                elif "protocol" not in request:
                    self._answering(request, partial(self._handle, request))
                else:
                    try:
                        self._send(protocol.success(request, "hello", protocol.greeting(request)))
                    except DiaError as error:
                        self._refuse(request, error)
                        return error.exit_code
            return 0
        finally:
            self._watcher.stop()
            self._leave()

    def _leave(self) -> None:
        give_up = time.monotonic() + 0.5
        self._runs.finish(give_up)
        for session_id in self._watcher.sessions():
            # If time runs out, the freed lock says the same.
            if time.monotonic() < give_up + 0.7:
                with suppress(DiaError):
                    self._watcher.detach(session_id)
