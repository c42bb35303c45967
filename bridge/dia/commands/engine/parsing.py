"""From words to a command and its options."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from dia.commands.engine import guesses
from dia.commands.engine.model import Command, Param
from dia.core.base.errors import DiaError

SESSION = Param("--session", "act as this session (`human` for the person)", metavar="ID", needs=("machine",))
JSON = Param("--json", "print one JSON value", "switch")
FROM_LINE = Param("--from-line", "go on with a text that was cut; 0 prints it whole, in a shell", metavar="N")
HELP = ("-h", "--help")
MOST_WORDS = 5000

_NEVER_EMPTY = ("ID", "KEY", "ADDRESS")


def _usage(command: Command, in_shell: bool) -> str:
    from dia.commands.engine import usage

    return usage.line_of(command, in_shell)


def is_paged(command: Command) -> bool:
    """It can be run again for the rest of its text."""
    return command.effect == "read-only" and command.takes_json


@cache
def params_of(command: Command, in_shell: bool = True) -> Sequence[Param]:
    params = list(command.params)
    if is_paged(command):
        params.append(FROM_LINE)
    if command.takes_session:
        params.append(SESSION)
    if command.takes_json:
        params.append(JSON)
    return [param for param in params if in_shell or not param.needs]


def is_required(param: Param) -> bool:
    return param.required if param.name.startswith("-") else param.takes in ("one", "many")


def keyword_of(param: Param) -> str:
    return param.keyword or param.name.lstrip("-").replace("-", "_")


def find(commands: Iterable[Command], words: Sequence[str]) -> tuple[Command, Sequence[str]] | None:
    """A command with verbs of its own stands after them in the table."""
    for command in commands if words else ():
        for name in (command.name, *command.aliases):
            if name.startswith(words[0]) and list(words[: len(parts := name.split())]) == parts:
                return command, words[len(parts) :]
    return None


def _is_flag(word: str, known: Container[str]) -> bool:
    name = word.partition("=")[0]
    # An editor turns two hyphens into a dash, and such a flag must not pass for text.
    if name.startswith(("–", "—")):
        return f"--{name[1:].lstrip('-')}" in known
    return name.startswith("-") and word != "-" and not any(map(str.isspace, name))


def _is_value(command: Command, flag: str, word: str, others: Sequence[str]) -> bool:
    """Whether the word belongs to the flag before it, whose value may be left out."""
    metavar = next(param.metavar for param in params_of(command) if param.name == flag)
    if any(map(str.isspace, word)) or word.startswith("-"):
        return False
    # A name stands after the first positional, or it would be taken for that.
    return {"URL": True, "NAME": bool(others)}.get(metavar or "", word[:1].isdigit())


def split(command: Command, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The flags, each joined to its value so that this may begin with a dash, and the other words."""
    takes = {param.name: param.takes for param in params_of(command) if param.name.startswith("-")}
    takes_dashes = any(param.takes_dashes for param in command.params)
    flags: list[str] = []
    others: list[str] = []
    left = list(reversed(words))
    while left:
        word = left.pop()
        name, equals, value = word.partition("=")
        if name not in takes and guesses.SYNONYMS.get(name) in takes:
            word = guesses.SYNONYMS[name] + equals + value
        kind = takes.get(word, "switch")
        if word == "--":
            if rest := next((param.name for param in command.params if param.takes_rest), None):
                flags += (f"{rest}={each}" for each in reversed(left))
            else:
                others += reversed(left)
            break
        if left and kind != "switch" and (kind != "optional" or _is_value(command, word, left[-1], others)):
            # An empty variable leaves no word, and the next flag would become the value.
            if left[-1].partition("=")[0] in (*takes, *HELP):
                from dia.commands.engine import slips

                raise slips.missing_value(word, left[-1])
            flags.append(f"{word}={left.pop()}")
        elif takes_dashes and word.partition("=")[0] not in (*takes, *HELP):
            others.append(word)
        elif _is_flag(word, takes):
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


def _with_required(command: Command, flags: list[str], others: list[str]) -> tuple[list[str], list[str]]:
    """`out @api TEXT` and `task reject ID TEXT` give the value of a required flag without the flag."""
    place = sum(not param.name.startswith("-") and is_required(param) for param in command.params)
    given = {flag.partition("=")[0] for flag in flags}
    for param in command.params:
        if (
            param.required
            and param.metavar in ("ADDRESS", "TEXT")
            and param.name not in given
            and len(others) > place
        ):
            return [f"{param.name}={others[place]}", *flags], [*others[:place], *others[place + 1 :]]
    return flags, others


