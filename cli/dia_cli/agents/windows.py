"""A launch's tmux window. dia reads its screen, and never types into it."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping

from dia.agents import launches
from dia.agents.launches import Launch
from dia.core.base.errors import DiaError
from dia.core.store.store import Store

SESSION = "dia"
SCRIPTS = (*launches.FOLDER, "scripts")
INSTALL = "Install it (apt install tmux, or brew install tmux)"
# These describe the new terminal. All else is the caller's, and not that of whoever started tmux.
_TMUX_SETS = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE")
_WITH_NO_MORE = "exec env -i " + " ".join(f'{name}="${name}"' for name in _TMUX_SETS) + ' /bin/sh "$0"'


def is_inside() -> bool:
    return bool(os.environ.get("TMUX"))


def require() -> None:
    if not shutil.which("tmux"):
        hint = f"{INSTALL}. Without it, `dia start` runs an agent in this terminal, or with --headless."
        raise DiaError("E_START", "a window needs tmux, which is not on the PATH", hint)


def _tmux(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["tmux", "-u", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _in_pane(launch: Launch, command: str, *words: str) -> str:
    if not (launch["tmux_socket"] and launch["pane"]):
        return ""
    return _tmux("-S", launch["tmux_socket"], command, "-t", launch["pane"], *words).stdout


def _script(launch: Launch, env: Mapping[str, str]) -> bytes:
    """tmux would cut a long command and split it at a `;`, and `ps` would show the variables."""
    passed = (
        name for name in env if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name not in _TMUX_SETS
    )
    lines = [
        # `command` keeps the shell going if it takes a variable for read-only.
        *(f"command export {name}={shlex.quote(env[name])}" for name in passed),
        'command -p rm -f "$0"',
        # If the host fails, its last words are read from there.
        'tmux set-option -w -t "$TMUX_PANE" remain-on-exit on',
        f"cd {shlex.quote(launch['cwd'])} && exec {shlex.join(launch['command'])}",
    ]
    return os.fsencode("\n".join(lines))


def open_window(store: Store, launch: Launch, env: Mapping[str, str], *, detach: bool) -> Launch:
    records = launches.records(store)
    records.write(SCRIPTS, launch["id"], _script(launch, env), sync=False)
    window = ("-d", "-n", launch["handle"], "-P", "-F", "#{pane_pid} #{pane_id} #{socket_path}")
    window_and_command = (*window, "/bin/sh", "-c", _WITH_NO_MORE, records.path(SCRIPTS, launch["id"]))
    if is_inside() and not detach:
        opened = _tmux("new-window", *window_and_command)
    elif (opened := _tmux("new-window", "-t", f"={SESSION}:", *window_and_command)).returncode:
        opened = _tmux("new-session", "-s", SESSION, "-x", "160", "-y", "50", *window_and_command)
    if opened.returncode or not opened.stdout:
        raise DiaError("E_START", f"tmux opened no window: {opened.stderr.strip()}")
    pid, pane, socket = opened.stdout.rstrip("\n").split(" ", 2)
    return launch | {"pid": int(pid), "pane": pane, "tmux_socket": socket}


def screen(launch: Launch, *, with_history: bool = False) -> list[str]:
    shown = _in_pane(launch, "capture-pane", "-p", "-J", *(("-S", "-50") if with_history else ()))
    return [line.rstrip() for line in shown.splitlines() if line.strip()]


def way_there(launch: Launch) -> str:
    return f"tmux {'switch-client' if is_inside() else 'attach'} -t {launch['pane']}"


def let_go(store: Store, launch: Launch) -> None:
    """From now on the window closes with its host."""
    launches.records(store).remove(SCRIPTS, launch["id"])
    # A tmux that was started anew gives the same ids to other panes.
    facts = _in_pane(launch, "display-message", "-p", "#{pane_pid} #{pane_dead}").split()
    if facts == [str(launch["pid"]), "1"]:
        _in_pane(launch, "kill-pane")
    elif facts == [str(launch["pid"]), "0"]:
        _in_pane(launch, "set-option", "-w", "-u", "remain-on-exit")
