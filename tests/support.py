"""A scratch machine for tests that need no host."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import orjson
import pytest

from dia.commands.engine import runner
from dia.commands.engine.request import Program, Request
from dia.core.base.errors import DiaError
from dia.core.mail import mailbox
from dia.core.sessions import presence
from dia.core.sessions.identity import Identity
from dia.core.store.store import Outside, Store
from dia.live import moments

DIA = str(Path(sys.executable).with_name("dia"))
PROGRAM = Program()
FIXTURES = Path(__file__).with_name("fixtures")
SOAK = os.environ.get("DIA_SOAK") == "1"


def cannot_run(reason):
    """CI has all that the tests need, so nothing is skipped there."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    """A program that `make test` does not install."""
    if not shutil.which(name):
        cannot_run(f"{name} is not installed")
    return shutil.which(name)


def eventually(condition, seconds=10):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never came true"
        time.sleep(0.01)
    return result


def ids(records):
    return [record["id"] for record in records]


def contents(folder):
    """Every plain file below a folder, by its relative path."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def edit_json(path, **changes):
    path.write_bytes(orjson.dumps(orjson.loads(path.read_bytes()) | changes))


class Machine:
    rights = ("machine", "oversight")

    """An empty HOME, a store, a project folder and a clock that tests can move."""

    def __init__(self, folder):
        self.home, self.root, self.project = folder / "home", folder / "store", folder / "project"
        self.home.mkdir(exist_ok=True)
        self.project.mkdir(exist_ok=True)
        self.env = {
            "HOME": str(self.home),
            "DIA_ROOT": str(self.root),
            "PATH": f"{Path(DIA).parent}:/usr/bin:/bin",
        }
        self.seconds_ahead = 0

    @property
    def store(self):
        folders = (str(self.home / each / "dia") for each in (".local/share", ".config", ".cache"))
        outside = Outside(*folders)
        return Store(str(self.root), lambda: time.time() + self.seconds_ahead, find_outside=lambda: outside)

    def execute(self, session, *words, cwd=None, rights=None, **options):
        """Runs a command in this process, by default with the rights of the person's script."""
        words = [*words, *(["--session", session] if session else [])]
        request = Request(
            PROGRAM, self.store, str(cwd or self.project), words, rights=rights or self.rights, **options
        )
        response = runner.execute(request)
        self.notes = response.notes
        response.result()
        return response

    def json(self, session, *words, cwd=None):
        """What `--json` prints."""
        return orjson.loads(self.execute(session, *words, "--json", cwd=cwd).text)

    def text(self, session, *words, cwd=None):
        return self.execute(session, *words, cwd=cwd).text

    def tool(self, session, *words, cwd=None):
        """The response that the `dia` tool gives this session, be it a refusal."""
        return runner.execute(
            Request(PROGRAM, self.store, str(cwd or self.project), words, Identity(session))
        )

    def refusal(self, session, *words, cwd=None):
        try:
            self.json(session, *words, cwd=cwd)
        except DiaError as error:
            return error
        raise AssertionError(f"dia {' '.join(words)} was not refused")

    def outcome(self, session, *words, cwd=None):
        """What `--json` prints, or the code of the refusal."""
        try:
            return self.json(session, *words, cwd=cwd)
        except DiaError as error:
            return error.code

    def register(self, *sessions):
        for session in sessions:
            self.json(session, "whoami")

    def send(self, sender, to, body, *flags, subject="Subject"):
        return self.json(sender, "out", "--to", to, "--subject", subject, "--body", body, *flags)

    def ask(self, sender, to, *flags, body="Well?"):
        """Returns the id of a new question."""
        return self.send(sender, to, body, "--kind", "question", *flags)["id"]

    def notices(self, session):
        """What dia itself has told a session. Marks nothing."""
        mail = mailbox.inbox(self.store, session)
        return [message for message in mail if message["from"]["session_id"] == "dia"]

    def inbox_file(self, session, message_id):
        return self.root / "collab" / "inbox" / session / f"{message_id}.json"

    def host(self, session, host="opencode", inherited=None):
        """Starts a session as an adapter does. It is live until the returned descriptor is closed."""
        moments.start(self.store, moments.Arrival(session, host, str(self.project), inherited or {}))
        return presence.hold(self.store, session, wakes=True, patience=1)

    def end(self, *sessions):
        """Their host said so, long enough ago that nobody waits for a second look."""
        earlier = Store(str(self.root), lambda: self.store.now() - presence.CONFIRM_SECONDS)
        for session in sessions:
            moments.end(earlier, session)

    def git(self, *words, cwd=None, env=None):
        person = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        return subprocess.run(
            ["git", *person, *map(str, words)],
            env=self.env | (env or {}),
            cwd=cwd or self.project,
            check=True,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )

    def repository(self, folder, origin=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-b", "main", cwd=folder)
        self.git("commit", "--allow-empty", "-m", "Start", cwd=folder)
        if origin:
            self.git("remote", "add", "origin", origin, cwd=folder)
        return folder

    def race(self, scripts):
        """Runs each list of (session, *words) in a process of its own, all at once.

        Returns each one's results: what `--json` prints, or the code of a refusal.
        """
        command = [sys.executable, "-m", "tests.support", str(self.root.parent)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        racers = [subprocess.Popen(command, cwd=FIXTURES.parents[1], env=self.env, **pipes) for _ in scripts]
        for racer in racers:
            assert racer.stdout.readline() == b"ready\n"
        for racer, script in zip(racers, scripts, strict=True):
            racer.stdin.write(orjson.dumps(script) + b"\n")
            racer.stdin.flush()
        return [orjson.loads(racer.communicate()[0]) for racer in racers]

    def run(self, *words, env=None, cwd=None, **options):
        """Runs the real command in a process of its own."""
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 60} | options
        return subprocess.run([DIA, *words], env=self.env | (env or {}), cwd=cwd or self.project, **options)

    def start(self, *words, env=None, cwd=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [DIA, *words], env=self.env | (env or {}), cwd=cwd or self.project, **pipes | options
        )


if __name__ == "__main__":
    racer = Machine(Path(sys.argv[1]))
    print("ready", flush=True)
    sys.stdout.buffer.write(orjson.dumps([racer.outcome(*line) for line in orjson.loads(input())]))
