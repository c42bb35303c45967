"""A command's help and usage line, as argparse words them. Reading a command line needs none of it."""

import argparse
from functools import partial
from typing import Any

from dia.commands.engine.model import Command
from dia.commands.engine.parsing import keyword_of, params_of

_POSITIONALS = {"one": None, "optional": "?", "many": "+", "any": "*"}


def add_params(parser: argparse.ArgumentParser, command: Command, in_shell: bool = True) -> None:
    positionals, flags = map(parser.add_argument_group, ("positional arguments", "options"))
    for param in params_of(command, in_shell):
        options: dict[str, Any] = {"help": param.help.replace("%", "%%")}
        if param.default:
            options["help"] += f" (default: {param.default})"
        if param.takes == "switch":
            flags.add_argument(param.name, dest=keyword_of(param), action="store_true", **options)
            continue
        options |= {"choices": param.choices, "metavar": param.metavar, "default": param.default}
        if not param.name.startswith("-"):
            options["metavar"] = param.metavar or param.name.upper()
            positionals.add_argument(keyword_of(param), **options, nargs=_POSITIONALS[param.takes])
            continue
        if param.takes == "optional":
            options |= {"nargs": "?", "const": ""}
        elif param.takes != "one":
            options["action"] = "append"
        flags.add_argument(param.name, dest=keyword_of(param), required=param.required, **options)


def _parser(command: Command, in_shell: bool) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"dia {command.name}",
        description=command.summary,
        add_help=False,
        color=False,
        formatter_class=partial(argparse.HelpFormatter, width=100, max_help_position=32),
    )
    add_params(parser, command, in_shell)
    return parser


def help_of(command: Command, in_shell: bool) -> str:
    return _parser(command, in_shell).format_help()


def line_of(command: Command, in_shell: bool) -> str:
    words = _parser(command, in_shell).format_usage().split()
    return f"{' '.join(words)}\nSee `dia {command.name} --help`."
