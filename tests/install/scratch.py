"""A scratch machine: a home folder with a space and an accent in its name, and nothing else."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

from dia_adapters.setup.needs import Places
from dia_install import apply, plan

DIA = Path(sys.executable).with_name("dia")
HOST_FOLDERS = {"opencode": ".config/opencode", "dsh": ".dsh", "codex": ".codex", "claude": ".claude"}
MORE_FOLDERS = {
    "kilo": ".config/kilo",
    "pi": ".pi/agent",
    "copilot": ".copilot",
    "qwen": ".qwen",
    "gemini": ".gemini",
    "cline": ".cline",
    "kimi": ".kimi-code",
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def snapshot(folder, without=(".dia",)):
    """Every file, folder and link below `folder`, with modes."""

    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return "folder" if path.is_dir() else (path.read_bytes(), path.stat().st_mode)

    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {str(name): describe(path) for name, path in paths.items() if name.parts[0] not in without}


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "Zoë's home"
        self.bin = folder / "bin"
        self.home.mkdir()
        self.bin.mkdir()
        for program in (DIA, shutil.which("git"), shutil.which("sh")):
            (self.bin / Path(program).name).symlink_to(program)
        self.env = {"HOME": str(self.home), "PATH": str(self.bin), "XDG_DATA_HOME": str(self.home / "data")}
        self.data = self.home / "data/dia"
        self.places = Places(
            self.home,
            self.data,
            self.home / ".config/dia",
            self.home / ".cache/dia",
            self.home / ".dia",
            self.home / "log/dia.log",
            Path(sys.executable),
            self.env,
        )

    def with_hosts(self, *hosts):
        for host in hosts or HOST_FOLDERS:
            (self.home / (HOST_FOLDERS | MORE_FOLDERS)[host]).mkdir(parents=True, exist_ok=True)
        return self

    def snapshot(self):
        return snapshot(self.home)

    def draft(self, owner, needs, force=False):
        drafted = apply.start(self.places, force=force)
        if needs is not None:
            plan.install(drafted, owner, needs)
        elif owner in drafted.inventory.receipts:
            plan.uninstall(drafted, owner)
        return drafted

    def install(self, *needs, owner="test", force=False):
        drafted = self.draft(owner, needs, force)
        apply.apply(drafted)
        return drafted

    def undo(self, owner="test"):
        drafted = self.draft(owner, None)
        apply.apply(drafted)
        return drafted

    def run(self, *args, code=0, program=DIA, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, **env):
        done = subprocess.run(
            [program, *args],
            env=self.env | env,
            cwd=self.folder,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
        )
        assert "Traceback" not in (done.stderr or ""), done.stderr
        assert code in (None, done.returncode), f"{done.returncode}: {done.stdout}{done.stderr}"
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def refusal(self, *args, code=1, **options):
        """The error of a command, which must have changed nothing."""
        before = self.snapshot()
        error = self.json(*args, code=code, **options)["error"]
        assert self.snapshot() == before
        return error

    def at_terminal(self, *args, answer, **options):
        """What a command showed at a terminal where the person typed `answer`."""
        keyboard, terminal = pty.openpty()
        with open(keyboard, "r+b", buffering=0) as screen, open(terminal, "rb"):
            screen.write(answer.encode() + b"\n")
            self.run(*args, stdin=terminal, stderr=terminal, **options)
            os.set_blocking(keyboard, False)
            return b"".join(iter(lambda: screen.read(4096), None)).decode()

    def git(self, folder, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return self.run("-C", folder, *identity, *args, program=self.bin / "git").stdout.strip()

    def commit(self, folder):
        self.git(folder, "init", "--quiet", "--initial-branch=main")
        self.git(folder, "add", "--all")
        self.git(folder, "commit", "--quiet", "--allow-empty", "--message=Change")
        return self.git(folder, "rev-parse", "HEAD")
