"""Terminals on a private tmux server."""

import itertools
import subprocess
import sys

from tests.hosts.harness import processes
from tests.hosts.harness.waiting import PATIENCE, until

TMUX_CONFIG = """\
set -g escape-time 0
set -g status off
"""
# A shell stays above the host, as for a person. If the host led the terminal's session, its death
# would hang up its children, and hide that they do not notice by themselves.
SHELL = """\
trap : INT
sh -c 'echo $$ >"$0.pid"; exec "$@"' "$0" "$@"
echo $? >"$0.status"
exec sleep infinity
"""


class Tmux:
    """Every host runs below this server, so its keeper knows all that a test started."""

    def __init__(self, folder, env):
        socket = folder / "tmux"
        config = folder / "tmux.conf"
        config.write_text(TMUX_CONFIG)
        self.client = ["tmux", "-u", "-S", str(socket)]
        self.folder = folder
        self.env = env
        self.terminals = []
        self.numbers = itertools.count(1)
        self.keeper = subprocess.Popen(
            [sys.executable, "-IS", processes.__file__, *self.client, "-f", str(config), "-D"],
            stdin=subprocess.PIPE,
            env=env,
            start_new_session=True,
        )
        until(socket.exists, "tmux to start")

    def run(self, *args):
        return subprocess.check_output([*self.client, *args], env=self.env, text=True)

    def open(self, label, command, cwd, env):
        name = f"{label}-{next(self.numbers)}"
        variables = [f"{key}={value}" for key, value in env.items()]
        self.run(
            *("new-session", "-d", "-s", name, "-x", "160", "-y", "50", "-c", str(cwd)),
            *("sh", "-c", SHELL, str(self.folder / name), "env", "-i", *variables, *map(str, command)),
        )
        self.terminals.append(Terminal(self, name))
        return self.terminals[-1]

    def pids(self):
        """What runs in the terminals, or detached from them."""
        below = processes.descendants(self.keeper.pid)
        return [pid for pid in below if SHELL not in processes.command_line(pid)]

    def close(self):
        self.keeper.stdin.close()
        self.keeper.wait()


class Terminal:
    def __init__(self, tmux, name):
        self.tmux = tmux
        self.name = name
        self.pid = self.wait_number("pid")

    def wait_number(self, suffix):
        path = self.tmux.folder / f"{self.name}.{suffix}"
        return int(until(lambda: path.exists() and path.read_text(), f"the {suffix} of {self.name}"))

    def screen(self):
        return self.tmux.run("capture-pane", "-p", "-J", "-t", f"={self.name}:")

    def wait_for(self, *texts, timeout=PATIENCE):
        """Return the first of `texts` to show."""

        def shown():
            screen = self.screen()
            return next((text for text in texts if text in screen), None)

        return until(shown, f"{' or '.join(map(repr, texts))} in {self.name}", timeout)

    def press(self, *keys):
        self.tmux.run("send-keys", "-t", f"={self.name}:", *keys)

    def type(self, text):
        """Pasted, since hosts take fast typing for a paste and then swallow the Enter after it."""
        self.tmux.run("set-buffer", "--", text, ";", "paste-buffer", "-d", "-p", "-t", f"={self.name}:")
        self.wait_for(text)

    def submit(self, text):
        self.type(text)
        self.press("Enter")

    def wait_exit(self):
        return self.wait_number("status")
