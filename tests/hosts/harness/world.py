"""A scratch machine for one test: a HOME, a git project, a scripted model and any number of hosts."""

import atexit
import contextlib
import functools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.hosts.drivers import DRIVERS
from tests.hosts.harness import processes
from tests.hosts.harness.model import Model
from tests.hosts.harness.network import loopback_only
from tests.hosts.harness.terminal import Tmux
from tests.hosts.harness.waiting import marker, until

# Sandboxes make /tmp writable or private, and socket paths below HOME must stay short.
SCRATCH = "/var/tmp"
CHECKOUT = Path(__file__).resolve().parents[3]


@functools.cache
def dia_program():
    """This checkout's dia, where every sandbox can see it: dsh's hides /tmp."""
    if not CHECKOUT.is_relative_to("/tmp"):
        return Path(sys.executable).with_name("dia")
    venv = Path(tempfile.mkdtemp(prefix="dia-", dir=SCRATCH))
    atexit.register(shutil.rmtree, venv)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", f"{CHECKOUT}[acp,board,link,notify]"], check=True)
    return venv / "bin/dia"


class World(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(prefix="world-", dir=SCRATCH))
        self.callback(shutil.rmtree, self.root)
        self.home, self.project, self.bin = (self.folder(name) for name in ("home", "project", "bin"))
        (self.bin / "dia").symlink_to(dia_program())
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/local/bin:/usr/bin:/bin",
            "TMPDIR": str(self.folder("tmp")),
            "XDG_RUNTIME_DIR": str(self.folder("run")),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
        }
        # Hosts run login shells, and /etc/profile may reset the PATH.
        (self.home / ".profile").write_text(f"export PATH={self.env['PATH']}\n")
        self.git("init", "-b", "main")
        self.git("commit", "--allow-empty", "-m", "Start")
        self.hosts = {}
        self.has_own_network = self.enter_context(loopback_only())
        self.model = Model()
        self.callback(self.model.close)
        self.tmux = Tmux(self.root, self.env)
        self.callback(self.tmux.close)

    def folder(self, name):
        (self.root / name).mkdir(mode=0o700)
        return self.root / name

    def git(self, *args):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        subprocess.run(
            ["git", *author, *args], cwd=self.project, env=self.env, check=True, capture_output=True
        )

    def host(self, name, **options):
        """Put a host on the PATH and point it at the model. Nothing starts yet."""
        self.hosts[name] = DRIVERS[name](self, **options)
        return self.hosts[name]

    def dia(self, *args, check=True, cwd=None, env=None):
        done = subprocess.run(
            [self.bin / "dia", *args],
            cwd=cwd or self.project,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert not check or done.returncode == 0, f"dia {args}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def dia_json(self, *args, **options):
        return json.loads(self.dia(*args, "--json", **options).stdout)

    def enable(self, *flags):
        self.dia("collab", "enable", "--yes", *flags)

    def configure_dia(self, **settings):
        path = self.home / ".dia/collab/config.json"
        path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))

    def send(self, session, *flags, body=None):
        """Mail from outside any host. Returns the envelope, whose body is a unique marker."""
        letter = ["--to", session.id, "--subject", "Hello", "--body", body or marker("body")]
        return self.dia_json("out", "--session", "human", *letter, *flags)

    def listing(self, session):
        return next((each for each in self.dia_json("who", "--all") if each["session_id"] == session.id), {})

    def presence(self, session):
        return self.listing(session).get("presence")

    def as_person(self, *args):
        """Runs dia at a terminal of the person's own, and returns what it printed."""
        terminal = self.tmux.open("person", [self.bin / "dia", *args], self.project, self.env)
        assert terminal.wait_exit() == 0, terminal.screen()
        return terminal.screen()

    def wait_presence(self, session, presence):
        until(lambda: self.presence(session) == presence, f"{session.id} to be {presence}")

    def state_of(self, mail):
        return self.dia_json("show", mail["id"])["state"]

    def pids(self, part=""):
        """The processes of this world with `part` in their command line."""
        return [pid for pid in self.tmux.pids() if part in processes.command_line(pid)]

    def report(self):
        """What someone looking at a failure needs."""
        lines = []
        for terminal in self.tmux.terminals:
            shown = filter(str.strip, terminal.screen().splitlines())
            lines += [f"--- screen of {terminal.name}", *map(str.rstrip, shown)]
        lines.append("--- last requests")
        for request in self.model.requests[-8:]:
            lines += [
                repr(request),
                *(f"    {role}: {text[-500:]!r}" for role, text in request.messages[-3:]),
            ]
        lines += ["--- processes", *(f"{pid} {processes.command_line(pid)[:200]}" for pid in self.pids())]
        for log in (*self.home.glob(".dia/collab/activity/*"), *self.home.glob(".local/state/dia/log/*")):
            lines += [f"--- {log.name}", log.read_text(errors="replace").rstrip()[-4000:]]
        return "\n".join(lines)
