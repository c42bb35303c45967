"""The `dia` command."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

INTERRUPTED, PIPE_CLOSED = 130, 141


def _command(words: Sequence[str]) -> int:
    import orjson

    from dia.commands.engine import runner
    from dia.commands.engine.call import Call, Program, Shell
    from dia.core.base.errors import DiaError
    from dia.core.base.text import one_line, printable
    from dia.core.store.store import Store, root_from
    from dia_adapters import HOSTS
    from dia_cli import process

    program = Program(process.more_commands, {name: host.sandbox_cure for name, host in HOSTS.items()})
    shell, call = Shell(process.candidates(), process.read_stdin, process.write, process.screen), None
    try:
        try:
            with Call(program, Store(root_from(os.environ)), process.cwd(), shell=shell) as call:
                job = runner.prepare(call, words)
                gc.freeze()
                gc.enable()
                output = job.run()
                if call.as_json:
                    process.write(orjson.dumps(output.value).decode())
                elif text := output.render():
                    process.write(text if output.is_styled else printable(text))
                return output.exit_code
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DiaError("E_IO", str(error), "Mend that, then try again.") from None
    except DiaError as error:
        process.write(runner.error_text(error), 2)
        if call.as_json if call else "--json" in words:
            process.write(orjson.dumps({"error": error.as_json()}).decode())
        return error.exit_code
    finally:
        for note in call.store.notes if call else ():
            process.write(one_line(note), 2)


def run(words: Sequence[str]) -> int:
    if words[:1] == ["--version"]:
        from dia import __version__

        print(f"dia {__version__}", flush=True)
        return 0
    if len(words) >= 2 and words[0] in ("hook", "watcher"):
        from dia_cli import hooks

        return (
            hooks.hook(words[1]) if words[0] == "hook" else hooks.watcher(words[1], quiet="--quiet" in words)
        )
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
    except BrokenPipeError:
        code = PIPE_CLOSED
    os._exit(code)
