"""dia and hcom as benchmarks/install.sh installs them, each with a scratch HOME."""

import subprocess
from contextlib import ExitStack
from pathlib import Path

import orjson

from benchmarks.sampling import timed_process
from tests.bridges import Bridge
from tests.support import Machine

INSTALLED = Path(__file__).parents[1] / ".bench"
DIA, HCOM, PYTHON = (INSTALLED / "venv/bin" / name for name in ("dia", "hcom", "python"))
PATH = f"{DIA.parent}:/usr/bin:/bin"


class Product(ExitStack):
    """Ends what it started."""

    def spawn(self, command, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(command, env=self.env | (env or {}), cwd=self.project, **pipes | options)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def timed(self, command, env=None, **options):
        return timed_process(command, env=self.env | (env or {}), cwd=self.project, **options)


class Dia(Product, Machine):
    """The tests' scratch machine, with the installed dia in place of the editable one."""

    def __init__(self, folder):
        Product.__init__(self)
        Machine.__init__(self, folder)
        self.env["PATH"] = PATH
        self.repository(self.project)

    def run(self, *words):
        return subprocess.run([DIA, *words], env=self.env, cwd=self.project, capture_output=True, text=True)

    def start(self, *words, **options):
        return self.spawn([DIA, *words], **options)

    def bridge(self, *sessions, **params):
        bridge = Bridge(self)
        bridge.attach(*sessions, **params)
        return bridge


def out(recipient, body, subject="Hello"):
    return "out", "--to", recipient, "--subject", subject, "--body", body


class Hcom(Product):
    def __init__(self, home):
        super().__init__()
        self.project = home
        self.env = {"HOME": str(home), "HCOM_DIR": str(home / ".hcom"), "PATH": PATH}
        # A fresh flag stops its check for updates.
        flags = home / ".hcom/.tmp/flags"
        flags.mkdir(parents=True)
        (flags / "update_check").touch()

    def run(self, *words, **options):
        return self.timed([HCOM, *words], **options)[1]

    def register(self, *names):
        for name in names:
            self.run("start", "--as", name)

    def send_command(self, sender, recipient, body):
        return [HCOM, "send", f"@{recipient}", "--name", sender, "--", body]

    def send(self, sender, recipient, body):
        return self.timed(self.send_command(sender, recipient, body))[0]

    def listen_command(self, name):
        return [HCOM, "listen", "--name", name, "--json", "--timeout", "300"]

    def agents(self):
        return orjson.loads(self.run("list", "--json"))

    def last_bodies(self, count):
        events = self.run("events", "--type", "message", "--last", str(count)).splitlines()
        return [orjson.loads(event)["data"]["text"] for event in events]
