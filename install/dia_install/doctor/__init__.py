"""Every check of `dia doctor`, in the order in which it shows them."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from dia.core.base.errors import DiaError
from dia.core.store.store import Store
from dia_adapters import HOSTS
from dia_adapters.setup.needs import Finding, Places
from dia_install import apply
from dia_install.doctor import installation, link, machine, notifications, project
from dia_install.doctor.model import Check


def examine(places: Places, store: Store, program: Path, root: Path) -> list[Check]:
    """`program` is the `dia` that is running, and `root` the repository that it runs in."""
    checks = [guarded("store", partial(machine.check_store, store))]
    try:
        plan = apply.survey(places)
    except DiaError as error:
        checks.append(_failed("receipts", error))
    else:
        checks.append(guarded("receipts", partial(installation.check_receipts, plan)))
        checks += [guarded(host, partial(installation.check_host, plan, host)) for host in HOSTS]
        checks += [installation.check_kits(plan), installation.check_personas(plan)]
    return [
        *checks,
        machine.check_path(places, program),
        machine.check_watches(Path("/proc")),
        guarded("notify", partial(notifications.check, store)),
        *([guarded("link", partial(link.check, store))] if link.is_wanted(store) else []),
        guarded("notes", partial(project.check_notes, store, root)),
        guarded("deps", partial(project.check_dependencies, places, root, date.today())),
        guarded("log", partial(machine.check_log, places)),
        guarded("message", partial(machine.check_message, store)),
    ]


def guarded(name: str, check: Callable[[], Check]) -> Check:
    """One check that cannot run must not hide the others."""
    try:
        return check()
    except DiaError as error:
        return _failed(name, error)
    except OSError as error:
        return _failed(name, DiaError("E_SETUP", str(error)))


def _failed(name: str, error: DiaError) -> Check:
    return Check(
        name, "", [Finding(error.message, error.hint or "Repair that, then run this again.", broken=True)]
    )
