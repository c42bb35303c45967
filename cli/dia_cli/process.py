"""All that dia takes from its process: the environment, the working folder and the standard streams."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dia.core.base.errors import DiaError
from dia.core.sessions import identity
from dia_adapters import HOSTS

if TYPE_CHECKING:
    from dia.commands.engine.call import Screen
    from dia.commands.engine.model import Command


def candidates() -> list[identity.Candidate]:
    return identity.candidates(os.environ, {host.variable: name for name, host in HOSTS.items()})


def inherited() -> dict[str, str]:
    return {candidate.variable: candidate.value for candidate in candidates()}


def cwd() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise DiaError("E_CWD", "the working folder has been deleted", "Change to another folder.") from None


def read_stdin(most: int) -> bytes:
    return sys.stdin.buffer.read(most) if sys.stdin else b""


def write(text: str, fd: int = 1) -> None:
    """Unbuffered: mail is marked only after it has left the process."""
    with open(fd, "wb", closefd=False) as stream:
        stream.write(f"{text}\n".encode(errors="replace"))


def screen() -> "Screen":
    from dia.commands.engine.call import Screen

    if not os.isatty(1):
        return Screen()
    columns, rows = os.get_terminal_size(1)
    has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Screen(columns or 80, rows or 24, has_colour)


def log(problem: str) -> None:
    from dia_cli import log

    log.write(problem)


def more_commands() -> "Sequence[Command]":
    from dia_cli import table
    from dia_cli.setup import table as setup_table

    return (*table.COMMANDS, *setup_table.COMMANDS)
