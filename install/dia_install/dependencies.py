"""A repository's `docs/deps.jsonl`: what it needs on a machine, and when that was last checked."""

import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from dia.core.base.errors import DiaError
from dia.core.store.files import read_regular
from dia_install import programs

FILE = "docs/deps.jsonl"
COMMAND = "command:"
LARGEST = 16 << 20
# A host that is missing only keeps its own sessions out.
HOST_KIND = "host_cli"


class Dependency(NamedTuple):
    # The whole line, with the fields that dia does not know.
    fields: dict[str, Any]

    def text(self, name: str) -> str | None:
        value = self.fields.get(name)
        return value.strip() or None if isinstance(value, str) else value if value is None else str(value)

    @property
    def id(self) -> str:
        return self.text("id") or ""

    @property
    def role(self) -> str:
        return (self.text("role") or "required").lower()

    @property
    def is_essential(self) -> bool:
        return self.role == "required" and (self.text("kind") or "").lower() != HOST_KIND

    @property
    def is_command(self) -> bool:
        return (self.text("resolved") or "").startswith(COMMAND)

    @property
    def verified(self) -> date | None:
        with suppress(ValueError):
            return date.fromisoformat((self.text("verified_at") or "")[:10].replace("/", "-"))
        return None

    def locate(self, root: Path, env: Mapping[str, str]) -> str | None:
        """Where it is now. This runs nothing."""
        if not (resolved := self.text("resolved")) or "\0" in resolved:
            return None
        if self.is_command:
            return programs.find(resolved.removeprefix(COMMAND).strip(), env)
        path = os.path.join(root, os.path.expanduser(resolved))
        return path if os.path.exists(path) else None


def _content(path: Path) -> bytes:
    try:
        return read_regular(os.path.realpath(path), limit=LARGEST)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise DiaError("E_IO", f"cannot read {path}: {error.strerror}") from error


def read(root: Path) -> tuple[dict[str, Dependency], list[str]]:
    """The last line for each id, and a note on each line that is of no use."""
    try:
        text = _content(root / FILE).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DiaError("E_ENCODING", f"{root / FILE} is not UTF-8", "Save it as UTF-8.") from error
    found, notes = {}, []
    for number, line in enumerate(text.encode().splitlines(), 1):
        try:
            fields = orjson.loads(line) if line.strip() else None
        except orjson.JSONDecodeError:
            notes.append(f"{FILE}, line {number}, is no JSON and was skipped")
            continue
        if isinstance(fields, dict) and (dependency := Dependency(fields)).id:
            found[dependency.id] = dependency
        elif line.strip():
            notes.append(f'{FILE}, line {number}, has no "id" and was skipped')
    return found, notes


def record(root: Path, given: Mapping[str, str | None], today: date) -> Dependency:
    """Appends a line, which keeps all that the earlier one for this id said and this one does not."""
    known, _ = read(root)
    earlier = known.get(str(given["id"]), Dependency({})).fields
    fields = earlier | {name: value for name, value in given.items() if value is not None}
    fields.setdefault("role", "required")
    fields["verified_at"] = today.isoformat()
    is_open = _content(root / FILE)[-1:] not in (b"", b"\n")
    (root / FILE).parent.mkdir(exist_ok=True)
    with (root / FILE).open("ab") as file:
        file.write((b"\n" if is_open else b"") + orjson.dumps(fields) + b"\n")
    return Dependency(fields)
