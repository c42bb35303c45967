"""`dia.json`, which describes a kit or a persona."""

import dataclasses
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, Literal

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.text import shorten

MANIFEST = "dia.json"
ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
ID_RULE = "up to 64 lower-case letters, digits, - and _"
VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z.+_-]{0,63}")

Kind = Literal["kit", "persona"]


@dataclass(frozen=True)
class Manifest:
    id: str
    version: str
    name: str
    skills: list[str]
    # The file or folder for each host that the persona supports.
    entry: dict[str, str]
    kits: list[str]
    wants_messaging: bool
    # The folder of its notes, if any, and the file of each outside command.
    knowledge: str | None = None
    commands: Mapping[str, str] = dataclasses.field(default_factory=dict)


def bad_manifest(problem: str) -> DiaError:
    return DiaError("E_MANIFEST", problem, f"Correct the source. The manual shows the fields of {MANIFEST}.")


def parse(content: bytes, kind: Kind) -> Manifest:
    try:
        data = orjson.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise bad_manifest(f"{MANIFEST} is not UTF-8") from error
    except orjson.JSONDecodeError as error:
        raise bad_manifest(f"{MANIFEST} is not JSON: {error}") from error
    if not isinstance(data, dict):
        raise bad_manifest(f"{MANIFEST} must hold an object")

    def field(name: str, rule: str, is_valid: Callable[[Any], object], default: Any = None) -> Any:
        value = default if data.get(name) is None else data[name]
        if not is_valid(value):
            raise bad_manifest(f'"{name}" in {MANIFEST} must be {rule}, not {shorten(_json(value), 60)}')
        return value

    if field("schema", "the number 1", lambda value: type(value) is int and value > 0) > 1:
        raise DiaError("E_MANIFEST", f"{MANIFEST} has a newer schema than this dia knows", "Upgrade dia.")
    field("kind", f'"{kind}" for this command', lambda value: value == kind)
    id = field("id", ID_RULE, _matching(ID))
    version = field("version", 'text such as "1.0.0"', _matching(VERSION))
    name = field("name", "text", lambda value: isinstance(value, str), id).strip() or id
    if kind == "kit":
        skills = field("skills", "a list of folders", lambda value: value and _is_texts(value))
        return Manifest(id, version, name, [inside(skill) for skill in skills], {}, [], False)

    entry = field("entry", "a path for each host", lambda value: _is_paths(value) and value)
    hosts = field(
        "hosts",
        'a list of hosts that each have an "entry"',
        lambda value: value and _is_texts(value) and set(value) <= set(entry),
        list(entry),
    )
    kits = field("kits", "a list of kits", _is_texts, [])
    capabilities = field(
        "capabilities",
        'an object such as {"msg": true}',
        lambda value: isinstance(value, dict) and isinstance(value.get("msg", True), bool),
        {},
    )
    knowledge = field("knowledge", "a folder", lambda value: value is None or isinstance(value, str))
    commands = field(
        "commands",
        f"a path for each name, with names of {ID_RULE}",
        lambda value: _is_paths(value) and all(map(ID.fullmatch, value)),
        {},
    )
    return Manifest(
        id,
        version,
        name,
        skills=[],
        entry={host: inside(entry[host]) for host in hosts},
        kits=kits,
        wants_messaging=capabilities.get("msg", True),
        knowledge=knowledge and inside(knowledge),
        commands={command: inside(path) for command, path in commands.items()},
    )


def encode(kind: Kind, id: str, version: str, **fields: Any) -> bytes:
    described = {"schema": 1, "kind": kind, "id": id, "version": version, **fields}
    return orjson.dumps(described, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def check_id(id: str) -> str:
    if not ID.fullmatch(id):
        raise DiaError("E_USAGE", f"an id is {ID_RULE}")
    return id


def inside(path: str) -> str:
    """`path` in its plain form, provided that it names something in the manifest's folder."""
    plain = PurePosixPath(path)
    if plain.is_absolute() or ".." in plain.parts or not plain.parts or "\0" in path:
        raise bad_manifest(f"the path {path!r} in {MANIFEST} does not stay inside its folder")
    return str(plain)


def _json(value: Any) -> str:
    return "missing" if value is None else orjson.dumps(value).decode()


def _matching(pattern: re.Pattern[str]) -> Callable[[Any], object]:
    return lambda value: isinstance(value, str) and pattern.fullmatch(value)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _is_paths(value: Any) -> bool:
    return isinstance(value, dict) and _is_texts(list(value.values()))
