"""A plan: a draft of every change outside the store. Drafting one writes nothing."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Literal, TypedDict

import orjson

from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import File, Item, Key, Need, Places
from dia_install import configs, disk, entries
from dia_install.disk import Blob
from dia_install.receipts import Entry, HostWrites, Inventory, OwnedFile, Receipt, Rewind

Action = Literal["create", "update", "delete", "back up", "restore", "set", "add", "remove", "finish"]


class Step(TypedDict):
    action: Action
    path: str
    key: list[str]
    # As JSON. None for files, and for environment variables.
    value: str | None


@dataclass
class Plan:
    places: Places
    inventory: Inventory
    force: bool = False
    # What is to be at each path, and what was there when the plan first looked.
    writes: dict[Path, Blob | None] = field(default_factory=dict)
    seen: dict[Path, Blob | None] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What had to be left alone while the rest goes ahead.
    skipped: list[str] = field(default_factory=list)
    needs_consent: bool = False

    def copy(self) -> Plan:
        """For trying a change out. It has no steps or conflicts yet."""
        return Plan(self.places, deepcopy(self.inventory), self.force, dict(self.writes), self.seen)

    def read(self, path: Path) -> Blob | None:
        if path not in self.seen:
            self.seen[path] = disk.read(path)
        return self.writes.get(path, self.seen[path])

    def write(self, path: Path, blob: Blob | None) -> None:
        self.read(path)
        self.writes[path] = blob
        if blob == self.seen[path]:
            del self.writes[path]

    def read_config(self, path: Path) -> Any:
        """A config as plain data, without dia's own entries. None if it is missing or empty."""
        text = _users_text(self, path)
        return None if text is None else configs.parse(path, text) or None

    def config_text(self, path: Path) -> str | None:
        try:
            blob = self.read(disk.real(path))
            return blob and blob.content.decode()
        except DiaError as error:
            raise configs.Uneditable(path, "is not a file that dia can read") from error
        except UnicodeDecodeError as error:
            raise configs.Uneditable(path, "is not UTF-8", "Save it as UTF-8") from error


@dataclass
class ConfigEdit:
    path: Path
    text: str | None
    rewind: Rewind | None
    entries: list[Entry]
    steps: list[Step]
    notes: list[str]


def install(
    plan: Plan,
    owner: str,
    needs: Sequence[Need],
    about: Mapping[str, Any] | None = None,
    host_writes: Mapping[Path, HostWrites] | None = None,
) -> None:
    """Make `needs` all that `owner` has installed. If a config is uneditable, the plan stays as it was."""
    old = plan.inventory.receipts.get(owner, Receipt())
    keyed = [need for need in needs if not isinstance(need, File)]
    paths = dict.fromkeys([*(need.path for need in keyed), *(Path(entry.path) for entry in old.entries)])
    edits = [_edit_config(plan, path, old, [need for need in keyed if need.path == path]) for path in paths]

    # Files come first and go last, so that no config ever points at a missing one.
    files = {need.path: need for need in needs if isinstance(need, File)}
    had = {Path(owned.path): owned for owned in old.files}
    taken = {
        Path(owned.path): other
        for other, receipt in plan.inventory.receipts.items()
        if other != owner
        for owned in receipt.files
    }
    new = Receipt(dict(about or {}))
    for path, file in files.items():
        if path in taken:
            raise DiaError("E_CONFLICT", f"{path} belongs to {taken[path]}", "Remove that first.")
        if owned := _place_file(plan, file, had.get(path), (host_writes or {}).get(path, "nothing")):
            new.files.append(owned)
    for edit in edits:
        _keep_edit(plan, edit)
        new.entries += edit.entries
    for path, owned in had.items():
        if path not in files:
            _remove_file(plan, owned)
    plan.inventory.receipts[owner] = new


def uninstall(plan: Plan, owner: str) -> None:
    install(plan, owner, ())
    del plan.inventory.receipts[owner]


def digest(plan: Plan) -> str:
    results = {
        str(path): blob and [disk.sha256(blob.content), blob.mode] for path, blob in plan.writes.items()
    }
    return disk.sha256(orjson.dumps([plan.steps, plan.runs, results]))[:16]


def refuse_conflicts(plan: Plan) -> None:
    if plan.conflicts:
        raise DiaError(
            "E_CONFLICT",
            "; ".join(plan.conflicts),
            "Nothing was changed. Add --force to back up and overwrite.",
        )


def write_file(plan: Plan, path: Path, blob: Blob | None) -> None:
    found = plan.read(path)
    if blob != found:
        plan.steps.append(file_step("delete" if blob is None else "update" if found else "create", path))
        plan.write(path, blob)


def write_config(plan: Plan, path: Path, text: str | None) -> None:
    found = plan.read(disk.real(path))
    mode = found.mode if found else disk.PRIVATE
    plan.write(disk.real(path), None if text is None else Blob(text.encode(), mode))


