"""`dia completion`: shtab writes the script from a parser that holds the whole command table."""

import argparse
from collections.abc import Mapping

from dia.commands.engine import runner, usage
from dia.commands.engine.call import Call
from dia.commands.engine.model import Command, Output

_FILE_VALUES = ("PATH", "PATH|ID", "PATH,PATH", "FOLDER", "SOURCE")


def _add_commands(parser: argparse.ArgumentParser, commands: Mapping[str, Command]) -> None:
    import shtab

    verbs = parser.add_subparsers()
    for verb in dict.fromkeys(name.split()[0] for name in commands):
        if verb in commands:
            leaf = verbs.add_parser(verb, help=commands[verb].summary)
            usage.add_params(leaf, commands[verb])
            for action in leaf._actions:
                if action.metavar in _FILE_VALUES:
                    vars(action)["complete"] = shtab.FILE
        else:
            below = {n.partition(" ")[2]: command for n, command in commands.items() if n.split()[0] == verb}
            _add_commands(verbs.add_parser(verb, help=", ".join(below)), below)


def completion(call: Call, *, shell: str) -> Output[str]:
    import shtab

    parser = argparse.ArgumentParser(prog="dia")
    parser.add_argument("--version", action="store_true", help="print the version")
    _add_commands(parser, {name: c for c in runner.available(call) for name in (c.name, *c.aliases)})
    script = shtab.complete(parser, shell)
    return Output(script, lambda: script, is_verbatim=True)
