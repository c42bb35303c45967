"""JSON objects, one a line: the wire of both the line protocol and MCP."""

import threading
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import orjson

from dia.core.base.errors import DiaError


def bad_request(message: str) -> DiaError:
    return DiaError("E_PROTOCOL", message, "Send one JSON object a line, as the protocol page shows.")


def read_objects(stream: BinaryIO, limit: int) -> Iterator[dict[str, Any] | DiaError]:
    while line := stream.readline(limit + 1):
        if len(line) > limit and not line.endswith(b"\n"):
            yield DiaError("E_TOO_LARGE", f"the line is over {limit >> 20} MiB", "Send less at a time.")
            while line and not line.endswith(b"\n"):
                line = stream.readline(1 << 16)
        elif line.strip():
            try:
                request = orjson.loads(line)
            except orjson.JSONDecodeError:
                request = None
            yield request if isinstance(request, dict) else bad_request("the line is not a JSON object")


class Writer:
    """Threads may share it."""

    def __init__(self, output: BinaryIO) -> None:
        self._output, self._lock = output, threading.Lock()

    def send(self, line: Mapping[str, Any]) -> None:
        data = orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        with self._lock:
            while data:
                data = data[self._output.write(data) :]
