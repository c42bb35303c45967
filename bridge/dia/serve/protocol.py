"""The lines of `dia/1`. docs/protocol.md describes them."""

import zlib
from collections.abc import Sequence
from typing import Any

import orjson

from dia.commands.engine.request import Response
from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.serve import runs
from dia.serve.lines import bad_request

PROTOCOL = "dia/1"
FORMAT = "json"
LINE_LIMIT = 2 << 20


def params[T](request: dict[str, Any], shape: type[T]) -> T:
    try:
        return conform(request.get("params"), shape)
    except ValueError as error:
        raise bad_request(f"params: {error}") from None


def greeting(request: dict[str, Any]) -> dict[str, str]:
    if (request["protocol"], request.get("format", FORMAT)) != (PROTOCOL, FORMAT):
        raise DiaError(
            "E_UNSUPPORTED", "that protocol or format is not supported", f"Use {PROTOCOL} with {FORMAT}."
        )
    return {"protocol": PROTOCOL, "format": FORMAT}


def _id_of(request: dict[str, Any]) -> object:
    request_id = request.get("request_id")
    return request_id if isinstance(request_id, str | int) else None


def success(
    request: dict[str, Any],
    command: str,
    result: object,
    text: str = "",
    exit_code: int = 0,
    diagnostics: Sequence[str] = (),
    next_steps: Sequence[str] = (),
) -> dict[str, Any]:
    encoded = orjson.dumps(result)
    return {
        "request_id": _id_of(request),
        "ok": True,
        "schema_version": 1,
        "command": command,
        "result": orjson.Fragment(encoded),
        "text": text,
        "exit": exit_code,
        "revision": f"{zlib.crc32(encoded):08x}{zlib.adler32(encoded):08x}",
        "truncated": False,
        "diagnostics": diagnostics,
        "next": next_steps,
    }


def answer(request: dict[str, Any], response: Response) -> dict[str, Any]:
    if response.error:
        return failure(request, response.error, response.text)
    text = runs.tool_text(response)
    line = success(
        request,
        response.command,
        response.value,
        text,
        response.exit_code,
        response.notes,
        response.next_steps,
    )
    return line | {"truncated": response.truncated, "next_cursor": response.next_cursor}


def failure(request: dict[str, Any], error: DiaError, text: str) -> dict[str, Any]:
    return {
        "request_id": _id_of(request),
        "ok": False,
        "error": error.as_json(),
        "text": text,
        "exit": error.exit_code,
    }
