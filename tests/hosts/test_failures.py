"""Crashes, removal and switching off: the host works on, and senders hear the truth."""

import re

import pytest

from tests.hosts.harness import processes
from tests.hosts.harness.notices import PRIMER
from tests.hosts.harness.steps import dia, shell, write
from tests.hosts.harness.waiting import marker, until

DIA_PROCESS = "dia_cli"


@pytest.mark.needs("wake")
def test_crashes_and_removal(world, host, check):
    session = host.open()

    with check("mail still arrives after kill -9 of dia's own process"):
        pids = until(lambda: world.pids(DIA_PROCESS), "dia's process")
        processes.kill(pids)
        until(lambda: not any(map(processes.is_alive, pids)), "dia's process to die")
        # This looks at once, and gives up on a process that is not back within 2 s.
        assert world.presence(session) == "idle"
        mail = world.send(session)
        assert mail["delivery"]["mode"] == "wake"
        session.wait_woken_by(mail)

    with check("the tool works again"):
        whoami = dia("whoami", "--json")
        session.script(whoami)
        world.send(session)
        assert whoami.json()["session_id"] == session.id
        session.wait_idle()

    with check("wakes work again"):
        world.wait_presence(session, "idle")
        session.wait_woken_by(world.send(session))

    with check("kill -9 of the host leaves no dia process"):
        # Listed first: while a host dies, its children cannot be traced back to this test.
        pids = until(lambda: world.pids(DIA_PROCESS), "dia's process")
        session.kill_host()
        until(lambda: not any(map(processes.is_alive, pids)), "dia's processes to end", timeout=2)
        assert world.pids(DIA_PROCESS) == []
        assert world.send(session)["delivery"]["mode"] == "ended"

    with check("the host works with dia gone and its adapter left"):
        (world.home / ".local/share/dia/bin/dia").unlink()
        (world.bin / "dia").unlink()
        word = marker("word")
        echo = shell(f"echo {word}")
        session = host.open(echo)
        assert word in echo.result()
        session.run_allowed(write(world.project / "note.txt", word))
        assert word in (world.project / "note.txt").read_text()
        assert not session.has_heard(PRIMER)


def files_outside_the_store(home):
    """Each file's lines. Codex's daemon package is large, and none of dia's business."""
    skipped = [home / ".dia", home / ".local/state/dia", home / ".codex/packages"]
    return {
        path: set(path.read_text(errors="replace").splitlines()) if path.is_file() else set()
        for path in home.rglob("*")
        if (path.is_file() or path.is_symlink()) and not any(map(path.is_relative_to, skipped))
    }


def test_disable(world, bare_host, check):
    before = files_outside_the_store(world.home)
    world.enable()
    enabled = files_outside_the_store(world.home)
    session = bare_host.open()
    session.receive(world.send(session))
    world.dia("collab", "disable")

    with check("status says so"):
        assert world.dia_json("collab", "status")["enabled"] is False
        assert "disabled" in world.dia("collab", "status").stdout

    with check("a running session goes quiet"):
        with session.staying_silent():
            mail = world.send(session)
        assert mail["delivery"]["mode"] != "wake"
        assert "still working" in session.run(shell("echo still working")).result()
        assert not session.has_heard(mail["body"])

    with check("mail can still be read by hand"):
        assert mail["body"] in world.dia("in", "--session", session.id, env={"DIA_MSG": "0"}).stdout

    with check("no file that dia wrote is left"):
        created = enabled.keys() - before.keys()
        assert created
        assert [path for path in created if path.exists() or path.is_symlink()] == []

    with check("no key that dia wrote is left"):
        # The host has edited its own config meanwhile, so the bytes cannot be compared.
        for path in before:
            added = {line for line in enabled[path] - before[path] if re.search(r"\w", line)}
            if added:
                assert added & set(path.read_text().splitlines()) == set(), path
