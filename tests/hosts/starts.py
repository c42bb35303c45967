"""Runs `dia start` as a person in the world's tmux would, so that all it starts ends with the test."""

import json
import subprocess
import sys

from dia_adapters.launching import LAUNCHING
from tests.hosts.drivers import DRIVERS, HOSTS, MORE_HOSTS
from tests.hosts.harness import processes
from tests.hosts.harness.terminal import Terminal
from tests.hosts.harness.waiting import PATIENCE, marker, until


def with_terminal():
    return [name for name in (*HOSTS, *MORE_HOSTS) if LAUNCHING[DRIVERS[name].family].terminal is not None]


class Desk:
    def __init__(self, world):
        self.world = world
        self.env = {"TMUX": f"{world.root / 'tmux'},0,0"}
        self.keepers = []
        world.callback(self.print_transcripts)

    def print_transcripts(self):
        """pytest shows them if the test fails."""
        for path in self.world.home.glob(".local/share/dia/glimpses/*.json"):
            print(json.loads(path.read_text()).get("transcript") or "", end="")

    def install(self, name, **options):
        host = self.world.host(name, **options)
        self.world.enable()
        if name == "codex":
            # The person has approved dia's hooks before.
            host.start().quit()
        if name == "gemini":
            trusted = {str(self.world.root): "TRUST_FOLDER"}
            (self.world.home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))
        return host

    def begin(self, *args):
        """Below a keeper, which ends what dia leaves running."""
        return Command(self, args)

    def dia(self, *args, check=True):
        command = self.begin(*args)
        stdout, stderr = command.communicate()
        assert not check or command.returncode == 0, f"dia {args}: {command.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(args, command.returncode, stdout, stderr)

    def json(self, *args):
        return json.loads(self.dia(*args, "--json").stdout)

    def start(self, *args):
        (started,) = self.json("start", *args, "--detach", "--timeout", f"{3 * PATIENCE}s")
        return started

    def listing(self, started):
        everyone = self.world.dia_json("who", "--all")
        return next(each for each in everyone if each["session_id"] == started["session_id"])

    def mail(self, started):
        body = marker("body")
        self.world.dia("out", "--session", "peer", "--to", started["address"], "--body", body)
        return body

    def wait_heard(self, session_id, text):
        def found():
            return next((each for each in self.world.model.turns(session_id) if text in each.text), None)

        return until(found, f"{text!r} to reach the model of {session_id}", 2 * PATIENCE)

    def launch_of(self, session_id):
        return json.loads(
            (self.world.home / f".local/share/dia/launches/started/{session_id}.json").read_text()
        )

    def window(self):
        """The first that dia opened."""
        terminal = Terminal.__new__(Terminal)
        terminal.tmux, terminal.name = self.world.tmux, "dia"
        return terminal

    def pids(self):
        """What the commands have left running outside tmux."""
        return [pid for keeper in self.keepers for pid in processes.descendants(keeper.pid)]


class Command:
    def __init__(self, desk, args):
        world = desk.world
        self.files = world.root / marker("command")
        script = '"$@" >"$0.out" 2>"$0.err"; echo $? >"$0.new"; mv "$0.new" "$0.status"'
        keeper = subprocess.Popen(
            [
                sys.executable,
                "-IS",
                processes.__file__,
                "sh",
                "-c",
                script,
                self.files,
                world.bin / "dia",
                *args,
            ],
            stdin=subprocess.PIPE,
            cwd=world.project,
            env=world.env | desk.env,
            start_new_session=True,
        )
        world.callback(keeper.communicate)
        desk.keepers.append(keeper)

    def read(self, suffix):
        path = self.files.with_suffix(suffix)
        return path.read_text() if path.exists() else ""

    def communicate(self, timeout=4 * PATIENCE):
        try:
            self.returncode = int(until(lambda: self.read(".status"), "dia to exit", timeout))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.read('.err')}") from None
        return self.read(".out"), self.read(".err")
