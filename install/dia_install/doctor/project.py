"""Checks of the repository that doctor is run in. They run nothing that it names."""

from datetime import date, timedelta
from pathlib import Path

from dia.core.base.text import plural, shorten
from dia.core.store.store import Store
from dia.notes import index, shelf
from dia_adapters.setup.needs import Finding, Places
from dia_install import dependencies
from dia_install.doctor.model import Check

OLD_CHECK = timedelta(days=90)


def check_notes(store: Store, root: Path) -> Check:
    """An index that is stale or missing is no fault, since the next search mends it."""
    shelves = {f"persona {id}": each for id, each in shelf.of_personas(store).items()}
    shelves[f"{shelf.IN_REPOSITORY}/"] = shelf.of_repository(str(root), may_follow=True)
    states = [
        f"{name}: the index is {index.state(store, each)}" for name, each in shelves.items() if each.exists()
    ]
    return Check("notes", "; ".join(states) or "none")


def check_dependencies(places: Places, root: Path, today: date) -> Check:
    known, notes = dependencies.read(root)
    findings = [Finding(note, "Correct or delete that line.") for note in notes[:1]]
    old = []
    for id, each in known.items():
        if each.text("resolved") and each.role == "required" and not each.locate(root, places.env):
            findings.append(
                Finding(f"{id} is missing ({each.text('resolved')}).", "Install it.", each.is_essential)
            )
        elif each.verified and today - each.verified > OLD_CHECK:
            old.append(id)
        elif each.text("verified_at") and not each.verified:
            problem = f"The verified_at of {id} is no date with the year first, as in 2027-03-31."
            findings.append(Finding(problem, "Record it again with dia deps record."))
    if old:
        problem = f"Last checked over {OLD_CHECK.days} days ago: {shorten(', '.join(old), 300)}."
        findings.append(
            Finding(problem, "See dia deps list, and record what still works with dia deps record.")
        )
    return Check(
        "deps", f"{plural(len(known), 'record')} in {dependencies.FILE}" if known else "none", findings
    )
