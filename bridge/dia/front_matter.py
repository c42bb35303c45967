"""The YAML block at the top of a Markdown file: of a skill, an agent or a note."""

import re
from collections.abc import Container
from typing import Any, Literal

LONGEST = 64 << 10

_OPENING = r"\s*---[ \t]*\n"
_CLOSING = r"(?m)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)"


def decoded(content: bytes) -> str:
    """Without a byte order mark, and with plain line ends. Raises UnicodeDecodeError."""
    return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig"))


def split(text: str) -> tuple[str | None, str]:
    """The block, if there is one, and the text below it. Raises ValueError if it is never closed."""
    if not (opening := re.match(_OPENING, text)):
        return None, text
    rest = text[opening.end() :]
    if not (closing := re.search(_CLOSING, rest)):
        raise ValueError("it has no closing ---")
    return rest[: closing.start()], rest[closing.end() :]


def fields(block: str, values: Literal["safe", "base"] = "safe") -> dict[str, Any]:
    """With `base`, each plain value stays the text that was written. Raises ValueError with the cause."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError
    from ruamel.yaml.tokens import AliasToken

    if len(block) > LONGEST:
        raise ValueError(f"it is longer than {LONGEST >> 10} KiB")
    try:
        # A few aliases can stand for gigabytes.
        if "&" in block and any(isinstance(token, AliasToken) for token in YAML(pure=True).scan(block)):
            raise ValueError("it uses YAML aliases")
        found = YAML(typ=values, pure=True).load(block)
    except MarkedYAMLError as error:
        # The library's whole message quotes the file.
        problem = str(error.problem).partition(" with value ")[0]
        raise ValueError(f"{problem} at line {error.problem_mark.line + 2}") from error
    except (YAMLError, LookupError, TypeError, RecursionError, AssertionError) as error:
        raise ValueError("it holds a character or a value that YAML forbids") from error
    if not isinstance(found := found or {}, dict):
        raise ValueError("it is no list of fields")
    return {str(name): value for name, value in found.items()}


def loose_fields(block: str, known: Container[str]) -> dict[str, Any]:
    """As hosts read a block that is no YAML, most often for a colon in its description.

    Each field is read alone, and one that is no YAML is text. Only a `known` name ends a description.
    """
    lines: dict[str, list[str]] = {}
    name = ""
    for line in block[:LONGEST].split("\n"):
        start = re.match(r"([\w-]+):", line)
        if start and (start[1] in known or name != "description"):
            name = start[1]
        lines.setdefault(name, []).append(line)
    found = {}
    for name, own in lines.items():
        text = "\n".join(own)
        try:
            read = fields(text)
        except ValueError:
            read = {}
        if name:
            found[name] = read[name] if list(read) == [name] else text.removeprefix(f"{name}:").strip()
    return found
