"""Draws `dia status` so that it fits the screen, with the problems first."""

import shlex
from collections.abc import Mapping

from dia.commands.engine.request import Screen
from dia.commands.status import status_sections
from dia.commands.status.status import Status
from dia.commands.status.status_sections import Section
from dia.commands.status.survey import Problem
from dia.commands.text import grid
from dia.commands.text.grid import Cell, Tone

Line = list[Cell]

_CODES: dict[Tone, str] = {
    "dim": "2",
    "strong": "1",
    "good": "32",
    "warn": "33",
    "bad": "1;31",
    "accent": "36",
}
_INDENT: Cell = ("  ", "plain")
_NO_SESSIONS = "No sessions. If an agent is running, prompt it once, or see `dia doctor`."


def _cure_lines(problem: Problem, columns: int) -> list[Line]:
    """A command is never cut, since it is to be pasted. It goes on after a backslash, a flag by its value."""
    if not problem["cure"]:
        return [[(grid.clip(f"    {problem['cure_effect']}", columns), "dim")]]
    pieces: list[str] = []
    for word in map(shlex.quote, problem["cure"]):
        if pieces and pieces[-1].startswith("--") and " " not in pieces[-1]:
            word = f"{pieces.pop()} {word}"
        pieces.append(word)
    lines = ["   "]
    for piece in pieces:
        if len(lines[-1]) + len(piece) + 3 > columns:
            lines[-1] += " \\"
            lines.append("     ")
        lines[-1] += f" {piece}"
    return [[(line, "accent")] for line in lines]


def _problem_lines(status: Status, section: Section, columns: int, room: int | None) -> list[Line]:
    # Each takes two lines or more.
    rows = section.rows[: room and max(1, room // 2)]
    lines: list[Line] = []
    for count, cells in enumerate(grid.fit([row.cells for row in rows], columns - 2)):
        block = [[_INDENT, *cells], *_cure_lines(status["problems"][count], columns)]
        is_last = count == len(section.rows) - 1
        if room and count and len(lines) + len(block) + (not is_last) > room:
            rows = rows[:count]
            break
        lines += block
    if left := len(section.rows) - len(rows):
        lines.append([(grid.clip(f"  … {left} more: {section.listing}", columns), "dim")])
    return lines


def _section_lines(section: Section, count: int, columns: int) -> list[Line]:
    left = len(section.rows) - count
    more = f"  … {left} more: {section.listing}" if left else ""
    tally = grid.clip(f"  {section.tally}", columns - len(section.title) - len(more))
    rest = grid.clip(tally + more, columns - len(section.title))
    rows = grid.fit([row.cells for row in section.rows[:count]], columns - 2)
    return [[(section.title, "strong"), (rest, "dim")], *([_INDENT, *cells] for cells in rows)]


def _painted(line: Line, has_colour: bool) -> str:
    return "".join(
        f"\x1b[{_CODES[tone]}m{text}\x1b[0m" if has_colour and tone in _CODES and text.strip() else text
        for text, tone in line
    ).rstrip()


def draw(status: Status, sections: Mapping[str, Section], screen: Screen, *, everything: bool) -> str:
    names = ["inbox", "owed", "sessions", "tasks"]
    if everything:
        names.append("claims")
    lists = [sections[name] for name in names if sections[name].rows]
    # The verdict, each title and the shell's next prompt take a line.
    room = screen.rows - 2 - len(lists)
    text, tone = status_sections.verdict(status)
    lines: list[Line] = [[(grid.clip(text, screen.columns), tone)]]
    problems = _problem_lines(
        status, sections["problems"], screen.columns, None if everything else max(1, room)
    )
    lines += problems
    room -= len(problems)
    wants = [len(section.rows) for section in lists]
    is_airy = everything or room >= min(sum(wants), 4 * len(lists)) + len(lists)
    counts = wants if everything else grid.share(wants, room - len(lists) if is_airy else room)
    for section, count in zip(lists, counts, strict=True):
        if is_airy:
            lines.append([])
        lines += _section_lines(section, count, screen.columns)
    if not status["sessions"]:
        lines.append([(grid.clip(_NO_SESSIONS, screen.columns), "dim")])
    return "\n".join(_painted(line, screen.has_colour) for line in lines)
