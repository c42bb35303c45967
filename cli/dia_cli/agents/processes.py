"""The processes of a launch. A pid counts only if its process is old enough to be the right one."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from dia.agents.launches import Launch
from dia.core.store.store import Store

# `ps` counts whole seconds, and clocks are adjusted.
SLACK_SECONDS = 5
GRACE_SECONDS = 8


class Process(NamedTuple):
    parent: int
    started_at: float


def _seconds(elapsed: str) -> int:
    """From [[DAYS-]HOURS:]MINUTES:SECONDS."""
    parts = reversed(elapsed.replace("-", ":").split(":"))
    return sum(int(part) * unit for part, unit in zip(parts, (1, 60, 3600, 86400), strict=False))


def _running(*selection: str) -> dict[int, Process]:
    now = time.time()
    listed = subprocess.run(
        ["ps", "-o", "pid=,ppid=,stat=,etime=", *selection], capture_output=True, text=True
    )
    return {
        int(pid): Process(int(parent), now - _seconds(elapsed))
        for pid, parent, state, elapsed in map(str.split, listed.stdout.splitlines())
        if not state.startswith("Z")
    }


def is_running(launch: Launch) -> bool:
    found = _running("-p", str(launch["pid"])).get(launch["pid"])
    return found is not None and found.started_at <= launch["running_at"] + SLACK_SECONDS


def descendants(pid: int) -> list[int]:
    everyone, found = _running("-A"), [pid]
    for parent in found:
        found += (child for child, process in everyone.items() if process.parent == parent)
    return found[1:]


def send(pids: Sequence[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _session_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def end(launch: Launch) -> None:
    """A service that the host has detached stays, since other sessions may run in it."""
    if not is_running(launch):
        return
    session = _session_of(host := launch["pid"])
    left = [host, *(pid for pid in descendants(host) if _session_of(pid) == session)]
    # A headless agent's host ends it in good order.
    send([host] if launch["is_headless"] else left, signal.SIGTERM)
    give_up = time.monotonic() + GRACE_SECONDS
    while left and time.monotonic() < give_up:
        time.sleep(0.05)
        left = list(_running("-p", ",".join(map(str, left))))
    send(left, signal.SIGKILL)


def own_command(module: str, *arguments: str) -> list[str]:
    # -I: a project's own files must not get to run as dia's.
    return [sys.executable, "-I", "-m", f"dia_cli.agents.{module}", *arguments]


def own_variables(store: Store) -> dict[str, str]:
    """What makes another process of dia's use the same store and folders."""
    folders = {f"DIA_{name.upper()}": folder for name, folder in store.outside._asdict().items()}
    return {"DIA_ROOT": store.root, **folders}


def detach(store: Store, module: str, launch: Launch, *, after_seconds: int = 0) -> int:
    """Starts a process of dia's that is nobody's child, and returns its pid."""
    pause = f"sleep {after_seconds}; " if after_seconds else ""
    script = f'({pause}exec "$@") >/dev/null 2>&1 & echo $!'
    started = subprocess.run(
        ["sh", "-c", script, "sh", *own_command(module, launch["id"])],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        cwd="/",
        env=os.environ | own_variables(store),
        start_new_session=True,
    )
    return int(started.stdout)