def _check_flags(command: Command, words: Sequence[str], flags: list[str], in_shell: bool) -> None:
    params, values = {param.name: param for param in params_of(command)}, dict[str, str]()
    for flag in flags:
        name, has_value, value = flag.partition("=")
        if (param := params.get(name)) is None:
            from dia.commands.engine import slips

            usage = _usage(command, in_shell)
            raise slips.unknown_flag(command, params_of(command, in_shell), words, flag, usage)
        if param.needs and not in_shell:
            raise DiaError("E_USAGE", f"the dia tool does not take {name}", "Leave it out.")
        if param.takes in ("one", "optional") and values.setdefault(name, value) != value:
            raise DiaError("E_USAGE", f"{name} is given twice, with different values", "Give it once.")
        # Its handler would take it for a flag that was left out.
        if (
            has_value
            and not value
            and param.metavar in _NEVER_EMPTY
            and not (param.required or param is SESSION)
        ):
            raise DiaError(
                "E_USAGE", f"{name} is empty. Was a variable empty?", "Give it a value, or leave it out."
            )


def _check_count(command: Command, flags: list[str], others: list[str], in_shell: bool) -> None:
    slots = [param.takes for param in command.params if not param.name.startswith("-")]
    if len(others) > len(slots) and not {"many", "any"} & set(slots):
        from dia.commands.engine import slips

        usage = _usage(command, in_shell)
        raise slips.too_many_words(command, params_of(command, in_shell), flags, others, usage)


def _placed(params: Sequence[Param], others: list[str]) -> dict[str, list[str]]:
    """Each positional takes as many words as it can, and leaves one for each later one that needs it."""
    slots, placed = [param for param in params if not param.name.startswith("-")], {}
    for place, slot in enumerate(slots):
        spare = max(len(others) - sum(map(is_required, slots[place + 1 :])), is_required(slot))
        count = spare if slot.takes in ("many", "any") else min(spare, 1)
        if others and count:
            placed[slot.name], others = others[:count], others[count:]
    return placed


def _misuse(param: Param, values: Sequence[str | None]) -> str | None:
    """None among the values is a flag that was typed with none."""
    if param.takes == "switch":
        return None if set(values) == {None} else "takes no value"
    if None in values and param.takes != "optional":
        return "needs a value"
    wrong = [value for value in values if param.choices and value not in (None, *param.choices)]
    return f"is one of {', '.join(param.choices or ())}, and not {wrong[0]!r}" if wrong else None


def options(
    command: Command, words: Sequence[str], in_shell: bool, parts: tuple[list[str], list[str]] | None = None
) -> dict[str, Any]:
    """`parts` is what `split` made of the words."""
    flags, others = _with_required(command, *(parts or split(command, words)))
    _check_flags(command, words, flags, in_shell)
    if others:
        _check_count(command, flags, others, in_shell)
    given: dict[str, Any] = _placed(command.params, others) if others else {}
    for flag in flags:
        name, has_value, value = flag.partition("=")
        given.setdefault(name, []).append(value if has_value else None)
    found: dict[str, Any] = {}
    for param, keyword, is_needed in _slots(command):
        values = given.get(param.name, ())
        if problem := _misuse(param, values) if values else is_needed and "is required":
            label = param.name if param.name.startswith("-") else param.metavar or param.name.upper()
            raise DiaError("E_USAGE", f"{label} {problem}"[:300], _usage(command, in_shell))
        found[keyword] = _value(param, [value or "" for value in values])
    return found


@cache
def _slots(command: Command) -> list[tuple[Param, str, bool]]:
    return [(param, keyword_of(param), is_required(param)) for param in params_of(command)]


def _value(param: Param, words: list[str]) -> bool | str | list[str] | None:
    if param.takes == "switch":
        return bool(words)
    return words if param.takes in ("many", "any") else words[0] if words else param.default


def completed(command: Command, given: Mapping[str, Any]) -> dict[str, Any]:
    """Values from a program, checked as a command line's are, with the defaults filled in."""
    found: dict[str, Any] = {}
    for param in params_of(command):
        value = given.get(keyword_of(param))
        if param.takes == "switch":
            found[keyword_of(param)] = bool(value)
            continue
        words = [] if value is None else [value] if isinstance(value, str) else list(value)
        check_words(words)
        if not words and is_required(param):
            raise DiaError("E_USAGE", f"{param.name} is required", f"See `dia {command.name} --help`.")
        if param.choices and not set(words) <= set(param.choices):
            raise DiaError("E_USAGE", f"{param.name} is one of {', '.join(param.choices)}")
        found[keyword_of(param)] = _value(param, words)
    return found
