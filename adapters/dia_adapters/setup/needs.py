"""What a host needs installed, as plain data. The plan engine carries it out."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import orjson


@dataclass(frozen=True)
class Places:
    """Where things are on this machine."""

    home: Path
    data: Path
    config: Path
    cache: Path
    root: Path
    log: Path
    python: Path
    env: Mapping[str, str]


@dataclass(frozen=True)
class File:
    """A file that dia owns whole."""

    path: Path
    content: bytes
    executable: bool = False


@dataclass(frozen=True)
class Key:
    """A value at a key of a user's config. The file's suffix gives its format."""

    path: Path
    key: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Item:
    """One entry of a list in a user's config. An empty key means that the whole file is the list."""

    path: Path
    key: tuple[str, ...]
    value: Any


Need = File | Key | Item

# Gives a config as plain data (None if it is missing or empty), as it is without dia's own entries.
ReadConfig = Callable[[Path], Any]


@dataclass(frozen=True)
class Setup:
    needs: Sequence[Need]
    # The command lines that the host will run, shown for consent.
    runs: Sequence[str]
    # What the person still has to do or know.
    todo: Sequence[str] = ()
    # What they should know before they consent.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Finding:
    """Something wrong that `dia doctor` reports."""

    problem: str
    cure: str
    broken: bool = False


class HostSetup(Protocol):
    """The `setup` module of an adapter."""

    PROGRAMS: tuple[str, ...]
    TESTED_VERSIONS: tuple[str, ...]

    def config_folder(self, places: Places) -> Path: ...

    def skills_folder(self, places: Places) -> Path: ...

    def setup(self, places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
        """With `shell`, the host's sandbox is also granted the store."""
        ...

    def check(
        self, places: Places, read_config: ReadConfig, program: str | None, version: str | None
    ) -> list[Finding]:
        """Faults that only this host can have, once its adapter is installed."""
        ...


def as_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def shared_skills(places: Places) -> Path:
    return places.home / ".agents" / "skills"


def folder_from(places: Places, variable: str, default: Path) -> Path:
    return Path(places.env.get(variable) or default)


def value_at(config: Any, *key: str) -> Any:
    for part in key:
        config = config.get(part) if isinstance(config, Mapping) else None
    return config


def hooks_are_off(read_config: ReadConfig, path: Path, key: str, off: bool) -> list[Finding]:
    """A finding, if the dotted `key` has the value that turns all of a host's hooks off."""
    if value_at(read_config(path), *key.split(".")) is not off:
        return []
    return [Finding("Its hooks are off, so no mail reaches it", f"Remove {key} from {path}.", broken=True)]


def version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def custom_root(places: Places) -> bool:
    """Then an agent's shell has to be told, or it would use a second store."""
    return places.root != places.home / ".dia"
