"""`dia deps`."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Any, Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import check_filled, check_length
from dia_install import dependencies, programs
from dia_install.dependencies import COMMAND, FILE, Dependency

VERSION_SECONDS = 5
MOST_NOTES = 20


class Recorded(TypedDict):
    id: str
    kind: str | None
    version: str | None
    resolved: str | None
    role: str
    verified_at: str | None
    other_fields: dict[str, Any]


class Checked(Recorded):
    # `present` has no version to compare, and `unchecked` nothing to look for.
    state: Literal["same", "differs", "present", "missing", "unchecked"]
    found_at: str | None
    found_version: str | None


def _recorded(each: Dependency) -> Recorded:
    return Recorded(
        id=each.id,
        kind=each.text("kind"),
        version=each.text("version"),
        resolved=each.text("resolved"),
        role=each.role,
        verified_at=each.text("verified_at"),
        other_fields={
            name: value for name, value in each.fields.items() if name not in Recorded.__annotations__
        },
    )


def _checked(each: Dependency, found_at: str | None, version: str | None) -> Checked:
    result = Checked(
        **_recorded(each), state="present", found_at=found_at and encodable(found_at), found_version=version
    )
    if not found_at:
        result["state"] = "missing" if result["resolved"] else "unchecked"
    elif version and (recorded := result["version"]):
        # 3.11 covers 3.11.7.
        result["state"] = "same" if f"{version}.".startswith(f"{recorded.removeprefix('v')}.") else "differs"
    return result


def record(
    call: Call, *, id: str, kind: str | None, version: str, resolved: str | None, role: str | None
) -> Output[Recorded]:
    given = {"id": id.strip(), "kind": kind, "version": version, "resolved": resolved, "role": role}
    for name, value in given.items():
        if value is not None:
            check_filled(f"--{name}", value)
            check_length(f"--{name}", value)
    if resolved and resolved.startswith(COMMAND) and not programs.is_name(resolved.removeprefix(COMMAND)):
        raise DiaError(
            "E_USAGE", f"{COMMAND} takes a program's name alone", "For a path, leave that word out."
        )
    root = Path(call.repo.root)
    if kind is None and given["id"] not in dependencies.read(root)[0]:
        raise DiaError("E_USAGE", f"{id} is new, so it needs --kind", "Give one, such as --kind tool.")
    if version[0] in "<>=^~":
        raise DiaError("E_USAGE", "--version takes no range", "Give the one that works: 3.11 covers 3.11.7.")
    if resolved and not (root / resolved).exists() and programs.find(resolved, os.environ):
        raise DiaError(
            "E_USAGE", f"{resolved} is no path here", f"For the program: --resolved {COMMAND}{resolved}"
        )
    added = dependencies.record(root, given, date.fromtimestamp(call.store.now()))
    return Output(_recorded(added), lambda: f"Recorded {added.id} {version} in {FILE}.")


def listing(call: Call) -> Output[list[Checked]]:
    root = Path(call.repo.root)
    known, notes = dependencies.read(root)
    for note in notes[:MOST_NOTES]:
        call.store.note(note)
    places = {id: each.locate(root, os.environ) for id, each in known.items()}
    to_ask = list({place for id, place in places.items() if place and known[id].is_command})
    with ThreadPoolExecutor(16) as pool:
        told = pool.map(lambda program: programs.version(program, os.environ, VERSION_SECONDS), to_ask)
        versions = dict(zip(to_ask, told, strict=True))
    found = [
        _checked(each, places[id], versions.get(places[id] or "") if each.is_command else None)
        for id, each in known.items()
    ]
    missing = [known[each["id"]] for each in found if each["state"] == "missing"]

    def render() -> str:
        keys: tuple[Any, ...] = (
            "id",
            "kind",
            "role",
            "version",
            "found_version",
            "state",
            "verified_at",
            "resolved",
        )
        rows = [[dict(each)[key] or "-" for key in keys] for each in found]
        heading = ("ID", "KIND", "ROLE", "RECORDED", "NOW", "STATE", "VERIFIED", "RESOLVED")
        lines = display.columns([heading, *([str(cell) for cell in row] for row in rows)])
        lines += [
            f"{'Required' if each.is_essential else 'Warning'}: {each.id} is missing." for each in missing
        ]
        return "\n".join(lines) if found else f"{FILE} records nothing. To add to it: dia deps record --help"

    return Output(found, render, exit_code=2 if any(each.is_essential for each in missing) else 0)
