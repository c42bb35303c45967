"""Which hosts this machine has."""

import shutil
from collections.abc import Iterable
from importlib import import_module
from typing import cast

from dia_adapters import HOSTS
from dia_adapters.setup.needs import HostSetup, Places
from dia_install.disk import real
from dia_install.receipts import Lock


def setup_of(host: str) -> HostSetup:
    return cast(HostSetup, import_module(f"dia_adapters.hosts.{host}.setup"))


def program_of(places: Places, host: str) -> str | None:
    found = (shutil.which(name, path=places.env.get("PATH", "")) for name in setup_of(host).PROGRAMS)
    return next(filter(None, found), None)


def installed(lock: Lock) -> list[str]:
    return in_order(lock.under("adapter/"))


def found(places: Places, lock: Lock) -> list[str]:
    """Hosts with an adapter, a program on the PATH, or a config folder that dia did not make."""

    def has_folder(host: str) -> bool:
        folder = setup_of(host).config_folder(places)
        return folder.is_dir() and str(real(folder)) not in lock.folders

    return [host for host in HOSTS if host in installed(lock) or program_of(places, host) or has_folder(host)]


def in_order(names: Iterable[str]) -> list[str]:
    wanted = set(names)
    return [host for host in HOSTS if host in wanted]
