"""Starts dia's process again when it is killed, since hosts never restart an MCP server.

A loop in sh does that, and keeps a nameless file open for it. There each process leaves notes for the next.
"""

import os
from contextlib import suppress
from typing import Any

import orjson

_FD = 3
_SIZE = 64 << 10

# Its arguments are the launcher and the host's name. Only a signal gives an exit code above 128.
LOOP = (
    f'umask 077; memo="${{0%/*}}/.memo$$"; exec {_FD}<>"$memo"; rm -f "$memo"; '
    'while "$0" watcher "$1" $PPID; test $? -gt 128; do sleep 0.1; done'
)


class Memo:
    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}
        with suppress(OSError, ValueError):
            os.set_inheritable(_FD, False)
            self.facts = orjson.loads(os.pread(_FD, _SIZE, 0).partition(b"\n")[0])

    def note(self, **facts: object) -> None:
        self.facts |= facts
        with suppress(OSError):
            os.pwrite(_FD, orjson.dumps(self.facts, option=orjson.OPT_APPEND_NEWLINE), 0)
