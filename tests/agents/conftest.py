import json
import sys
from pathlib import Path

import pytest

from tests.hosts.harness import processes
from tests.support import eventually

SECRET = "hunter2-is-secret"
PERSON = ("machine", "oversight", "voice")


class Scripted:
    """A headless agent that the person has added."""

    secret = SECRET

    def __init__(self, machine):
        self.machine, self.record = machine, machine.home / "record"

    def add(self, mode="plain"):
        arguments = ["-IS", str(Path(__file__).with_name("scripted_agent.py")), mode, str(self.record)]
        server = {"command": sys.executable, "args": arguments, "env": {"AGENT_SECRET": SECRET}}
        spec = json.dumps({"agent_servers": {"scripted": server}})
        assert self.machine.run("agent", "add", spec, "--yes").returncode == 0

    def start(self, *words, mode="plain"):
        self.add(mode)
        return self.machine.run("start", "scripted", "--handle", "s", *words)

    def received(self):
        return [json.loads(line) for line in self.record.read_text().splitlines()]

    def prompts(self):
        sent = (
            each["params"]["prompt"] for each in self.received() if each.get("method") == "session/prompt"
        )
        return [[block["text"] for block in blocks] for blocks in sent]

    def listing(self):
        return next(each for each in self.machine.json(None, "who", "--all") if each["handle"] == "s")

    def wait(self, **state):
        eventually(lambda: state.items() <= self.listing().items(), 30)

    def pids(self):
        """Those of dia's process, the agent's and its child's that are alive."""
        path = Path(f"{self.record}.pids")
        return list(filter(processes.is_alive, map(int, path.read_text().split()))) if path.exists() else []


@pytest.fixture
def scripted(machine):
    if not Path("/proc/self").exists():
        pytest.skip("it looks for processes in /proc")
    agent = Scripted(machine)
    yield agent
    processes.kill(agent.pids())


@pytest.fixture
def dia(machine):
    """The real command line, with the set-up commands. Returns its JSON, be it a refusal."""

    def run(*words, **options):
        return json.loads(machine.run(*words, "--json", **options).stdout)

    return run


@pytest.fixture
def as_person(machine):
    return lambda *words: machine.execute(None, *words, rights=PERSON).value
