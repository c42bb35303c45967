"""The board's keys: which there are, which apply to a row, and how they are listed."""

from collections.abc import Sequence
from typing import NamedTuple

from dia.commands.text.grid import Cell


class Key(NamedTuple):
    key: str
    action: str
    label: str
    help: str


ABOUT_A_ROW = (
    Key("enter", "read", "read", "Read the thread, or all about the session, task or claim"),
    Key("r", "reply", "reply", "Answer the message, in your own voice"),
    Key("p", "approve", "approve", "Start the agent that the message asks for, after showing it"),
    Key("t", "terminal", "terminal", "Go to the session's tmux pane"),
    Key("x", "cure", "cure", "Run the problem's cure, after showing it"),
    Key("l", "land", "land", "Check the task's work, and land it"),
    Key("y", "accept", "accept", "Accept the task's work"),
    Key("b", "reject", "send back", "Reject the task's work, with a reason"),
    Key("a", "assign", "assign", "Give the task to a session"),
    Key("e", "edit", "edit", "Change the task's text or priority"),
    Key("u", "release", "release", "Put the task back, with no owner"),
    Key("c", "close", "close", "Close the message, or release the claim"),
    Key("h", "hand_over", "hand over", "Hand an ended session's work to another"),
    Key("m", "resume", "resume", "Reopen the ended session"),
    Key("z", "stop", "stop", "End the agent, if dia started it"),
)
SAY = Key("s", "say", "say", "Tell a session or a group something, in your own voice")
ANYWHERE = (
    SAY,
    Key("/", "search", "search", "Search all mail and tasks"),
    Key("n", "add", "new task", "Add a task"),
    Key("i", "start", "start agent", "Start an agent, on the task under the cursor if that is free"),
    Key("w", "worktrees", "worktrees", "List the worktrees and their conflicts, and land one"),
    Key("o", "log", "log", "Show what has happened lately"),
    Key("g", "graph", "graph", "Show the task graph"),
)
LAST = (Key("?", "help", "keys", "Show this list"), Key("q", "quit", "quit", "Quit"))
ALL = (*ABOUT_A_ROW, *ANYWHERE, *LAST)
_MOVING = {"↑ ↓ j k": "Move; also PgUp, PgDn, Home and End", "tab 1-6": "Go to another list"}


def line(offered: Sequence[str], columns: int) -> list[Cell]:
    """As many as fit, those for the row first."""

    def width(key: Key) -> int:
        return len(key.key) + len(key.label) + 3

    shown, room = [], columns - sum(map(width, LAST))
    for key in (*(key for key in ABOUT_A_ROW if key.action in offered), *ANYWHERE):
        if (room := room - width(key)) >= 0:
            shown.append(key)
    cells: list[Cell] = []
    for key in (*shown, *LAST):
        cells += [(f" {key.key} ", "warn"), (f"{key.label} ", "plain")]
    return cells


def help_text() -> list[Cell]:
    cells: list[Cell] = []
    for name, text in (*_MOVING.items(), *((key.key, key.help) for key in ALL)):
        cells += [(f"{name:9}", "warn"), (f"{text}\n", "plain")]
    return cells
