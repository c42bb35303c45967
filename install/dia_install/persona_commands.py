"""The outside commands that personas bring. Their receipts hold what the person consented to."""

from pathlib import Path

import orjson

from dia.core.base.errors import DiaError
from dia_install.bundles import Bundle
from dia_install.disk import sha256
from dia_install.plan import Plan
from dia_install.receipts import Inventory


def installed(inventory: Inventory) -> dict[str, tuple[str, dict[str, str]]]:
    """For each command, its persona and its record."""
    return {
        name: (id, record)
        for id, receipt in inventory.under("rendered/").items()
        for name, record in receipt.about.get("commands", {}).items()
    }


def _digest(persona: Bundle, path: str) -> str:
    """Covers the program's whole folder, where its libraries lie. At the top, that is the whole persona."""
    files = persona.placed(str(Path(path).parent), Path())
    return sha256(orjson.dumps([path, [[str(file.path), sha256(file.content)] for file in files]]))


def drafted(plan: Plan, persona: Bundle, folder: Path) -> dict[str, dict[str, str]]:
    """The records for a persona's receipt. A command that is new or changed needs consent."""
    known, records = installed(plan.inventory), {}
    for name, path in persona.manifest.commands.items():
        records[name] = {"program": str(folder / path), "digest": _digest(persona, path)}
        owner, before = known.get(name, (persona.manifest.id, {}))
        if owner != persona.manifest.id:
            raise DiaError(
                "E_CONFLICT", f"the command {name} belongs to {owner}", "Remove that persona first."
            )
        if before.get("digest") != records[name]["digest"]:
            plan.needs_consent = True
            plan.notes.append(f"{'Changed' if before else 'New'} command: `dia cmd {name}` runs {path}")
    return records
