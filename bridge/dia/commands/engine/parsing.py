"""From words to a command and its options."""

import argparse
from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NoReturn

from dia.commands.engine.model import Command, Param
from dia.core.base.errors import DiaError

SESSION = Param("--session", "act as this session (`human` for the person)", metavar="ID", shell_only=True)
JSON = Param("--json", "print one JSON value", "switch")
HELP = ("-h", "--help")
MOST_WORDS = 5000

_POSITIONALS = {"one": None, "optional": "?", "many": "+", "any": "*"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DiaError("E_USAGE", message[:300], f"See `{self.prog} --help`.")


def params_of(command: Command, in_shell: bool = True) -> list[Param]:
    params = [*command.params, *[SESSION] * command.takes_session, *[JSON] * command.takes_json]
    return [param for param in params if in_shell or not param.shell_only]


def keyword_of(param: Param) -> str:
    return param.keyword or param.name.lstrip("-").replace("-", "_")


def add_params(parser: argparse.ArgumentParser, command: Command, in_shell: bool = True) -> None:
    for param in params_of(command, in_shell):
        options: dict[str, Any] = {"help": param.help.replace("%", "%%")}
        if param.default:
            options["help"] += f" (default: {param.default})"
        if param.takes == "switch":
            parser.add_argument(param.name, dest=keyword_of(param), action="store_true", **options)
            continue
        options |= {"choices": param.choices, "metavar": param.metavar, "default": param.default}
        if not param.name.startswith("-"):
            options["metavar"] = param.metavar or param.name.upper()
            parser.add_argument(keyword_of(param), **options, nargs=_POSITIONALS[param.takes])
            continue
        if param.takes == "optional":
            options |= {"nargs": "?", "const": ""}
        elif param.takes != "one":
            options["action"] = "append"
        parser.add_argument(param.name, dest=keyword_of(param), required=param.required, **options)


@cache
def parser_for(command: Command, in_shell: bool) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=f"dia {command.name}",
        description=command.summary,
        allow_abbrev=False,
        add_help=False,
        # A given width also spares importing shutil.
        formatter_class=partial(argparse.HelpFormatter, width=100, max_help_position=32),
    )
    add_params(parser, command, in_shell)
    return parser


def find(commands: Sequence[Command], words: Sequence[str]) -> tuple[Command, Sequence[str]] | None:
    for length in (3, 2, 1):
        name = " ".join(words[:length])
        if name.count(" ") == length - 1 and len(words) >= length:
            for command in commands:
                if name == command.name or name in command.aliases:
                    return command, words[length:]
    return None


def split(command: Command, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The flags, each joined to its value so that this may begin with a dash, and the other words."""
    takes = {param.name: param.takes for param in params_of(command) if param.name.startswith("-")}
    flags: list[str] = []
    others: list[str] = []
    left = list(reversed(words))
    while left:
        word = left.pop()
        kind = takes.get(word, "switch")
        if word == "--":
            others += reversed(left)
            break
        if left and kind != "switch" and (kind != "optional" or left[-1][:1].isdigit()):
            flags.append(f"{word}={left.pop()}")
        elif word.startswith("-") and word != "-" and " " not in word.partition("=")[0]:
            flags.append(word)
        else:
            others.append(word)
    return flags, others


def check_words(words: Sequence[str]) -> None:
    if len(words) > MOST_WORDS:
        raise DiaError("E_TOO_LARGE", f"the limit is {MOST_WORDS} arguments", "Do it in parts.")
    try:
        "".join(words).encode()
    except UnicodeEncodeError:
        raise DiaError("E_ENCODING", "an argument is not UTF-8", "Convert it to UTF-8.") from None


def options(command: Command, flags: list[str], others: list[str], in_shell: bool) -> dict[str, Any]:
    for param in params_of(command) if not in_shell else ():
        if param.shell_only and any(flag.partition("=")[0] == param.name for flag in flags):
            raise DiaError("E_USAGE", f"the dia tool does not take {param.name}", "Leave it out.")
    found = vars(parser_for(command, in_shell).parse_args([*flags, *(["--", *others] if others else [])]))
    for param in params_of(command):
        keyword = keyword_of(param)
        if param.takes in ("many", "any"):
            found[keyword] = ["--" if value == [] else value for value in found.get(keyword) or []]
        elif found.get(keyword) == []:  # argparse drops a value that is `--`.
            if param.choices:
                parser_for(command, in_shell).error(f"{param.name} is one of {', '.join(param.choices)}")
            found[keyword] = "--"
        else:
            found.setdefault(keyword, False if param.takes == "switch" else None)
    return found
