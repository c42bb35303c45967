"""The dia tool over MCP, for hosts with no adapter. MCP cannot wake a model, so results mention mail."""

import io
import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypedDict

import anyio
import orjson
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from dia import __version__
from dia.commands.engine import runner, tool
from dia.commands.engine.call import Call, Program
from dia.core.base.errors import DiaError, describe
from dia.core.base.shapes import conform
from dia.core.base.text import plural
from dia.core.mail import mailbox
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
from dia.live import moments, notices
from dia.live.moments import Arrival
from dia.live.watcher import Watcher

_SHOWS_MAIL = ("in", "wait", "out")
_HOW_MAIL_COMES = 'Nothing wakes you here: results say when mail is waiting, and ["wait"] blocks for it.'


class _Arguments(TypedDict):
    args: list[str]


class _Wire(io.TextIOBase):
    """Standard output. A call ends, and so marks the mail that it showed, once its response has left."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._unsent: dict[object, Call] = {}
        self.lock = threading.RLock()

    def end_after_response(self, request_id: object, call: Call) -> None:
        with self.lock:
            self._unsent[request_id] = call
            if call.is_cancelled:
                self.end(request_id, is_sent=False)

    def end(self, request_id: object, *, is_sent: bool) -> None:
        with self.lock:
            if call := self._unsent.pop(request_id, None):
                try:
                    with call:
                        call.is_cancelled |= not is_sent
                except DiaError as error:
                    self._log(str(error))

    def write(self, line: str) -> int:
        message = orjson.loads(line)
        with self.lock:
            is_sent = "result" in message
            try:
                with open(1, "wb", closefd=False) as stream:
                    stream.write(line.encode())
            except BrokenPipeError:
                is_sent = False
                self._log("the MCP host stopped reading")
            if "method" not in message:
                self.end(message.get("id"), is_sent=is_sent)
        return len(line)


def _words(params: types.CallToolRequestParams) -> list[str]:
    if params.name != tool.NAME:
        raise DiaError("E_USAGE", "there is no such tool", f"The one tool is {tool.NAME}.")
    try:
        return conform(params.arguments, _Arguments)["args"]
    except ValueError:
        raise DiaError("E_USAGE", "args is a list of strings", 'For example: {"args": ["who"]}') from None


class Door:
    def __init__(self, program: Program, root: str, arrival: Arrival, log: Callable[[str], None]) -> None:
        self._program, self._root, self._arrival, self._log = program, root, arrival, log
        self._wire = _Wire(log)
        self._new_mail = mailbox.NewMail(arrival.session_id)

    def _store(self) -> Store:
        return Store(self._root)

    @contextmanager
    def _present(self) -> Iterator[None]:
        store, session_id = self._store(), self._arrival.session_id
        # The person has no presence, and a session with an adapter of its own keeps that one's.
        if session_id == sessions.HUMAN or presence.is_watched(store, session_id):
            yield
            return
        watcher = Watcher(self._store, self._program.watches, lambda signal: None, self._log)
        moments.start(store, self._arrival)
        watcher.attach(self._arrival, wakes=False)
        threading.Thread(target=watcher.run, daemon=True).start()
        try:
            yield
        finally:
            watcher.stop()
            watcher.detach(session_id)

    def _mention(self, shown: str) -> list[str]:
        given = set(re.findall(r"m-\w+-\d+", shown))
        count = 0
        with suppress(DiaError):
            count = sum(message["id"] not in given for message in self._new_mail.read(self._store()))
        text = f'[dia] Waiting for you: {plural(count, "new message")}. Read with {{"args":["in"]}}.'
        return [text] if count else []

    def _run(
        self, call: Call, params: types.CallToolRequestParams, request_id: object
    ) -> types.CallToolResult:
        # The client may have answered the last response before its mail was marked.
        with self._wire.lock:
            shown, is_error = "", True
        try:
            job = runner.prepare(call, _words(params))
            text, is_error = runner.tool_text(call, job.run()), False
            shown = text if job.name in _SHOWS_MAIL else ""
        except DiaError as error:
            text = runner.error_text(error)
        except Exception as error:
            self._log(describe(error))
            text = runner.error_text(DiaError("E_INTERNAL", describe(error), "Run `dia doctor`."))
        if is_error:
            call.is_cancelled = True
        self._wire.end_after_response(request_id, call)
        blocks = [text, *self._mention(shown)]
        return types.CallToolResult(content=[types.TextContent(text=b) for b in blocks], is_error=is_error)

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        who = Identity(self._arrival.session_id, self._arrival.host)
        call = Call(self._program, self._store(), self._arrival.cwd, who)
        try:
            # Outside the usual pool of threads, which waits could fill, and which stdio needs.
            return await anyio.to_thread.run_sync(
                self._run,
                call,
                params,
                context.request_id,
                abandon_on_cancel=True,
                limiter=anyio.CapacityLimiter(math.inf),
            )
        except anyio.get_cancelled_exc_class():
            call.is_cancelled = True
            self._wire.end(context.request_id, is_sent=False)
            raise

    async def _list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        offered = types.Tool(name=tool.NAME, description=tool.DESCRIPTION, input_schema=tool.PARAMETERS)
        return types.ListToolsResult(tools=[offered])

    async def _speak(self) -> None:
        address = addresses.short(sessions.get_or_blank(self._store(), self._arrival.session_id))
        server = Server(
            "dia",
            version=__version__,
            instructions=f"{notices.primer(address, has_tool=True)}\n{_HOW_MAIL_COMES}",
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        wire: Any = self._wire
        async with stdio_server(stdout=anyio.wrap_file(wire)) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    def serve(self) -> None:
        """Until standard input ends."""
        with self._present():
            anyio.run(self._speak)
