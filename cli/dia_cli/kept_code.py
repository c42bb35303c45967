"""Lets a process that outlives an update go on with the code that it started with.

dia imports much of itself only when it is needed, and half of one version does not work with half of
another. So `dia update` first keeps a copy of the old code, and such a process imports from that.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

import dia
from dia import outside

PACKAGES = ("dia", "dia_adapters", "dia_install", "dia_cli", "dia_kits")


def folder() -> str:
    """Where the code that is installed now would be kept. Installing makes each file anew."""
    status = os.stat(dia.__file__)
    return os.path.join(outside.find().cache, "code", f"{status.st_ino}-{status.st_mtime_ns}")


class _Finder:
    def __init__(self, kept: str) -> None:
        self._kept = kept

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in PACKAGES or not os.path.isdir(self._kept):
            return None
        return PathFinder.find_spec(name, [os.path.join(self._kept, *parts[:-1])])


def pin() -> None:
    """Call it when a long-lived process starts."""
    sys.meta_path.insert(0, _Finder(folder()))
