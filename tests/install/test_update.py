"""`dia update`, on real installations. These tests use pip, and so its package index."""

import json
import subprocess
import sys

import pytest

from tests.install.scratch import write
from tests.install.test_packaging import pip_settings, source  # noqa: F401

# Imported only when the command runs, so a running process has not loaded it yet.
LAZY = "bridge/dia/commands/work/claims.py"


class Installation:
    def __init__(self, machine, upstream):
        self.machine, self.upstream, self.venv = machine, upstream, machine.folder / "venv"
        write(upstream / ".gitignore", "__pycache__/\n")
        machine.commit(upstream)
        self.checkout = machine.folder / "clone"
        machine.git(machine.folder, "clone", upstream, self.checkout)

    def install(self, *package):
        self.machine.run("-m", "venv", "--without-pip", self.venv, program=sys.executable)
        self.machine.run(
            "-m", "pip", "--python", self.venv / "bin/python", "install", *package, program=sys.executable
        )

    def run(self, *words, **options):
        return self.machine.run(*words, program=self.venv / "bin/dia", **options)

    def check(self, code):
        return json.loads(self.run("update", "--check", "--json", code=code).stdout)

    def publish(self, old, new, path=LAZY):
        text = (self.upstream / path).read_text()
        assert old in text
        write(self.upstream / path, text.replace(old, new, 1))
        return self.machine.commit(self.upstream)


@pytest.fixture
def dia(machine, source):  # noqa: F811
    return Installation(machine, source)


@pytest.mark.parametrize("route", ["git", "install.sh", "editable"])
def test_an_update_moves_on_and_a_broken_one_changes_nothing(machine, dia, route):
    if route == "install.sh":
        machine.run(program=dia.checkout / "install/install.sh", DIA_VENV=str(dia.venv))
    else:
        dia.install(*([f"git+{dia.upstream.as_uri()}"] if route == "git" else ["--editable", dia.checkout]))
    machine.with_hosts("dsh")
    dia.run("collab", "enable", "--yes")
    assert dia.check(0)["state"] == "current"
    first = machine.git(dia.checkout, "rev-parse", "HEAD")

    dia.publish("from collections", "import nothing_like_it\nfrom collections")
    refusal = dia.run("update", code=1).stderr
    assert "the new dia does not work" in refusal and '.py", line ' in refusal
    assert dia.run("claims").stdout == "No claims.\n"
    assert machine.git(dia.checkout, "rev-parse", "HEAD") == first

    dia.publish("import nothing_like_it\n", "")
    dia.publish("No claims.", "None at all.")
    newest = dia.publish("\n", "\n// newer\n", "adapters/dia_adapters/plugins/client.mjs")
    assert dia.check(1)["available"] == newest
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    serve = [machine.data / "bin/dia", "serve", "--stdio"]
    with subprocess.Popen(serve, env=machine.env, cwd=machine.folder, **pipes) as session:

        def ask(*words):
            params = {"session": "me", "host": "custom", "cwd": str(machine.folder), "args": words}
            print(json.dumps({"id": 1, "command": "run", "params": params}), file=session.stdin, flush=True)
            return next(line for line in session.stdout if "event" not in json.loads(line))

        assert "me" in ask("whoami")
        assert json.loads(dia.run("update", "--yes", "--json").stdout)["adapters"] == ["dsh"]
        assert "No claims." in ask("claims")
    assert dia.run("claims").stdout == "None at all.\n"
    assert any(
        "// newer" in path.read_text() for path in machine.home.rglob("*.mjs") if ".cache" not in path.parts
    )
    assert dia.check(0)["installed"] == newest
    assert machine.git(dia.checkout, "rev-parse", "HEAD") == (first if route == "git" else newest)


def test_what_is_refused_for_a_checkout(machine, dia):
    dia.install(dia.checkout)
    dia.publish("No claims.", "None at all.")
    mine = write(dia.checkout / "README.md", "Mine.")
    before = machine.git(dia.checkout, "for-each-ref")
    assert "has local changes" in dia.run("update", code=1).stderr
    assert dia.check(1)["state"] == "newer"
    assert (mine.read_text(), machine.git(dia.checkout, "for-each-ref")) == ("Mine.", before)

    machine.commit(dia.checkout)
    assert "has commits that origin lacks" in dia.run("update", code=1).stderr
    machine.git(dia.checkout, "pull", "--rebase")
    assert dia.check(1)["installed"] is None

    (record,) = dia.venv.glob("lib/*/site-packages/dia_collab-*/direct_url.json")
    record.unlink()
    assert "came from a package index" in dia.run("update", code=1).stderr
    assert dia.check(3)["state"] == "unknown"


def test_a_dia_that_fails_only_once_it_is_installed_is_taken_back(machine, dia):
    dia.install(f"git+{dia.upstream.as_uri()}")
    before = dia.check(0)["installed"]
    dia.publish("from collections", f"assert {str(dia.venv)!r} not in __file__\nfrom collections")
    assert "Installing it…\nE_UPDATE: the new dia does not work" in dia.run("update", code=1).stderr
    assert dia.run("claims").stdout == "No claims.\n"
    assert dia.check(1)["installed"] == before
