"""Starts a process that outlives its starter."""

import subprocess
import sys
from collections.abc import Sequence

from dia.core.store.store import Outside, Store


def start(command: Sequence[str], lock: int) -> None:
    """It inherits the lock, so only one ever starts. The shell leaves at once, and no zombie stays."""
    subprocess.run(
        ["/bin/sh", "-c", '"$@" &', "sh", *command],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=[lock],
        start_new_session=True,
        check=False,
    )


def module_command(module: str, store: Store, *arguments: str) -> list[str]:
    """Nothing is imported from the working folder, and PYTHONPATH counts only if it does here."""
    return [
        sys.executable,
        "-I" if sys.flags.isolated else "-P",
        "-m",
        module,
        store.root,
        *store.outside,
        *arguments,
    ]


def given() -> tuple[Store, list[str]]:
    """In a process that `module_command` made: its store and its own arguments."""
    _, root, data, config, cache, *arguments = sys.argv
    return Store(root, find_outside=lambda: Outside(data, config, cache)), arguments
