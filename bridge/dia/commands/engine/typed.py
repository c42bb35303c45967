"""The values behind a command line's words: lists with commas, stdin and files."""

import os
from collections.abc import Mapping
from typing import Any

from dia.commands.engine import parsing
from dia.commands.engine.model import Command
from dia.commands.engine.request import Request
from dia.core.base.errors import DiaError
from dia.core.mail import envelope
from dia.core.store.store import BOM


def _read_file(cwd: str, path: str, most: int) -> bytes:
    try:
        with open(os.path.join(cwd, path), "rb") as file:
            return file.read(most)
    except OSError as error:
        raise DiaError("E_BODY_FILE", f"cannot read {path}: {error.strerror}", "Check the path.") from None


def _content(request: Request, source: str) -> str:
    most = envelope.BODY_LIMIT + len(BOM) + 1
    data = request.streams.read(most) if source == "-" else _read_file(request.cwd, source, most)
    if len(data) == most:
        raise envelope.body_too_large()
    try:
        return data.removeprefix(BOM).decode()
    except UnicodeDecodeError as error:
        problem = f"the body is not UTF-8 (byte {error.start})"
        raise DiaError("E_ENCODING", problem, "Save it as UTF-8.") from None


def values(request: Request, command: Command, options: Mapping[str, Any]) -> dict[str, Any]:
    given = {parsing.keyword_of(p): p.typed_as for p in command.params if p.typed_as != "itself"}
    given = {keyword: form for keyword, form in given.items() if options[keyword] is not None}
    found: dict[str, Any] = {
        keyword: [item.strip() for each in options[keyword] for item in each.split(",") if item.strip()]
        for keyword, form in given.items()
        if form == "commas"
    }
    sources = [keyword for keyword, form in given.items() if form in ("text", "file")]
    # With several, the handler refuses, and nothing is read.
    if len(sources) == 1 and (given[sources[0]] == "file" or options[sources[0]] == "-"):
        found[sources[0]] = _content(request, options[sources[0]])
    return found
