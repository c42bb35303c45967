"""One person's hub: a server on loopback, which runs only while a machine is connected."""

import fcntl
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypedDict

import orjson

from dia import background
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, shorten
from dia.core.store import locks, outbox
from dia.core.store.store import Store
from dia.link import idling
from dia.link.hub import record, server_files
from dia.link.hub.server_files import SERVERS

OLDEST_SERVER = (2, 10)
IDLE_SECONDS = 3
_START_SECONDS = 20
# The server inherits the first. Its users hold the second, shared. Whoever will end it holds the third.
_SERVER, _CLIENTS, _ENDER = "server.lock", "clients.lock", "ender.lock"
# It is there once the running server has its streams.
_READY = "ready"
# The PATH of a command over SSH has few of these.
_PLACES = (
    "~/.local/bin",
    "~/go/bin",
    "~/bin",
    "/usr/local/bin",
    "/usr/sbin",
    "/opt/homebrew/bin",
    "/snap/bin",
)
INSTALL = (
    "Install nats-server 2.10 or newer: `apt install nats-server` (Debian 13), "
    "`brew install nats-server`, or put the file of github.com/nats-io/nats-server/releases in ~/.local/bin."
)


class Running(TypedDict):
    pid: int
    port: int


def find_program(earlier: str | None = None) -> str:
    """The first that is new enough."""
    folders = [*os.get_exec_path(), *map(os.path.expanduser, _PLACES)]
    found = (
        earlier,
        *(shutil.which("nats-server", path=folder) for folder in folders if os.path.isabs(folder)),
    )
    problem = "nats-server is not installed"
    for program in dict.fromkeys(filter(None, found)):
        with suppress(OSError, subprocess.TimeoutExpired):
            printed = subprocess.run([program, "--version"], capture_output=True, timeout=20).stdout
            if version := re.search(rb"(\d+)\.(\d+)\.\d+", printed):
                if (int(version[1]), int(version[2])) >= OLDEST_SERVER:
                    return program
                problem = f"{program} is version {version[0].decode()}, which is too old"
    raise DiaError("E_LINK", problem, INSTALL)


def _listening(folder: Store) -> Running | None:
    """A server names its port in a file. Only while its lock is held is that pid still its own."""
    for name in folder.names(SERVERS) if locks.is_held(folder, (), _SERVER) else ():
        if named := re.fullmatch(r".*_(\d+)\.ports", name):
            with suppress(ValueError, LookupError):
                url = orjson.loads(folder.read(SERVERS, name) or b"")["nats"][0]
                return Running(pid=int(named[1]), port=int(url.rpartition(":")[2]))
    return None


def _launch(store: Store, lock: int) -> None:
    folder, hub = record.folder(store), record.required(store)
    folder.remove((), _READY)
    for name in folder.names(SERVERS):
        if name.endswith(".ports"):
            folder.remove(SERVERS, name)
    program = hub["program"] if hub["program"] and os.access(hub["program"], os.X_OK) else find_program()
    background.start([program, "-c", server_files.path(store, server_files.ON_DEMAND)], lock)


def _started(store: Store) -> Running:
    folder = record.folder(store)
    if (lock := locks.acquire(folder, (), _SERVER, 0)) is not None:
        try:
            _launch(store, lock)
        finally:
            os.close(lock)
    for _ in outbox.looks(_START_SECONDS):
        if server := _listening(folder):
            return server
        if not locks.is_held(folder, (), _SERVER):
            break
    config = server_files.path(store, server_files.ON_DEMAND)
    hint = f"See {folder.path((), 'server.log')}, or run: nats-server -c {config}"
    raise DiaError("E_OFFLINE", "nats-server did not start", hint)


def _make_ready(store: Store, port: int) -> None:
    """In a process of its own, since the pipe would keep the library's 20 MB for as long as it runs."""
    command = background.module_command("dia.link.hub.streams", store, f"nats://127.0.0.1:{port}")
    done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        why = shorten(one_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2]), 300)
        raise DiaError("E_OFFLINE", why, f"See {record.folder(store).path((), 'server.log')}.")
    record.folder(store).touch((), _READY)


def _see_to_its_end(store: Store) -> None:
    if (lock := locks.acquire(record.folder(store), (), _ENDER, 0)) is not None:
        background.start(background.module_command("dia.link.hub.on_demand", store, str(lock)), lock)
        os.close(lock)


@contextmanager
def running(store: Store) -> Iterator[int]:
    """The port of the server, which stays for as long as the block does."""
    folder = record.folder(store)
    record.required(store)
    clients = folder.open((), _CLIENTS, os.O_RDONLY | os.O_CREAT)
    try:
        fcntl.flock(clients, fcntl.LOCK_SH)
        with record.locked(store):
            _see_to_its_end(store)
            port = _started(store)["port"]
            if folder.stat((), _READY) is None:
                _make_ready(store, port)
        yield port
    finally:
        os.close(clients)


def reload(store: Store) -> None:
    """After a change of members. Hold the hub's lock. The next `running` sees to the consumers."""
    record.folder(store).remove((), _READY)
    if server := _listening(record.folder(store)):
        os.kill(server["pid"], signal.SIGHUP)


def stop(store: Store) -> None:
    folder = record.folder(store)
    for ending in (signal.SIGTERM, signal.SIGKILL):
        if server := _listening(folder):
            with suppress(ProcessLookupError):
                os.kill(server["pid"], ending)
        if (lock := locks.acquire(folder, (), _SERVER, _START_SECONDS)) is not None:
            os.close(lock)
            return


def _end_when_unused(store: Store, own_lock: int) -> None:
    idling.wait_until_unused(record.folder(store).open((), _CLIENTS, os.O_RDONLY), IDLE_SECONDS)
    if os.path.isdir(record.folder(store).root):
        stop(store)
    # Before the clients' lock goes, so that the next client starts another of these.
    os.close(own_lock)


if __name__ == "__main__":
    given_store, (inherited_lock,) = background.given()
    _end_when_unused(given_store, int(inherited_lock))
