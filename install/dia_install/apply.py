"""Carrying a plan out, so that it ends up whole or not at all."""

import base64
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson

from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import Places
from dia_install import configs, disk, entries, receipts
from dia_install.disk import Blob
from dia_install.plan import Plan, file_step, refuse_conflicts, write_config
from dia_install.receipts import Inventory, inventory_path

LOCK_WAIT_SECONDS = 20


def journal_path(places: Places) -> Path:
    return places.data / "dia.journal"


@contextmanager
def exclusive(places: Places) -> Iterator[None]:
    """One set-up at a time. The lock is on the home folder, since dia's own folders come and go."""
    try:
        home = os.open(places.home, os.O_RDONLY)
    except OSError as error:
        raise DiaError("E_SETUP", f"cannot open the home folder: {error.strerror}", "Check HOME.") from error
    try:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not _try_lock(home):
            if time.monotonic() > deadline:
                raise DiaError("E_BUSY", "another set-up command is running", "Let it finish first.")
            time.sleep(0.05)
        yield
    finally:
        os.close(home)


def survey(places: Places) -> Plan:
    """An empty plan, which shows the receipts and the files as they are."""
    plan = Plan(places, Inventory())
    plan.inventory = receipts.decode(inventory_path(places), plan.read(inventory_path(places)))
    return plan


def start(places: Places, *, force: bool = False) -> Plan:
    """A plan to apply. It begins with whatever a killed run left undone."""
    plan = survey(places)
    plan.force = force
    if journal := disk.read(journal_path(places)):
        try:
            _resume(plan, journal)
        except (ValueError, KeyError, TypeError) as error:
            raise DiaError("E_RECEIPTS", f"{journal_path(places)} is damaged", "Delete it.") from error
    return plan


def apply(plan: Plan) -> None:
    refuse_conflicts(plan)
    inventory, journal = inventory_path(plan.places), journal_path(plan.places)
    targets = [journal, *(path for path, blob in plan.writes.items() if blob)]
    new_folders = {
        str(each) for path in targets for each in disk.folders_above(path) if not os.path.lexists(each)
    }
    # The data folder is dia's even if a run was killed before it could note that.
    folders = {*plan.inventory.folders, *new_folders, str(plan.places.data)}
    in_use = _folders_in_use(plan)
    plan.inventory.folders = sorted(folders & in_use)
    plan.write(inventory, receipts.encode(plan.inventory))

    is_journalled = bool(plan.read(journal) or plan.writes)
    writes = {journal: _journal(plan, sorted(folders)), **plan.writes} if is_journalled else {}
    for path in writes:
        if disk.read(path) != plan.seen[path]:
            raise DiaError("E_CONFLICT", f"{path} changed meanwhile", "Nothing was changed. Run this again.")
    undo: list[tuple[Path, Blob | None]] = []
    try:
        for path, blob in writes.items():
            undo.append((path, plan.seen[path]))
            disk.replace(path, blob)
        for path in plan.seen:
            with suppress(OSError):
                disk.temporary_for(path).unlink()
        _prune(folders - in_use)
        if is_journalled:
            disk.replace(journal, None)
    except OSError as error:
        outcome = "Nothing was changed." if _roll_back(undo) else "The next set-up command completes it."
        _prune(new_folders)
        raise DiaError("E_IO", f"cannot write {undo[-1][0]}: {error.strerror}", outcome) from error
    _prune(folders - in_use)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _folders_in_use(plan: Plan) -> set[str]:
    if not plan.inventory.receipts:
        return set()
    paths = [inventory_path(plan.places), *(disk.real(Path(config)) for config in plan.inventory.rewinds)]
    paths += [Path(owned.path) for receipt in plan.inventory.receipts.values() for owned in receipt.files]
    return {str(folder) for path in paths for folder in disk.folders_above(path)}


def _prune(folders: set[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)


def _roll_back(undo: list[tuple[Path, Blob | None]]) -> bool:
    # The journal is restored last, so it is still there if this fails too.
    try:
        for path, blob in reversed(undo):
            if disk.read(path) != blob:
                disk.replace(path, blob)
    except OSError:
        return False
    return True


def _journal(plan: Plan, folders: list[str]) -> Blob:
    inventory = inventory_path(plan.places)
    changes = [
        {"path": str(path), "before": _fingerprint(plan.seen[path]), "after": _pack(blob)}
        for path, blob in plan.writes.items()
        if path != inventory
    ]
    record = {"writes": changes, "lock": _pack(plan.read(inventory)), "folders": folders}
    return Blob(orjson.dumps(record), disk.PRIVATE)


def _resume(plan: Plan, journal: Blob) -> None:
    record = orjson.loads(journal.content)
    old, plan.inventory = (
        plan.inventory,
        receipts.decode(inventory_path(plan.places), _unpack(record["lock"])),
    )
    plan.inventory.folders = record["folders"]
    config_at = {os.path.realpath(config): Path(config) for config in (*old.rewinds, *plan.inventory.rewinds)}
    for change in record["writes"]:
        path, after = Path(change["path"]), _unpack(change["after"])
        found = plan.read(path)
        if found == after:
            continue
        if _fingerprint(found) == change["before"]:
            plan.write(path, after)
        elif config := config_at.get(change["path"]):
            _resume_edited_config(plan, config, old)
        if path in plan.writes:
            plan.steps.append(file_step("finish", path))


def _resume_edited_config(plan: Plan, path: Path, old: Inventory) -> None:
    had, wanted = old.entries_in(path), plan.inventory.entries_in(path)
    drop = [entry for entry in had if entry not in wanted]
    add = [entry for entry in wanted if entry not in had]
    try:
        text = plan.config_text(path)
        if text is not None or add:
            write_config(plan, path, entries.reconcile(path, text or "", drop, add))
    except configs.Uneditable as error:
        plan.skipped.append(error.message)


def _fingerprint(blob: Blob | None) -> str | None:
    return blob and disk.sha256(blob.content)


def _pack(blob: Blob | None) -> tuple[str, int] | None:
    return blob and (base64.b64encode(blob.content).decode(), blob.mode)


def _unpack(packed: tuple[str, int] | None) -> Blob | None:
    return packed and Blob(base64.b64decode(packed[0]), packed[1])
