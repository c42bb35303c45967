"""Writes docs/commands.md from the command tables. Run `python -m scripts.command_reference`."""

from pathlib import Path

from dia.commands.engine import overview, parsing, table
from dia_cli import table as entry_table
from dia_cli.setup import table as setup_table

PAGE = Path(__file__).parents[1] / "docs/commands.md"

GROUPS = overview.by_subject([*table.commands(), *setup_table.COMMANDS, *entry_table.COMMANDS])

OPENING = """\
# Commands

<!-- Generated from the command tables by `python -m scripts.command_reference`. -->

Flags come after the command and are not abbreviated. A flag's value may begin with a dash; one that is itself a flag of
the command is written `--body=--json`.

| Flag | Meaning |
|---|---|
| `--session ID` | Act as this session; `human` is the person. The default is `DIA_SESSION_ID`, then the host's own variable. |
| `--json` | Print one JSON value. `dia capabilities --json` has each command's JSON Schema. `dia watch` prints one a line. |
| `--from-line N` | On read-only commands: go on with a text that was cut at an agent's 8 kB. In a shell, `0` prints it whole. |

Times are ISO 8601 (local time without an offset) or durations: `90s`, `30m`, `4h`, `1d`, `1h30m`.

At your terminal, a command that is silent for over a second shows how long it has been at work.

An error is `E_CODE: what is wrong` and a hint, on stderr. With `--json`, stdout also holds
`{"error": {"code", "message", "hint"}}`.

| Exit code | Meaning |
|---|---|
| 0 | done |
| 1 | refused or failed |
| 2 | usage |
| 3 | the graph has a dependency cycle |
| 4 | a wait timed out |
| 5 | a wait ended with no answer |

`dia doctor` and `dia persona check` have exit codes of their own.
"""  # noqa: E501


def _cell(text):
    return text.replace("|", "\\|")


def _sentence(text):
    return f"{text[0].upper()}{text[1:]}."


def _spelling(param):
    """As typed once."""
    if not param.name.startswith("-"):
        return param.metavar or param.name.upper()
    if param.takes == "switch":
        return param.name
    value = param.metavar or "|".join(param.choices or ()) or param.name[2:].upper()
    return f"{param.name} [{value}]" if param.takes == "optional" else f"{param.name} {value}"


def _usage(command):
    words = ["dia", command.name]
    for param in parsing.params_of(command):
        if param is parsing.FROM_LINE:
            continue
        word = f"{_spelling(param)}..." if param.takes in ("many", "any") else _spelling(param)
        words.append(word if parsing.is_required(param) else f"[{word}]")
    return " ".join(words)


def _meaning(command, param):
    notes = [f"default `{param.default}`"] if param.default else []
    if param.needs and command.in_tool:
        notes.append("not in the `dia` tool")
    return _cell("; ".join([param.help, *notes]))


def _entry(command):
    traits = [] if command.effect == "writes" else [command.effect]
    if command.in_tool:
        traits.append("in the `dia` tool")
    if "oversight" in command.needs or "voice" in command.needs:
        traits.append("only for the person")
    traits += [f"also `dia {alias}`" for alias in command.aliases]
    about = " ".join(map(_sentence, filter(None, (command.summary, "; ".join(traits)))))
    lines = [f"### dia {command.name}", "", about, "", f"`{_usage(command)}`", ""]
    if command.params:
        rows = [f"| `{_cell(_spelling(param))}` | {_meaning(command, param)} |" for param in command.params]
        lines += ["| Parameter | Meaning |", "|---|---|", *rows, ""]
    return lines


def page():
    lines = [OPENING]
    for title, commands in GROUPS.items():
        index = " · ".join(f"[{each.name}](#dia-{each.name.replace(' ', '-')})" for each in commands)
        lines += [f"## {title}", "", index, "", *(line for command in commands for line in _entry(command))]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
