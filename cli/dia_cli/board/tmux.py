"""Takes the person to a session's tmux pane."""

import os
import re
import subprocess
from typing import NamedTuple

from dia.commands.person import peek
from dia.core.base.errors import DiaError
from dia.core.store.store import Store


class Place(NamedTuple):
    socket: str
    pane: str


def _socket(variable: str) -> str:
    """$TMUX is the socket, the server's pid and a session's number."""
    return re.sub(r",\d+,-?\d+$", "", variable)


def place_of(store: Store, session_id: str) -> Place | None:
    seen = peek.glimpse(store, session_id)
    if seen["tmux"] and seen["pane"] and re.fullmatch(r"%\d+", seen["pane"]):
        return Place(_socket(seen["tmux"]), seen["pane"])
    return None


def _tmux(place: Place, *words: str) -> None:
    try:
        done = subprocess.run(
            ["tmux", "-S", place.socket, *words], stdin=subprocess.DEVNULL, capture_output=True, timeout=5
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DiaError("E_IO", f"tmux did not run: {error}") from None
    if done.returncode:
        raise DiaError("E_NOT_FOUND", f"tmux says: {done.stderr.decode(errors='replace').strip()}")


def select(place: Place) -> bool:
    """Returns whether that is all: if the board runs outside that tmux server, `attach` has to follow."""
    _tmux(place, "select-window", "-t", place.pane, ";", "select-pane", "-t", place.pane)
    is_inside = _socket(os.environ.get("TMUX", "")) == place.socket
    if is_inside:
        _tmux(place, "switch-client", "-t", place.pane)
    return is_inside


def attach(place: Place) -> None:
    """Takes the terminal until the person detaches."""
    environment = {name: value for name, value in os.environ.items() if name != "TMUX"}
    subprocess.run(
        ["tmux", "-S", place.socket, "attach-session", "-t", place.pane], env=environment, check=False
    )
