"""`dia serve --stdio`: the line protocol for all the sessions of one host process, until its input ends."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO, TypedDict

from dia.commands.engine import runner, tool
from dia.commands.engine.request import Program
from dia.core.base.errors import DiaError, describe
from dia.core.store.store import Store
from dia.live.notices import Notice
from dia.serve import decoding, lines, protocol
from dia.serve.decoding import Folder
from dia.serve.hosting import Hosting

Line = dict[str, Any]


class _Run(TypedDict):
    session: str | None
    cwd: Folder
    args: list[str]
    limit: int | None
    cursor: str | None


class Bridge:
    def __init__(
        self,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        output: BinaryIO,
        log: Callable[[str], None],
    ) -> None:
        self._send, self._log = lines.Writer(output).send, log
        self._hosting = Hosting(program, store, inherited, self._signal, log)

    def _signal(self, session: str, notice: Notice, wake: bool) -> None:
        self._send({"event": "mail", "session": session, "wake": wake, **notice._asdict()})

    def _refuse(self, line: Line, error: DiaError) -> None:
        with suppress(BrokenPipeError):
            self._send(protocol.answer(line, runner.refused(error)))

    def _run(self, line: Line) -> None:
        given = protocol.params(line, _Run)
        request = self._hosting.request(given["session"], given["cwd"], given["args"])
        request = request._replace(limit=given["limit"], cursor=given["cursor"])
        self._hosting.run(request, lambda response: self._send(protocol.answer(line, response)))

    def _handle(self, line: Line) -> None:
        command = line.get("command")
        if command == "run":
            self._run(line)
        elif command == "tool":
            described = {"name": tool.NAME, "description": tool.DESCRIPTION, "parameters": tool.PARAMETERS}
            self._send(protocol.success(line, command, described))
        elif isinstance(command, str):
            store = self._hosting.open_store()
            notice = self._hosting.report(store, decoding.event(line))
            self._send(
                protocol.success(line, command, notice._asdict(), notice.text, diagnostics=store.notes)
            )
            self._hosting.catch_up()
        else:
            raise lines.bad_request("the line has no command")

    def _answer(self, line: Line) -> None:
        try:
            self._handle(line)
        except BrokenPipeError:
            pass
        except DiaError as error:
            if error.code != "E_PROTOCOL":
                self._log(str(error))
            self._refuse(line, error)
        except Exception as error:
            self._log(describe(error))
            self._refuse(line, DiaError("E_INTERNAL", describe(error), "Run `dia doctor`."))

    def serve(self, stream: BinaryIO) -> int:
        """Returns the exit code."""
        with self._hosting.serving():
            for line in lines.read_objects(stream, protocol.LINE_LIMIT):
                if isinstance(line, DiaError):
                    self._refuse({}, line)
                elif "protocol" not in line:
                    self._answer(line)
                else:
                    try:
                        self._send(protocol.success(line, "hello", protocol.greeting(line)))
                    except DiaError as error:
                        self._refuse(line, error)
                        return error.exit_code
        return 0
