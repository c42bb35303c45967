"""Putting dia's adapters into hosts, and taking them out."""

from collections.abc import Sequence
from pathlib import Path

from dia_adapters import HOSTS
from dia_adapters.setup.launcher import launcher
from dia_adapters.setup.needs import File, Places
from dia_install import hosts, kits
from dia_install.configs import Uneditable
from dia_install.plan import Plan, install, uninstall
from dia_install.receipts import Receipt

LAUNCHER = "launcher"


def logs(places: Places) -> list[Path]:
    """The older one first."""
    return [Path(f"{places.log}.1"), places.log]


def add_skill(plan: Plan, names: Sequence[str]) -> None:
    kits.add_messaging(plan, names, wanted_by="collab")
    kits.extend(plan, names)


def add_adapter(plan: Plan, host: str, shell: bool | None = None) -> Sequence[str]:
    """Gives what the person still has to do. With no word on `shell`, the earlier choice stands."""
    before = plan.inventory.receipts.get(f"adapter/{host}", Receipt())
    first_step = len(plan.steps)
    shell = bool(before.about.get("shell")) if shell is None else shell
    setup = hosts.setup_of(host).setup(plan.places, plan.read_config, shell=shell)
    install(plan, f"adapter/{host}", setup.needs, {"runs": list(setup.runs), "shell": shell})
    adds_keys = any(step["action"] in ("set", "add") for step in plan.steps[first_step:])
    plan.needs_consent |= adds_keys or before.about.get("runs") != list(setup.runs)
    plan.runs += setup.runs
    plan.notes += setup.notes
    return setup.todo


def add_adapters(plan: Plan, names: Sequence[str], shell: bool | None = None) -> list[str]:
    """A host whose config cannot be edited is skipped, and the others go ahead."""
    places = plan.places
    todo: list[str] = []
    for host in names:
        try:
            todo += add_adapter(plan, host, shell)
        except Uneditable as error:
            _skip(plan, host, error)
    if hosts.installed(plan.inventory):
        # The logs are listed so that they, and the folders made for them, go with the last adapter.
        needs = [launcher(places), *(File(log, b"") for log in logs(places))]
        about = {"python": str(places.python), "root": str(places.root)}
        install(plan, LAUNCHER, needs, about, dict.fromkeys(logs(places), "output"))
    return todo


def remove(plan: Plan, names: Sequence[str]) -> None:
    """Undo `enable` for these hosts, or with none named, for all."""
    for host in hosts.installed(plan.inventory):
        if not names or host in names:
            try:
                uninstall(plan, f"adapter/{host}")
            except Uneditable as error:
                _skip(plan, host, error)
    if LAUNCHER in plan.inventory.receipts and not hosts.installed(plan.inventory):
        uninstall(plan, LAUNCHER)
    if kits.MESSAGING_KIT in kits.installed(plan.inventory):
        kits.withdraw(plan, kits.MESSAGING_KIT, names or list(HOSTS))


def _skip(plan: Plan, host: str, error: Uneditable) -> None:
    plan.skipped.append(f"{host} was left alone: {error.message}. {error.hint}")
