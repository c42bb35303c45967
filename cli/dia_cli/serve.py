"""`dia serve --stdio`."""

import sys

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.serve.bridge import Bridge
from dia_cli import process


def _log(problem: str) -> None:
    process.log(problem)
    process.write(problem, 2)


def serve(call: Call, *, stdio: bool) -> Output[None]:
    if not stdio:
        raise DiaError("E_USAGE", "dia serves only on stdio", "Run `dia serve --stdio`.")
    bridge = Bridge(call.program, call.store, process.inherited(), process.output(), _log)
    process.prepare_to_serve()
    return Output(None, str, exit_code=bridge.serve(sys.stdin.buffer))
