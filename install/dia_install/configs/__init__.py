"""Edits of a user's config by key, as text, so that everything else keeps its bytes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from dia.core.base.errors import DiaError
from dia_install.configs import jsonc, toml, yaml

# The way to a value: names in tables and positions in lists.
Trail = Sequence[str | int]

MISSING: Any = object()
BOM = "\ufeff"


class Uneditable(DiaError):
    def __init__(self, path: Path, reason: str, cure: str = "Repair it") -> None:
        super().__init__("E_CONFIG", f"{path} {reason}", f"{cure}, then run this again.")


class Editor(Protocol):
    """One format. Each function raises ValueError for text that it cannot handle."""

    def parse(self, text: str) -> Any: ...

    def insert(self, text: str, trail: Trail, addition: dict[str, Any] | list[Any]) -> str:
        """Add the one member of `addition` to the table or list at `trail`, which may be an empty file."""
        ...

    def replace(self, text: str, trail: Trail, value: Any) -> str: ...

    def delete(self, text: str, trail: Trail) -> str: ...


EDITORS: dict[str, Editor] = {".json": jsonc, ".jsonc": jsonc, ".toml": toml, ".yml": yaml, ".yaml": yaml}


def parse(path: Path, text: str) -> Any:
    try:
        return EDITORS[path.suffix].parse(text.removeprefix(BOM))
    except (ValueError, RecursionError) as error:
        raise Uneditable(path, f"does not parse: {error}") from error


def lookup(data: Any, trail: Trail) -> Any:
    for step in trail:
        if isinstance(step, str) and not (isinstance(data, dict) and step in data):
            return MISSING
        data = data[step]
    return data


def depth_present(data: Any, key: Sequence[str]) -> int:
    """How many leading parts of `key` the config has."""
    return sum(lookup(data, key[: depth + 1]) is not MISSING for depth in range(len(key)))


def put(path: Path, text: str, key: Sequence[str], value: Any) -> str:
    data = parse(path, text)
    if lookup(data, key) is MISSING:
        return _insert_missing(path, text, data, key, value)
    lookup(data, key[:-1])[key[-1]] = value
    return _edit(path, text, data, lambda editor, plain: editor.replace(plain, key, value))


def append(path: Path, text: str, key: Sequence[str], value: Any) -> str:
    data = parse(path, text)
    if key and lookup(data, key) is MISSING:
        return _insert_missing(path, text, data, key, [value])
    data = [] if data is None else data
    _container(path, data, key, list).append(value)
    return _edit(path, text, data, lambda editor, plain: editor.insert(plain, key, [value]))


def delete(path: Path, text: str, trail: Trail) -> str:
    data = parse(path, text)
    del lookup(data, trail[:-1])[trail[-1]]
    return _edit(path, text, data, lambda editor, plain: editor.delete(plain, trail))


def as_document(path: Path, text: str) -> str:
    """YAML with nothing but comments reads as null, which stops a host that expects a list."""
    if EDITORS[path.suffix] is yaml and text.removeprefix(BOM).strip() and parse(path, text) is None:
        return _edit(path, text, [], lambda _, plain: plain.removesuffix("\n") + "\n[]\n")
    return text


def _insert_missing(path: Path, text: str, data: Any, key: Sequence[str], value: Any) -> str:
    data = {} if data is None else data
    depth = depth_present(data, key)
    for name in reversed(key[depth:]):
        value = {name: value}
    _container(path, data, key[:depth], dict).update(value)
    return _edit(path, text, data, lambda editor, plain: editor.insert(plain, key[:depth], value))


def _container(path: Path, data: Any, key: Sequence[str], kind: type) -> Any:
    found = lookup(data, key)
    if not isinstance(found, kind):
        where = ".".join(key) or "the top"
        raise Uneditable(path, f"has no {'list' if kind is list else 'table'} at {where}")
    return found


def _edit(path: Path, text: str, expected: Any, change: Callable[[Editor, str], str]) -> str:
    """Apply `change` in the file's own line endings, and prove that it did just what was meant."""
    editor = EDITORS[path.suffix]
    plain = text.removeprefix(BOM)
    newline = "\r\n" if 0 < plain.count("\r\n") == plain.count("\n") else "\n"
    refusal = Uneditable(path, "is laid out in a way that dia cannot edit safely", "Simplify it")
    try:
        edited = change(editor, plain.replace(newline, "\n")).replace("\n", newline)
        if _substance(editor.parse(edited)) != _substance(expected):
            raise refusal
    except ValueError as error:
        raise refusal from error
    return BOM * text.startswith(BOM) + edited


def _substance(data: Any) -> Any:
    """`data` without empty tables and lists, which in TOML come and go with their last member."""
    if isinstance(data, dict):
        members = {name: _substance(value) for name, value in data.items()}
        return {name: value for name, value in members.items() if value is not MISSING} or MISSING
    if isinstance(data, list):
        return [_substance(value) for value in data] or MISSING
    return repr(data)
