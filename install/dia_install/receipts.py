"""`dia.lock`: what dia has put outside the store, and what it takes to undo it."""

import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import tomli_w

from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import Places
from dia_install import disk

SCHEMA = 1
FILE = "dia.lock"

HostWrites = Literal["nothing", "settings", "output"]


@dataclass(frozen=True)
class OwnedFile:
    path: str
    sha256: str
    executable: bool
    # Where the user's own file went when --force put this one in its place.
    backup: str = ""
    # What running hosts write into this file. That is never drift, but settings are worth keeping.
    host_writes: HostWrites = "nothing"

    def matches(self, blob: disk.Blob) -> bool:
        unchanged = not blob.is_link and disk.sha256(blob.content) == self.sha256
        return unchanged or self.host_writes == "output"


@dataclass(frozen=True)
class Entry:
    """A key or list item in a user's config. Values are kept as JSON, since TOML has no null."""

    path: str
    key: list[str]
    is_item: bool
    value: str
    # The value that it replaced, if any.
    previous: str = field(compare=False)
    # How many leading parts of the key were there before. Deeper tables go once they are empty.
    depth_found: int = field(compare=False)


@dataclass(frozen=True)
class Rewind:
    """Takes a config from dia's last write back to the user's bytes, with no copy of their secrets."""

    written: str
    created: bool
    splices: list[list[Any]]


@dataclass
class Receipt:
    about: dict[str, Any] = field(default_factory=dict)
    files: list[OwnedFile] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)


@dataclass
class Inventory:
    """All receipts."""

    # By owner, such as "adapter/codex" or "kit/dia-msg".
    receipts: dict[str, Receipt] = field(default_factory=dict)
    rewinds: dict[str, Rewind] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)

    def under(self, prefix: str) -> dict[str, Receipt]:
        """The receipts whose owner starts with `prefix`, by the rest of their name."""
        owners = sorted(owner for owner in self.receipts if owner.startswith(prefix))
        return {owner.removeprefix(prefix): self.receipts[owner] for owner in owners}

    def entries_in(self, path: Path) -> list[Entry]:
        return [entry for each in self.receipts.values() for entry in each.entries if entry.path == str(path)]


def inventory_path(places: Places) -> Path:
    return places.data / FILE


def load(data: Path) -> Inventory:
    """For reading alone, from dia's data folder."""
    return decode(data / FILE, disk.read(data / FILE))


def decode(path: Path, blob: disk.Blob | None) -> Inventory:
    if blob is None:
        return Inventory()
    try:
        data = tomllib.loads(blob.content.decode())
        if data["schema"] > SCHEMA:
            raise DiaError("E_SCHEMA", f"{path} was written by a newer dia", "Upgrade dia.")
        receipts = {
            owner: Receipt(
                dict(each["about"]),
                [OwnedFile(**file) for file in each["files"]],
                [Entry(**entry) for entry in each["entries"]],
            )
            for owner, each in data["receipts"].items()
        }
        rewinds = {path: Rewind(**each) for path, each in data["rewinds"].items()}
        return Inventory(receipts, rewinds, list(data["folders"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DiaError(
            "E_RECEIPTS",
            f"{path} is damaged: {error}",
            "Restore it, or move it away; dia then takes what it installed earlier for yours.",
        ) from error


def encode(inventory: Inventory) -> disk.Blob | None:
    if not inventory.receipts:
        return None
    return disk.Blob(tomli_w.dumps({"schema": SCHEMA, **asdict(inventory)}).encode(), disk.PRIVATE)