def make_way(plan: Plan, path: Path, why: str) -> str:
    """Note a conflict, or with --force back the file up and give the backup's path."""
    if plan.force:
        return _back_up(plan, path)
    plan.conflicts.append(f"{path} {why}")
    return ""


def file_step(action: Action, path: Path) -> Step:
    return Step(action=action, path=str(path), key=[], value=None)


def _place_file(plan: Plan, file: File, had: OwnedFile | None, host_writes: HostWrites) -> OwnedFile | None:
    blob = Blob(file.content, disk.EXECUTABLE if file.executable else disk.PLAIN)
    backup = had.backup if had else ""
    owned = OwnedFile(str(file.path), disk.sha256(file.content), file.executable, backup, host_writes)
    found = plan.read(file.path)
    if found and host_writes == "output":
        return owned
    if found and found.content == file.content:
        # An equal file that dia did not write stays the user's.
        if not had and not file.path.is_relative_to(plan.places.data):
            return None
        if found.is_executable == file.executable:
            return owned
    elif found and had == owned and host_writes == "settings":
        return owned
    elif found and not had:
        owned = replace(owned, backup=make_way(plan, file.path, "is not dia's"))
    elif found and had and not had.matches(found):
        if host_writes == "settings":
            plan.notes.append(f"The earlier settings in {file.path} are in {_back_up(plan, file.path)}.")
        else:
            make_way(plan, file.path, "was edited")
    write_file(plan, file.path, blob)
    return owned


def _remove_file(plan: Plan, owned: OwnedFile) -> None:
    path = Path(owned.path)
    found = plan.read(path)
    if found and not owned.matches(found):
        plan.notes.append(f"Kept {path}, which was edited.")
    elif owned.backup and (original := plan.read(Path(owned.backup))):
        plan.steps.append(file_step("restore", path))
        plan.write(path, original)
        plan.write(Path(owned.backup), None)
    else:
        write_file(plan, path, None)


def _back_up(plan: Plan, path: Path) -> str:
    names = (path.with_name(f"{path.name}{disk.BACKUP}{number or ''}") for number in count())
    backup = next(name for name in names if plan.read(name) is None)
    plan.steps.append(file_step("back up", backup))
    plan.write(backup, plan.read(path))
    return str(backup)


def _edit_config(plan: Plan, path: Path, old: Receipt, needs: Sequence[Key | Item]) -> ConfigEdit:
    text, original = plan.config_text(path), _users_text(plan, path)
    data, users_data = configs.parse(path, text or ""), configs.parse(path, original or "")
    had = [entry for entry in old.entries if entry.path == str(path)]
    others = [entry for entry in plan.inventory.entries_in(path) if not any(entry is own for own in had)]
    edit = ConfigEdit(path, text, plan.inventory.rewinds.get(str(path)), [], [], [])

    add = []
    for entry in (entry for need in needs for entry in entries.needed(need, users_data)):
        if entry in had and entries.is_held(data, entry):
            entry = had[had.index(entry)]
        elif entry in had and entries.is_overridden(data, entry) and not plan.force:
            edit.notes.append(f"Kept your value of {'.'.join(entry.key)} in {path}; --force replaces it.")
            entry = had[had.index(entry)]
        else:
            add.append(entry)
        edit.entries.append(entry)
    drop = [entry for entry in had if entry not in edit.entries and entry not in others]
    if not add and not drop:
        return edit

    if edit.entries or others:
        edit.text = entries.reconcile(path, text or "", drop, add)
        edit.rewind = entries.rewind_to(original, edit.text)
    else:
        edit.text, edit.rewind = original and configs.as_document(path, original), None
    if edit.text != text and not _is_writable(disk.real(path)):
        raise configs.Uneditable(path, "is read-only", "Make it writable")
    edit.steps += [_entry_step("remove", entry) for entry in drop if entries.is_held(data, entry)]
    edit.steps += [_entry_step("add" if entry.is_item else "set", entry) for entry in add]
    return edit


def _keep_edit(plan: Plan, edit: ConfigEdit) -> None:
    write_config(plan, edit.path, edit.text)
    plan.steps += edit.steps
    plan.notes += edit.notes
    if edit.rewind:
        plan.inventory.rewinds[str(edit.path)] = edit.rewind
    else:
        plan.inventory.rewinds.pop(str(edit.path), None)


def _users_text(plan: Plan, path: Path) -> str | None:
    rewind = plan.inventory.rewinds.get(str(path))
    return entries.users_text(path, plan.config_text(path), plan.inventory.entries_in(path), rewind)


def _entry_step(action: Action, entry: Entry) -> Step:
    return Step(
        action=action, path=entry.path, key=entry.key, value=None if "env" in entry.key else entry.value
    )


def _is_writable(path: Path) -> bool:
    # The mode is checked as well, because root may write anything.
    nearest = next(each for each in (path, *path.parents) if each.exists())
    needed = {nearest, nearest.parent} if nearest == path else {nearest}
    return all(os.access(each, os.W_OK) and each.stat().st_mode & 0o222 for each in needed)
