"""Runs each line's command as the board does, and then takes the look that redraws its screen."""

import os
import sys
import time

import orjson

from dia.core.sessions.identity import Identity
from dia_cli import shell
from dia_cli.board.backend import Backend


class AsTheTimedSession(Backend):
    """The cases check their work in that session's name."""

    def _request(self, command=()):
        return super()._request(command)._replace(who=Identity(os.environ["DIA_SESSION_ID"]))


request = shell.request([])
board = AsTheTimedSession(request.program, request.store, request.cwd)
for words in map(orjson.loads, sys.stdin.buffer):
    start = time.perf_counter()
    text = board.execute(words).text
    board.look()
    seconds = time.perf_counter() - start
    sys.stdout.buffer.write(orjson.dumps([seconds, text], option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()
