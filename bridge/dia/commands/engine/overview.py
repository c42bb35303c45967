"""What dia says to words that are no command."""

import difflib
from collections.abc import Sequence

from dia.commands.engine import guesses, paging, parsing, slips, usage
from dia.commands.engine.model import Command
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten, size

# By the subject that a command's handler lies in, or by the command's first word.
_HEADINGS = {
    "sessions": "Sessions",
    "mail": "Mail",
    "claim": "Claims",
    "claims": "Claims",
    "unclaim": "Claims",
    "work": "Tasks",
    "worktrees": "Worktrees",
    "agents": "Agents",
    "status": "Supervising",
    "person": "Supervising",
    "board": "Supervising",
    "upkeep": "Upkeep",
    "link": "Several machines",
    "setup": "Set-up",
    "kit": "Kits and personas",
    "persona": "Kits and personas",
}
_OTHERS = "Servers and tools"


def heading_of(command: Command) -> str:
    subject = command.handler.removeprefix("dia.commands.").removeprefix("dia_cli.").partition(".")[0]
    if heading := _HEADINGS.get(command.name.split()[0]) or _HEADINGS.get(subject):
        return heading
    return subject.capitalize() if command.handler.startswith("dia.commands.") else _OTHERS


def by_subject(commands: Sequence[Command]) -> dict[str, list[Command]]:
    groups: dict[str, list[Command]] = {heading: [] for heading in _HEADINGS.values()}
    for command in commands:
        groups.setdefault(heading_of(command), []).append(command)
    return {heading: members for heading, members in groups.items() if members}


def _listing(commands: Sequence[Command], *, is_bounded: bool) -> str:
    def page(body: Sequence[str]) -> str:
        return "\n\n".join(["usage: dia COMMAND [FLAGS]", *body, "`dia COMMAND --help` has its flags."])

    def described(heading: str, members: Sequence[Command]) -> str:
        width = max(len(command.name) for command in members)
        return "\n".join([heading, *(f"  {command.name:{width}}  {command.summary}" for command in members)])

    groups = by_subject(commands)
    text = page([described(heading, members) for heading, members in groups.items()])
    if is_bounded and size(text) > paging.TEXT_BYTES:
        return page(
            [f"{heading}: {', '.join(c.name for c in members)}" for heading, members in groups.items()]
        )
    return text


def _flags_first(commands: Sequence[Command], words: Sequence[str]) -> DiaError:
    starts = (n for n in range(1, len(words)) if parsing.find(commands, guesses.respelled(words[n : n + 2])))
    start = next((n for n in starts if words[n - 1] != "--session"), None)
    hint = (
        "For example: dia in --json"
        if start is None
        else f"Run: {slips.line(*words[start:], *words[:start])}"
    )
    return DiaError("E_USAGE", "flags come after the command", hint)


def only_in_shell(command: Command, words: Sequence[str]) -> DiaError:
    where = "In your shell" if command.needs == ("machine",) else "Only the person can, at their own terminal"
    problem = f"`{command.name}` is not a command of the dia tool"
    return DiaError("E_USAGE", problem, f"{where}: {slips.line(*words)}")


def help_or_refusal(
    commands: Sequence[Command], words: Sequence[str], *, in_shell: bool, is_bounded: bool
) -> str:
    typed = [word for word in words if word not in (*parsing.HELP, "help", "--json")]
    names = {name: command for command in commands for name in (command.name, *command.aliases)}
    if words and words[0] == "help" and (exact := parsing.find(commands, guesses.respelled(typed))):
        return usage.help_of(exact[0], in_shell)
    group = {name: command for name, command in names.items() if name.split()[: len(typed)] == typed}
    if group and (not typed or len(typed) < len(words)) and "--json" not in words:
        return _listing(list(dict.fromkeys(group.values())), is_bounded=is_bounded)
    if words[0].startswith("-"):
        raise _flags_first(commands, words)
    if group and typed:
        verbs = ", ".join(dict.fromkeys(command.name for command in group.values()))
        raise DiaError("E_USAGE", f"`dia {' '.join(typed)}` needs a verb", f"One of: {verbs}.")
    count = 2 if any(name.startswith(f"{words[0]} ") for name in names) else 1
    verbs = " ".join(word for word in typed[:count] if not word.startswith("-"))
    spellings = guesses.COMMANDS | {name: command.name for name, command in names.items()}
    near = list(dict.fromkeys(spellings[name] for name in difflib.get_close_matches(verbs[:60], spellings)))
    what = "a command" if in_shell else "a command of the dia tool"
    hint = f"Did you mean: {slips.line(*near[0].split(), *words[len(verbs.split()) :])}\n" if near else ""
    raise DiaError(
        "E_USAGE", f"`{shorten(verbs, 60)}` is not {what}", f"{hint}`dia --help` lists the commands."
    )
