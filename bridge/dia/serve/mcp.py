"""The part of MCP that a server of tools needs, on stdio. The official SDK is too heavy for each session."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, BinaryIO, Protocol

from dia import __version__
from dia.commands.engine import tool
from dia.core.base.errors import DiaError, describe
from dia.serve.lines import Writer, read_objects

Message = dict[str, Any]
# Sends a call's text blocks, and whether it failed.
Reply = Callable[[list[str], bool], None]

# Newest first. A client that speaks only a later one falls back to `initialize`.
VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
PARSE_ERROR, NO_SUCH_METHOD, BAD_PARAMS, INTERNAL_ERROR = -32700, -32601, -32602, -32603
# Clients give up on a call after 60 s.
LONGEST_WAIT = 50.0
# A hook's input may hold a whole file.
LINE_LIMIT = 64 << 20

RESTARTED = "dia's process was restarted. Check whether this was done, and try again."

DIA_TOOL = {
    "name": tool.NAME,
    "description": tool.DESCRIPTION,
    "inputSchema": tool.PARAMETERS,
    # It adds to dia's own store, and reaches nothing else.
    "annotations": {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False},
}


class Tools(Protocol):
    def instructions(self) -> str: ...

    def call(self, name: str, arguments: Message, meta: Message, reply: Reply) -> Callable[[], None] | None:
        """Replies now or later. If later, it returns how to cancel the call."""
        ...


def _object(value: object) -> Message:
    return value if isinstance(value, dict) else {}


def words_of(name: str, arguments: Message) -> list[str]:
    words = arguments.get("args")
    if name != tool.NAME:
        raise DiaError("E_USAGE", "there is no such tool", f"The one tool is {tool.NAME}.")
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise DiaError("E_USAGE", "args is a list of strings", 'For example: {"args": ["who"]}')
    return words


class Server:
    """It needs no `initialize`, so it can take over the pipes of one that was killed."""

    def __init__(self, tools: Tools, output: BinaryIO, log: Callable[[str], None]) -> None:
        self._tools, self._writer, self._log = tools, Writer(output), log
        # The calls that have no answer yet, and how to cancel each.
        self._open: dict[object, Callable[[], None] | None] = {}
        self._note_open: Callable[[list[object]], None] = lambda calls: None
        self.on_listing: Callable[[], None] = lambda: None

    def take_over(self, calls: list[object], note_open: Callable[[list[object]], None]) -> None:
        """Answers the calls that a killed server left open, and from now on says which are open here."""
        self._note_open = note_open
        for request_id in calls:
            self._open[request_id] = None
            self._reply(request_id, [RESTARTED], True)

    def _answer(self, request_id: object, **outcome: Mapping[str, Any]) -> None:
        self._writer.send({"jsonrpc": "2.0", "id": request_id, **outcome})

    def _reply(self, request_id: object, blocks: list[str], is_error: bool) -> None:
        if request_id in self._open:
            self._open.pop(request_id, None)
            self._note_open(list(self._open))
            content = [{"type": "text", "text": block} for block in blocks]
            self._answer(request_id, result={"content": content, "isError": is_error})

    def _call(self, request_id: object, params: Message) -> None:
        self._open[request_id] = None
        self._note_open(list(self._open))
        arguments, meta = _object(params.get("arguments")), _object(params.get("_meta"))
        cancel = self._tools.call(str(params.get("name")), arguments, meta, partial(self._reply, request_id))
        if cancel and request_id in self._open:
            self._open[request_id] = cancel

    def _result(self, method: object, params: Message) -> Message | None:
        if method == "initialize":
            asked, instructions = params.get("protocolVersion"), self._tools.instructions()
            return {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[0],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "dia", "version": __version__},
                **({"instructions": instructions} if instructions else {}),
            }
        if method == "tools/list":
            self.on_listing()
            return {"tools": [DIA_TOOL]}
        return {} if method == "ping" else None

    def _handle(self, message: Message) -> None:
        method, params, request_id = message.get("method"), _object(message.get("params")), message.get("id")
        if method == "notifications/cancelled" and isinstance(params.get("requestId"), str | int):
            if cancel := self._open.pop(params["requestId"], None):
                cancel()
        elif method is None or not isinstance(request_id, str | int):
            return
        elif method == "tools/call":
            self._call(request_id, params)
        elif (result := self._result(method, params)) is not None:
            self._answer(request_id, result=result)
        else:
            self._answer(request_id, error={"code": NO_SUCH_METHOD, "message": "Method not found"})

    def serve(self, stream: BinaryIO) -> None:
        """Until the input ends."""
        for message in read_objects(stream, LINE_LIMIT):
            if isinstance(message, DiaError):
                self._answer(None, error={"code": PARSE_ERROR, "message": message.message})
                continue
            try:
                self._handle(message)
            except BrokenPipeError:
                return
            except Exception as error:
                self._log(describe(error))
                self._open.pop(message.get("id"), None)
                self._answer(message.get("id"), error={"code": INTERNAL_ERROR, "message": describe(error)})
