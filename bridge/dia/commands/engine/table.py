"""The command table. The command line, the tool, MCP, completion and the docs all read it."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module

from dia.commands.engine.model import Command

# Each has its own rows, in its `table` module.
SUBJECTS = ("sessions", "mail", "work", "worktrees", "status", "person", "upkeep", "notes", "agents")


@cache
def _rows(subject: str) -> Sequence[Command]:
    rows: Sequence[Command] = import_module(f"dia.commands.{subject}.table").COMMANDS
    return rows


def commands() -> Iterator[Command]:
    """A subject's rows are imported only once the search has got that far."""
    for subject in SUBJECTS:
        yield from _rows(subject)
