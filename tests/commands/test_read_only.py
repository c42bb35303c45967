"""The store as an agent's sandbox shows it."""

import os
import subprocess

import orjson
import pytest

from tests.support import DIA, contents, program


@pytest.fixture
def mail(peers):
    peers.asked = peers.ask("api", "web", "--deadline", "0")
    peers.json("web", "claim", "a")
    os.close(peers.host("old"))
    peers.end("old")
    peers.task = peers.json("api", "task", "add", "Work")["id"]
    return peers


def sandboxed(machine, line, **env):
    sandbox = [program("bwrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-pid", "--die-with-parent"]
    words = line.replace("ID", machine.asked).replace("TASK", machine.task).split()
    return subprocess.run(
        [*sandbox, DIA, *words],
        env=machine.env | (env or {"CODEX_THREAD_ID": "web"}),
        cwd=machine.project,
        capture_output=True,
        encoding="utf-8",
    )


@pytest.mark.parametrize(
    "line", ["who", "whoami", "show ID", "thread ID", "sent", "claims", "task list", "graph", "gc --dry-run"]
)
def test_reading_works(mail, line):
    done = sandboxed(mail, line)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("line", ["in --json", "wait --json"])
def test_reading_mail_says_that_it_marked_nothing(mail, line):
    done = sandboxed(mail, line)
    assert orjson.loads(done.stdout)[0]["id"] == mail.asked
    assert "nothing was marked" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        *("out --to api --subject S Hi", "reply ID Yes", "ack ID", "close ID", "whoami --name N", "gc"),
        *("claim b", "unclaim a", "task add Work", "task take TASK", "adopt old"),
    ],
)
def test_writing_names_the_hosts_cure_and_makes_no_second_store(mail, line):
    done = sandboxed(mail, line)
    assert (done.returncode, done.stderr.partition(":")[0]) == (1, "E_READONLY")
    assert "Use the dia tool" in done.stderr
    assert contents(mail.home) == contents(mail.project) == {}


def test_the_cure_follows_the_record_and_a_held_lock_is_seen(mail):
    lock = mail.host("hosted", "dsh")
    assert "Use the dia tool instead" in sandboxed(mail, "claim b", DIA_SESSION_ID="hosted").stderr
    assert orjson.loads(sandboxed(mail, "who --json").stdout)[-1]["presence"] == "idle"
    os.close(lock)
