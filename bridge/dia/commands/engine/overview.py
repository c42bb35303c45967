"""What dia says to words that are no command."""

import difflib
from collections.abc import Sequence

from dia.commands.engine import parsing
from dia.commands.engine.model import Command
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten


def help_or_refusal(commands: Sequence[Command], words: Sequence[str], *, in_shell: bool) -> str:
    typed = [word for word in words if word not in (*parsing.HELP, "help", "--json")]
    names = {name: command for command in commands for name in (command.name, *command.aliases)}
    if exact := parsing.find(commands, typed) if words[:1] == ["help"] else None:
        return parsing.parser_for(exact[0], in_shell).format_help()
    group = {name: command for name, command in names.items() if name.split()[: len(typed)] == typed}
    if group and (not typed or len(typed) < len(words)) and "--json" not in words:
        listed = {name: command for name, command in group.items() if typed or name == command.name}
        width = max(map(len, listed))
        lines = [f"  {name:{width}}  {command.summary}" for name, command in listed.items()]
        return "\n".join(
            ["usage: dia COMMAND [FLAGS]", "", *lines, "", "`dia COMMAND --help` has its flags."]
        )
    if words[0].startswith("-"):
        raise DiaError("E_USAGE", "flags come after the command", "For example: dia in --json")
    if group and typed:
        raise DiaError("E_USAGE", f"`dia {' '.join(typed)}` needs a verb", f"One of: {', '.join(group)}.")
    verbs = " ".join(word for word in typed[:2] if not word.startswith("-"))
    near = list(group) or difflib.get_close_matches(verbs[:60], names)
    what = "a command" if in_shell else "a command of the dia tool"
    hint = f"Did you mean {', '.join(near)}? " if near else ""
    raise DiaError("E_USAGE", f"`{shorten(verbs, 60)}` is not {what}", f"{hint}`dia --help` lists them.")
