"""TOML, edited with tomlkit."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.items import InlineTable


def parse(text: str) -> Any:
    return tomllib.loads(text)


def insert(text: str, trail: Sequence[str | int], addition: dict[str, Any] | list[Any]) -> str:
    text = text and text.removesuffix("\n") + "\n"
    document = tomlkit.parse(text)
    parent = _find(document, trail)
    if isinstance(addition, list):
        parent.extend(addition)
        return document.as_string()
    ((name, value),) = addition.items()
    if isinstance(value, dict) and not isinstance(parent, InlineTable):
        # At the end of the file, a new table takes no key or comment away from another.
        return (f"{text}\n" if text else "") + tomlkit.dumps(_nested(trail, addition))
    parent[name] = value
    edited = document.as_string()
    # tomlkit also sets the next table apart with a blank line, which nothing would take back.
    line = tomlkit.dumps(addition)
    return (
        edited
        if f"{line}\n" in text or len(edited) <= len(text + line)
        else edited.replace(f"{line}\n", line, 1)
    )


def replace(text: str, trail: Sequence[str | int], value: Any) -> str:
    document = tomlkit.parse(text)
    _find(document, trail[:-1])[trail[-1]] = value
    return document.as_string()


def delete(text: str, trail: Sequence[str | int]) -> str:
    # tomlkit would delete the comments below an empty table's header along with it.
    lines = text.splitlines(keepends=True)
    for number, line in enumerate(lines):
        if _is_header(line, trail) and not _find(parse(text), trail):
            first = number - 1 if number and not lines[number - 1].strip() else number
            return "".join(lines[:first] + lines[number + 1 :])
    document = tomlkit.parse(text)
    del _find(document, trail[:-1])[trail[-1]]
    return document.as_string()


def _is_header(line: str, trail: Sequence[str | int]) -> bool:
    with suppress(tomllib.TOMLDecodeError):
        return line.lstrip().startswith("[") and bool(parse(line) == _nested(trail, {}))
    return False


def _nested(trail: Sequence[str | int], value: Any) -> Any:
    for name in reversed(trail):
        value = {name: value}
    return value


def _find(node: Any, trail: Sequence[str | int]) -> Any:
    for name in trail:
        node = node[name]
    return node
