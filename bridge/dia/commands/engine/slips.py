"""Refusals of a command line that cannot be read for sure. Each gives the whole right command."""

import difflib
import shlex
from collections.abc import Sequence

from dia.commands.engine import guesses
from dia.commands.engine.model import Command, Param
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten

_LONGEST_WORD = 200


def line(*words: str) -> str:
    """As it is typed in a shell."""
    return shorten(
        " ".join(["dia", *(shlex.quote(w) if len(w) <= _LONGEST_WORD else "…" for w in words)]), 1000
    )


def _refusal(problem: str, command: Command, flags: Sequence[str], others: Sequence[str]) -> DiaError:
    words = [*command.name.split(), *others]
    for flag in flags:
        name, has_value, value = flag.partition("=")
        words += [name, value] if has_value and not value.startswith("-") else [flag]
    return DiaError("E_USAGE", problem, f"Run: {line(*words)}")


def missing_value(flag: str, following: str) -> DiaError:
    return DiaError(
        "E_USAGE",
        f"{flag} has no value: {shorten(following, 40)} is another flag. Was a variable empty?",
        f"Give {flag} its value. If that is the text, write {flag}={shlex.quote(shorten(following, 40))}",
    )


def unknown_flag(
    command: Command, params: Sequence[Param], words: Sequence[str], flag: str, usage: str
) -> DiaError:
    typed, known = flag.partition("=")[0], [param.name for param in params if param.name.startswith("-")]
    plain = "--" + typed.lstrip("-–—").lower().replace("_", "-")
    near = [guesses.FLAGS.get(typed), *difflib.get_close_matches(plain[:60], known, 1, 0.7)]
    problem = f"`dia {command.name}` has no flag {shorten(typed, 60)}"
    if (meant := next((name for name in near if name in known), None)) is None:
        return DiaError("E_USAGE", problem, usage)
    mended = [meant + word[len(typed) :] if word.partition("=")[0] == typed else word for word in words]
    return DiaError("E_USAGE", problem, f"Run: {line(*command.name.split(), *mended)}")


def too_many_words(
    command: Command, params: Sequence[Param], flags: Sequence[str], others: Sequence[str], usage: str
) -> DiaError:
    slots = [param for param in params if not param.name.startswith("-")]
    to = next((p.name for p in params if p.metavar == "ADDRESS" and p.takes == "many"), None)
    addresses = [word for word in others if word.startswith("@") and " " not in word]
    if to and addresses and others[0] in addresses:
        rest = [word for word in others if word not in addresses]
        flags = [*flags, *(f"{to}={address}" for address in addresses)]
        return _refusal(
            f"each recipient needs its own {to}", command, flags, [" ".join(rest)] if rest else []
        )
    problem = f"`dia {command.name}` has no place for {shorten(shlex.join(others[len(slots) :]), 80)}"
    if slots and (slots[-1].typed_as == "text" or slots[-1].name == "title"):
        text = " ".join(others[len(slots) - 1 :])
        return _refusal(f"{problem}: a text needs quotes", command, flags, [*others[: len(slots) - 1], text])
    return DiaError("E_USAGE", problem, usage)
