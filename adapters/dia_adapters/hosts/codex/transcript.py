"""What Codex tells no hook: that a turn failed, and a session's title. Both are in its own files."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import orjson

from dia.serve.events import Event

LOOK_SECONDS = 0.5
# A title is asked of a model beside the turn, and may come after it.
LOOKS_AFTER_THE_TURN = 6
TAIL = 64 << 10


def _records(file: BinaryIO, word: bytes) -> Iterator[Any]:
    """The whole lines from here on that hold `word`."""
    while (line := file.readline()).endswith(b"\n"):
        if word in line:
            with suppress(ValueError):
                yield orjson.loads(line)
    file.seek(-len(line), os.SEEK_CUR)


def _tail(path: str) -> BinaryIO:
    file = open(path, "rb")  # noqa: SIM115
    file.seek(max(0, os.path.getsize(path) - TAIL))
    return file


def _title(home: str, session: str) -> str:
    with suppress(OSError), _tail(os.path.join(home, "session_index.jsonl")) as index:
        return str(["", *(each.get("thread_name") for each in _records(index, session.encode()))][-1] or "")
    return ""


def follow(home: str, path: str, session: str, turn: str) -> Iterator[Event]:
    """Until the turn is over."""
    title, looks_left, is_over = "", LOOKS_AFTER_THE_TURN, False
    with suppress(OSError), _tail(path) as file:
        while looks_left:
            time.sleep(LOOK_SECONDS)
            for record in (each.get("payload", {}) for each in _records(file, turn.encode())):
                is_over |= record.get("type") in ("task_complete", "turn_aborted")
                if record.get("type") == "task_complete" and (error := record.get("error")):
                    kind = error.get("codex_error_info")
                    kind = next(iter(kind)) if isinstance(kind, dict) else kind
                    yield Event("needs", session, what="error", detail=None if kind == "other" else kind)
                    yield Event("idle", session)
            if title != (title := _title(home, session)):
                yield Event("title", session, title=title)
            looks_left -= is_over
