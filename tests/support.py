"""A scratch machine for tests that need no host."""

import subprocess
import sys
import time
from pathlib import Path

import orjson

from dia.commands import runner
from dia.commands.call import Call, Program, Shell
from dia.core.errors import DiaError
from dia.core.store import Store

DIA = str(Path(sys.executable).with_name("dia"))
PROGRAM = Program()


def eventually(condition, seconds=10):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.01)
    return result


class Machine:
    """An empty HOME, a store, a project folder and a clock that tests can move."""

    def __init__(self, folder):
        self.home, self.root, self.project = folder / "home", folder / "store", folder / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.env = {
            "HOME": str(self.home),
            "DIA_ROOT": str(self.root),
            "PATH": f"{Path(DIA).parent}:/usr/bin:/bin",
        }
        self.seconds_ahead = 0

    @property
    def store(self):
        return Store(str(self.root), lambda: time.time() + self.seconds_ahead)

    def _perform(self, session, words, cwd, finish):
        words = [*words, *(["--session", session] if session else [])]
        shell = Shell([], lambda most: b"", print)
        with Call(PROGRAM, self.store, str(cwd or self.project), shell=shell) as call:
            self.notes = call.store.notes
            return finish(runner.prepare(call, words).run())

    def json(self, session, *words, cwd=None):
        """Runs a command in this process, and returns what `--json` prints."""
        return self._perform(
            session, [*words, "--json"], cwd, lambda out: orjson.loads(orjson.dumps(out.value))
        )

    def text(self, session, *words, cwd=None):
        return self._perform(session, words, cwd, lambda output: output.render())

    def refusal(self, session, *words, cwd=None):
        try:
            self.json(session, *words, cwd=cwd)
        except DiaError as error:
            return error
        raise AssertionError(f"dia {' '.join(words)} was not refused")

    def register(self, *sessions):
        for session in sessions:
            self.json(session, "whoami")

    def send(self, sender, to, body, *flags, subject="Subject"):
        return self.json(sender, "out", "--to", to, "--subject", subject, "--body", body, *flags)

    def run(self, *words, env=None, cwd=None, **options):
        """Runs the real command in a process of its own."""
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 60} | options
        return subprocess.run([DIA, *words], env=self.env | (env or {}), cwd=cwd or self.project, **options)

    def start(self, *words, env=None, cwd=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [DIA, *words], env=self.env | (env or {}), cwd=cwd or self.project, **pipes | options
        )
