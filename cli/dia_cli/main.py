"""The `dia` command."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

INTERRUPTED, PIPE_CLOSED = 130, 141


def _command(words: Sequence[str]) -> int:
    from dia.commands.engine import parsing, runner, table
    from dia.core.base.errors import DiaError
    from dia_cli import process, shell

    try:
        if not parsing.find(table.commands(), words):
            from dia_cli import outside_commands

            outside_commands.run_if_named(words)
        request = shell.request(words)
    except DiaError as error:
        shell.Terminal().respond(runner.refused(error, is_json="--json" in words))
        return error.exit_code
    gc.freeze()
    # Few commands make this many objects, and the others never pay for a collection.
    gc.set_threshold(50_000)
    gc.enable()
    try:
        response = runner.execute(request)
    except BrokenPipeError:
        raise
    except OSError as error:
        process.write(f"E_IO: the output could not be written: {error.strerror}", 2)
        return 1
    finally:
        process.end_ticker()
    for note in response.notes:
        process.write(note, 2)
    return response.exit_code


def run(words: Sequence[str]) -> int:
    if words and words[0] in ("serve", "mcp", "watcher", "board"):
        from dia_cli import kept_code

        kept_code.pin()
    if words[:1] == ["--version"]:
        from dia import __version__

        print(f"dia {__version__}", flush=True)
        return 0
    if len(words) >= 2 and words[0] == "watcher":
        from dia_cli import process

        process.spare_openssl()
        from dia_cli import hooks

        return hooks.serve(words[1], words[2:])
    return _command(words)


def main() -> NoReturn:
    # Start-up is most of a command's time. Imports make no garbage, and teardown has nothing to save.
    gc.disable()
    try:
        code = run(sys.argv[1:])
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except KeyboardInterrupt:
        code = INTERRUPTED
    except SystemExit as leaving:
        code = leaving.code if isinstance(leaving.code, int) else 1
    except BrokenPipeError:
        code = PIPE_CLOSED
    os._exit(code)
