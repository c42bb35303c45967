"""Receipts against what is on disk now."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypedDict

from dia.core.base.errors import DiaError
from dia_install import configs, entries
from dia_install.plan import Plan
from dia_install.receipts import Entry, OwnedFile, Receipt

State = Literal["missing", "edited", "unreadable"]


class Drift(TypedDict):
    path: str
    key: list[str]
    state: State


def find(plan: Plan, receipts: Iterable[Receipt]) -> list[Drift]:
    found: list[Drift] = []
    for receipt in receipts:
        for owned in receipt.files:
            if state := _file_state(plan, owned):
                found.append(Drift(path=owned.path, key=[], state=state))
        for entry in receipt.entries:
            if state := _entry_state(plan, entry):
                found.append(Drift(path=entry.path, key=entry.key, state=state))
    return found


def describe(drift: Drift) -> str:
    key = ".".join(drift["key"])
    return f"{key + ' in ' if key else ''}{drift['path']} is {drift['state']}"


def _file_state(plan: Plan, owned: OwnedFile) -> State | None:
    try:
        blob = plan.read(Path(owned.path))
    except DiaError:
        return "unreadable"
    if blob is None:
        return None if owned.host_writes == "output" else "missing"
    if owned.host_writes == "nothing" and (not owned.matches(blob) or owned.executable > blob.is_executable):
        return "edited"
    return None


def _entry_state(plan: Plan, entry: Entry) -> State | None:
    path = Path(entry.path)
    try:
        data = configs.parse(path, plan.config_text(path) or "")
    except configs.Uneditable:
        return "unreadable"
    if entries.is_held(data, entry):
        return None
    return "edited" if entries.is_overridden(data, entry) else "missing"
