"""Which hosts this machine has."""

import shutil
from collections.abc import Iterable

from dia_adapters import HOSTS
from dia_adapters.registry import SETUPS
from dia_adapters.setup.needs import HostSetup, Places
from dia_install.disk import real
from dia_install.receipts import Inventory


def setup_of(host: str) -> HostSetup:
    return SETUPS[host]


def program_of(places: Places, host: str) -> str | None:
    found = (shutil.which(name, path=places.env.get("PATH", "")) for name in setup_of(host).PROGRAMS)
    return next(filter(None, found), None)


def installed(inventory: Inventory) -> list[str]:
    return in_order(inventory.under("adapter/"))


def found(places: Places, inventory: Inventory) -> list[str]:
    """Hosts with an adapter, a program on the PATH, or a config folder that dia did not make."""

    def has_folder(host: str) -> bool:
        folder = setup_of(host).config_folder(places)
        return folder.is_dir() and str(real(folder)) not in inventory.folders

    return [
        host for host in HOSTS if host in installed(inventory) or program_of(places, host) or has_folder(host)
    ]


def in_order(names: Iterable[str]) -> list[str]:
    wanted = set(names)
    return [host for host in HOSTS if host in wanted]
