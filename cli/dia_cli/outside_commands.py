"""Commands that a persona brings, or that lie on the PATH as `dia-NAME`. Only a shell reaches them."""

import os
import re
import signal
from collections.abc import Iterator, Sequence
from typing import NoReturn, TypedDict

from dia import outside
from dia.commands.engine import guesses, table
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError, encodable
from dia_cli import table as entry_table
from dia_cli.setup import table as setup_table

PREFIX = "dia-"
_NAME = r"\w[\w.-]*"
# dia acts on these, though no table lists them.
_UNLISTED = ("help", "dia", "hook", "watcher")


class OutsideCommand(TypedDict):
    name: str
    program: str
    persona: str | None
    # A built-in has its name, so only `dia cmd NAME` runs it.
    is_shadowed: bool


def _built_in() -> list[list[str]]:
    commands = (*table.commands(), *entry_table.COMMANDS, *setup_table.COMMANDS)
    names = [name for command in commands for name in (command.name, *command.aliases)]
    return [name.split() for name in (*names, *guesses.COMMANDS, *_UNLISTED)]


def _of_personas() -> dict[str, tuple[str, str | None]]:
    from pathlib import Path

    from dia_install import persona_commands, receipts

    installed = persona_commands.installed(receipts.load(Path(outside.find().data)))
    return {name: (record["program"], persona) for name, (persona, record) in installed.items()}


def _on_the_path() -> Iterator[tuple[str, str]]:
    from dia_install import programs

    for folder in programs.search_folders(os.environ):
        for name in sorted(os.listdir(folder)):
            program = os.path.join(folder, name)
            if re.fullmatch(PREFIX + _NAME, name) and os.path.isfile(program) and os.access(program, os.X_OK):
                yield name.removeprefix(PREFIX), program


def _all() -> dict[str, tuple[str, str | None]]:
    """Each command's program and persona. A persona's comes before one on the PATH."""
    found = _of_personas()
    for name, program in _on_the_path():
        found.setdefault(name, (program, None))
    return found


def _readings(words: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    """The names to look for, each with its arguments."""
    built_in = _built_in()
    if not any(name[0] == words[0] for name in built_in):
        return [(words[0], words[1:])]
    if len(words) < 2 or not re.fullmatch(_NAME, words[1]) or list(words[:2]) in built_in:
        return []
    if words[0] == "kb" and words[1] != "help":
        return [(f"kb-{words[1]}", words[2:]), ("kb", words[1:]), (words[1], words[2:])]
    return [(words[1], words[2:])] if words[0] == "cmd" else []


def _become(program: str, arguments: Sequence[str]) -> NoReturn:
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(program, [program, *arguments])
    except OSError as error:
        hint = "A script's first line has to name its interpreter, as in #!/bin/sh, and end without a CR."
        raise DiaError("E_IO", f"cannot run {program}: {error.strerror}", hint) from None


def run_if_named(words: Sequence[str]) -> None:
    """The program takes this process's place, with its streams and its signals."""
    if words and re.fullmatch(_NAME, words[0]) and (readings := _readings(words)):
        commands = _all()
        for name, arguments in readings:
            if name in commands:
                _become(commands[name][0], arguments)


def listing(call: Call, *, words: Sequence[str]) -> Output[list[OutsideCommand]]:
    if words:
        raise DiaError("E_NOT_FOUND", f"there is no outside command {words[0]}", "`dia cmd` lists them.")
    taken = {name[0] for name in _built_in()}
    found = [
        OutsideCommand(name=name, program=encodable(program), persona=persona, is_shadowed=name in taken)
        for name, (program, persona) in sorted(_all().items())
    ]

    def render() -> str:
        from dia.commands.text import display

        rows = [
            (
                f"dia cmd {each['name']}" if each["is_shadowed"] else f"dia {each['name']}",
                f"persona {each['persona']}" if each["persona"] else "PATH",
                each["program"],
            )
            for each in found
        ]
        return (
            "\n".join(display.columns(rows)) or f"No persona has commands, and the PATH has no {PREFIX}NAME."
        )

    return Output(found, render)
