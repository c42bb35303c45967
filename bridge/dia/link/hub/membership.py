"""Adding machines to a hub, and removing them."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dia.core.base.errors import DiaError
from dia.core.store.store import Store
from dia.link import keys
from dia.link.hub import on_demand, record, server_files
from dia.link.hub.record import Hub


def blank() -> Hub:
    return Hub(login=keys.new_login(), members={}, last_number=0, standing=None, program=None)


def _standing_pid(store: Store, name: str) -> int | None:
    """Of that server, if it runs on this machine. A pid in a file may be another program's by now."""
    pid = (record.folder(store).read(server_files.SERVERS, f"{name}.pid") or b"").strip()
    if not pid.isdigit():
        return None
    line = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True).stdout
    return int(pid) if b"nats-server" in line and f"{name}.conf".encode() in line else None


def elsewhere(store: Store, hub: Hub) -> list[str]:
    """The URLs of the servers that dia cannot tell of a change."""
    urls = hub["standing"]["urls"] if hub["standing"] else []
    return [
        url
        for url, name in zip(urls, server_files.names(hub), strict=False)
        if not _standing_pid(store, name)
    ]


@contextmanager
def editing(store: Store) -> Iterator[Hub]:
    """Afterwards the servers on this machine let in just the members. `arrange` does the rest."""
    with record.locked(store):
        yield (hub := record.load(store) or blank())
        record.save(store, hub)
        server_files.write(store, hub)
        if hub["standing"] is None:
            on_demand.reload(store)
        for name in server_files.names(hub) if hub["standing"] else ():
            if pid := _standing_pid(store, name):
                os.kill(pid, signal.SIGHUP)


def arrange(store: Store) -> None:
    """Gives each member its consumers, and tells all machines who the members are."""
    if (standing := record.required(store)["standing"]) is None:
        with on_demand.running(store):
            return
    from dia.link.hub import streams

    with record.locked(store):
        try:
            streams.arrange(record.required(store), standing["urls"])
        except DiaError as error:
            hint = "The change is recorded. Start the servers as `dia hub config` says, then run this again."
            raise DiaError(
                error.code, error.message, hint if error.code == "E_OFFLINE" else error.hint
            ) from None


def expel(store: Store, name: str) -> None:
    record.required(store)
    with editing(store) as hub:
        if name not in hub["members"]:
            known = ", ".join(record.current(hub)) or "none"
            raise DiaError("E_NOT_FOUND", f"the hub has no machine {name[:60]}", f"Its machines: {known}.")
        if not (member := hub["members"][name])["removed"]:
            member.update({"removed": True, "removed_at": time.time()})
    arrange(store)


def dissolve(store: Store) -> None:
    """For a hub on demand. Only its count of numbers stays, so that none is given out twice."""
    with editing(store) as hub:
        hub["members"] = {}
        on_demand.stop(store)
        shutil.rmtree(record.folder(store).path((server_files.DATA,)), ignore_errors=True)
