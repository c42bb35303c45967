"""Starts a launch's host, and follows it until its session has registered or it has failed."""

import os
import re
import signal
import time
from typing import NoReturn, TypedDict

from dia.agents import launches
from dia.agents.launches import Launch
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.sessions import addresses, identity
from dia.core.store.store import Store
from dia_adapters.launching import LAUNCHING
from dia_cli import process
from dia_cli.agents import holding, processes, windows

LOOK_SECONDS = 0.5
# How long a dialog has to stand before the host counts as stuck at it.
DIALOG_SECONDS = 3
_DIALOG = r"(?i)\btrust\b|hooks need review|\blog ?in\b|\bsign ?in\b|\bapi key\b|press enter|enter to con"


class Started(TypedDict):
    session_id: str
    address: str
    cwd: str
    task: str | None


def host_environment(launch: Launch) -> dict[str, str]:
    """The caller's, except that the new session is not the caller."""
    env = {name: value for name, value in os.environ.items() if name != identity.OWN_VARIABLE}
    if launch["resumes"] and not launch["is_headless"] and LAUNCHING[launch["agent"]].resumes_by_variables:
        env |= {"DIA_RESUMED": launch["resumes"], "DIA_RESUMED_PROMPT": launch["prompt"] or ""}
    return env | {"PWD": launch["cwd"]}


def leave_to_keeper(store: Store, launch: Launch) -> None:
    processes.detach(store, "keeper", launch)


def become(store: Store, launch: Launch) -> NoReturn:
    # Until then the host has the processors to itself.
    processes.detach(store, "keeper", launch, after_seconds=1)
    process.end_ticker()
    # Python ignores these, which the host would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.chdir(launch["cwd"])
    os.execve(launch["command"][0], launch["command"], host_environment(launch))


def spawn(store: Store, launch: Launch, *, detach: bool) -> Start:
    """For a launch that is held."""
    try:
        # The session must not register before its process is on record.
        with launches.locked(store):
            if launch["is_headless"]:
                launch["pid"] = processes.detach(store, "headless", launch)
            else:
                launch = windows.open_window(store, launch, host_environment(launch), detach=detach)
            launch["running_at"] = time.time()
            launches.save(store, launch)
    except BaseException:
        holding.give_back(store, launch)
        raise
    return Start(store, launch)


def described(store: Store, launch: Launch, session_id: str) -> Started:
    return Started(
        session_id=session_id, address=addresses.of(store, session_id), cwd=launch["cwd"], task=launch["task"]
    )


def _quoted(lines: list[str]) -> list[str]:
    return [f"| {shorten(line, 160)}" for line in lines[-25:]]


class Start:
    def __init__(self, store: Store, launch: Launch) -> None:
        self._store, self.launch = store, launch
        self._began = self._looked = self._changed = time.monotonic()
        self._screen: list[str] = []

    def _failure(self, current: Launch | None) -> DiaError:
        if current is None:
            return DiaError("E_START", f"the start of @{self.launch['handle']} was called off")
        if failure := current["failure"]:
            return DiaError(failure["code"], failure["message"], failure["hint"])
        last_words = _quoted(windows.screen(current, with_history=True))
        return DiaError(
            "E_START", f"{current['agent']} ended before its session began", "\n".join(last_words)
        )

    def session(self) -> str | None:
        """The session's id, once there is one. If the host has failed, all is given back and this raises."""
        store, now = self._store, time.monotonic()
        current = launches.starting(store, self.launch["id"])
        if current and (session_id := current["session_id"]):
            launches.forget(store, current)
            windows.let_go(store, current)
            return session_id
        if current and now - self._looked < LOOK_SECONDS:
            return None
        self._looked = now
        if current and processes.is_running(current):
            if (screen := windows.screen(current)) != self._screen:
                self._screen, self._changed = screen, now
            return None
        # It may have registered, or said why it failed, just before it ended.
        if (current := launches.starting(store, self.launch["id"])) and current["session_id"]:
            return self.session()
        failure = self._failure(current)
        holding.give_back(store, self.launch)
        raise failure

    def stuck(self) -> DiaError | None:
        """A headless agent's own host gives up on it."""
        launch, now = self.launch, time.monotonic()
        prompt, name = (launch["prompt"] or "").lower(), f"@{launch['handle']}"
        words = (found[0].lower() for found in re.finditer(_DIALOG, "\n".join(self._screen)))
        if now - self._changed > DIALOG_SECONDS and any(word not in prompt for word in words):
            problem = f"{launch['agent']} waits for your answer to a dialog"
        elif now - self._began > launch["patience"] and not launch["is_headless"]:
            problem = f"{launch['agent']} has no session after {launch['patience']:g} s"
        else:
            return None
        advice = f"See to that, and it goes on: {windows.way_there(launch)}\nOr call it off: dia stop {name}"
        return DiaError("E_STUCK", problem, "\n".join([*_quoted(self._screen), advice]))

    def wait(self, most_seconds: float | None = None) -> str | None:
        """None only after `most_seconds`. A start that is left unfinished goes on, with a keeper."""
        session_id = None
        try:
            while not (session_id := self.session()):
                if stuck := self.stuck():
                    raise stuck
                if most_seconds and time.monotonic() - self._began > most_seconds:
                    break
                time.sleep(0.03)
        finally:
            if launches.starting(self._store, self.launch["id"]):
                leave_to_keeper(self._store, self.launch)
        return session_id
