"""The added agents: `[[agent]]` tables in dia's config, and how their logins last stood."""

import os
import tempfile
import tomllib
from pathlib import Path
from typing import Literal, TypedDict

from dia.agents import launches
from dia.core.base.errors import DiaError
from dia.core.store import locks
from dia.core.store.store import Store
from dia_cli.agents import specs
from dia_cli.agents.specs import Spec

FILE = "config.toml"
LOGINS = (*launches.FOLDER, "logins")


class AuthMethod(TypedDict):
    id: str
    name: str
    description: str | None


class Login(TypedDict):
    login_state: Literal["unasked", "ready", "required"]
    auth_methods: list[AuthMethod]


def _path(store: Store) -> Path:
    return Path(store.outside.config, FILE)


def _text(store: Store) -> str:
    try:
        return _path(store).read_bytes().decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise DiaError("E_CONFIG", f"{_path(store)} is not UTF-8", "Repair it.") from None


def load(store: Store) -> list[Spec]:
    try:
        tables = tomllib.loads(_text(store)).get("agent", [])
        if not isinstance(tables, list) or not all(
            isinstance(t, dict) and specs.is_id(str(t.get("id", ""))) for t in tables
        ):
            raise ValueError("each [[agent]] needs an id in lower case")
        return [
            specs.made(
                str(table.get("name") or table["id"]),
                table.get("command"),
                table.get("args"),
                table.get("env"),
                table["source"] if table.get("source") in ("registry", "detected") else "pasted",
                **{key: table.get(key) for key in ("id", "version", "licence", "login", "install")},
            )
            for table in tables
        ]
    except (ValueError, RecursionError, DiaError) as error:
        reason = error.message if isinstance(error, DiaError) else str(error)
        raise DiaError("E_CONFIG", f"{_path(store)} cannot be used: {reason}", "Repair it.") from None


def get(store: Store, agent: str) -> Spec | None:
    return next((spec for spec in load(store) if spec["id"] == agent), None)


def replace(store: Store, agent: str, spec: Spec | None) -> None:
    """The rest of the file keeps its comments. It may hold secrets, so only its owner can read it."""
    import tomlkit

    with locks.held(launches.records(store), launches.FOLDER, "config.lock"):
        places = [place for place, each in enumerate(load(store)) if each["id"] == agent]
        document = tomlkit.parse(_text(store))
        for place in reversed(places):
            del document["agent"][place]
        if spec is None and places and not document["agent"]:
            del document["agent"]
        if spec:
            document.setdefault("agent", tomlkit.aot()).append(
                {key: value for key, value in spec.items() if value}
            )
        # It may be a link into the person's dotfiles.
        folder, name = os.path.split(os.path.realpath(_path(store)))
        os.makedirs(folder, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=f".{name}.", delete=False) as new:
            new.write(document.as_string().encode())
            new.flush()
            os.fsync(new.fileno())
        os.replace(new.name, os.path.join(folder, name))
    launches.records(store).remove(LOGINS, f"{agent}.json")


def login(store: Store, agent: str) -> Login:
    seen = launches.records(store).load_derived(LOGINS, agent, Login)
    return seen or Login(login_state="unasked", auth_methods=[])


def note_login(store: Store, agent: str, seen: Login) -> None:
    launches.records(store).save_derived(LOGINS, agent, seen)
