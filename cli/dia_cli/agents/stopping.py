"""`dia stop`."""

import subprocess
import time
from contextlib import suppress
from typing import TypedDict

from dia.agents import launches
from dia.agents.launches import Launch
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.sessions import addresses, presence, sessions
from dia.core.store.store import Store
from dia.core.work import tasks
from dia.live import moments
from dia_adapters.launching import LAUNCHING, filled
from dia_cli.agents import holding, processes

# How long a session may take to end after its host.
FIRST_WAIT, LAST_WAIT = 1.5, 10


class Stopped(TypedDict):
    # None for a start that was called off.
    session_id: str | None
    address: str
    # Those that it still owns.
    tasks: list[str]


def _ends_within(store: Store, session_id: str, seconds: float) -> bool:
    give_up = time.monotonic() + seconds
    while presence.is_watched(store, session_id):
        if time.monotonic() > give_up:
            return False
        time.sleep(0.03)
    return True


def _cut_short(launch: Launch, session_id: str) -> None:
    for words in () if launch["is_headless"] else LAUNCHING[launch["agent"]].cut_short:
        with suppress(OSError, subprocess.TimeoutExpired):
            command = [launch["command"][0], *filled(words, session_id)]
            subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=30)


def end(store: Store, launch: Launch, session_id: str) -> None:
    name, was_running = addresses.of(store, session_id), processes.is_running(launch)
    if not was_running and presence.has_watcher(store, session_id, wakes=True):
        problem = f"the terminal that dia opened for {name} is closed, and the session runs elsewhere"
        raise DiaError("E_LIVE", problem, "End it there.")
    processes.end(launch)
    if not _ends_within(store, session_id, FIRST_WAIT):
        _cut_short(launch, session_id)
    if not _ends_within(store, session_id, LAST_WAIT):
        problem = f"{name}'s terminal is closed, but {launch['agent']} still runs the session"
        raise DiaError("E_LIVE", problem, "Its service may be finishing a turn, or it is open elsewhere too.")
    # A host that was killed has not said so.
    moments.end(store, session_id)


def stop(call: Call, *, address: str) -> Output[Stopped]:
    store = call.store
    for launch in launches.pending(store):
        if address.removeprefix("@").lower() in (launch["handle"].lower(), launch["resumes"]):
            processes.end(launch)
            holding.give_back(store, launch)
            name = f"@{launch['handle']}"
            called_off = Stopped(session_id=launch["resumes"], address=name, tasks=[])
            return Output(called_off, f"Called off the start of {name}.".strip)
    session = addresses.one(store, address)
    session_id, name = session["session_id"], addresses.short(session)
    if machine := sessions.machine_of(session_id):
        raise DiaError("E_STATE", f"{name} is a session of the machine {machine}", "Run `dia stop` there.")
    if (started := launches.of_session(store, session_id)) is None:
        raise DiaError(
            "E_STATE", f"dia did not start {name}, so it does not end it", "End it in its own terminal."
        )
    end(store, started, session_id)
    owned = [task["id"] for task in tasks.listed(store) if task["owner"] == session_id]
    lines = [f"Stopped {name}."]
    if owned:
        lines.append(f"It still owns {', '.join(owned)}: dia resume {name}, or dia task release {owned[0]}")
    return Output(Stopped(session_id=session_id, address=name, tasks=owned), lambda: "\n".join(lines))
