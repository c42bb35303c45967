"""The `dia` tool, and the one process that serves it, under the hosts' default settings."""

import os
import signal
import time

import pytest

from tests.hosts.drivers import MORE_HOSTS
from tests.hosts.harness import processes
from tests.hosts.harness.steps import dia, read, say, shell, write
from tests.hosts.harness.waiting import marker, until

SANDBOXED = [("codex", {}), ("claude", {"sandbox": True}), ("dsh", {})]
# Longer than the 10 s after which a notice without a receipt would be sent again.
STOPPED_SECONDS = 12


def acts_as(session):
    sent = session.run(dia("out", "--to", "@human", "--subject", "Hello", "--body", marker("body"), "--json"))
    return sent.json()["from"]["session_id"]


@pytest.mark.parametrize("bare_host", ["codex", "claude"], indirect=True)
def test_the_tool_acts_as_the_right_session_and_never_asks(world, host, check):
    session = host.open(plan=True)

    with check("in plan mode"):
        assert acts_as(session) == session.id
        assert session.is_planning()

    with check("after a resume"):
        session.quit()
        session.resume()
        assert acts_as(session) == session.id

    with check("in a fork, and still in its original"):
        fork = session.fork()
        assert acts_as(fork) == fork.id != session.id
        assert acts_as(session) == session.id

    with check("after /clear"):
        cleared = session.clear()
        assert acts_as(cleared) == cleared.id != session.id


@pytest.mark.needs("plan")
@pytest.mark.parametrize("bare_host", MORE_HOSTS, indirect=True)
def test_the_tool_never_asks_in_plan_mode(host):
    session = host.start(plan=True)
    assert acts_as(session) == session.id
    assert session.is_planning()


@pytest.mark.needs("wake")
@pytest.mark.parametrize("bare_host", MORE_HOSTS, indirect=True)
def test_a_cleared_session_has_the_tool_and_wakes(world, host):
    former = host.open()
    session = former.clear()
    assert acts_as(session) == session.id != former.id
    world.wait_presence(session, "idle")
    session.wait_woken_by(world.send(session))


@pytest.mark.needs("wake")
def test_no_python_starts_during_a_turn(world, host):
    """Every way into dia goes through the launcher, which from here on counts its runs."""
    launcher, runs = world.home / ".local/share/dia/bin/dia", world.root / "runs"
    launcher.write_text(launcher.read_text().replace("\nexport", f"\necho >>{runs}\nexport", 1))
    (world.project / "notes.txt").write_text("Notes\n")
    session = host.open()
    before, started = set(world.pids("python")), runs.read_text()

    edit, last_words = write(world.project / "new.txt", "Text"), say().held()
    session.prompt(dia("claim", "src/"), read(world.project / "notes.txt"), shell("true"), edit, last_words)
    session.allow(edit)
    mail = world.send(session)
    last_words.release()
    session.wait_woken_by(mail)
    session.wait_woken_by(world.send(session))
    assert (runs.read_text(), set(world.pids("python"))) == (started, before)
    assert len(started) == (2 if host.name in ("opencode2", "copilot") else 1)


@pytest.mark.parametrize(("name", "options"), SANDBOXED)
def test_a_sandboxed_shell_reads_the_store_and_cannot_write_it(world, name, options, check):
    host = world.host(name, **options)
    world.enable()
    session = host.open()

    with check("it reads"):
        assert session.id[-8:] in session.run_allowed(shell("dia who")).result()

    with check("a write is refused, and the error names the tool"):
        refusal = session.run_allowed(shell("dia out --to @human --subject S --body B")).result()
        assert "E_READONLY" in refusal
        assert "dia tool" in refusal

    with check("so is any other write, there or in dia's own folders"):
        for folder in (".dia/collab/inbox", ".local/share/dia/bin"):
            assert "Read-only file system" in session.run_allowed(shell(f"touch ~/{folder}/x")).result()

    with check("dia listens on no socket that a command could reach"):
        (pid,) = world.pids("-m dia_cli")
        held = {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd") if int(fd) > 2}
        assert [each for each in held if each.startswith("socket:")] == []


@pytest.mark.needs("wake")
def test_a_host_that_was_stopped_gets_its_mail_once(world, host):
    session = host.open()
    world.wait_presence(session, "idle")
    pids = session.host_pids()
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    mail = world.send(session)
    time.sleep(STOPPED_SECONDS)
    for pid in filter(processes.is_alive, pids):
        os.kill(pid, signal.SIGCONT)
    before = len(session.requests)
    session.wait_woken_by(mail)
    until(lambda: world.state_of(mail) == "delivered", "the mail to be marked")
    assert session.turn().text.count(mail["body"]) == 1
    assert len(session.requests) <= before + 2


@pytest.mark.parametrize("bare_host", ["opencode1"], indirect=True)
def test_opencode_run_is_one_shot_after_any_option(world, host):
    host.headless_args, last_words = ("--log-level", "ERROR", "run"), say().held()
    terminal = world.tmux.open(
        host.name, ["sh", "-c", host.headless_command(last_words)], world.project, world.env
    )
    locks = world.home / ".dia/collab/locks"
    until(
        lambda: (locks / f"{last_words.reached().session}.watcher").exists(), "a watcher that does not wake"
    )
    assert list(locks.glob("*.waker")) == []
    last_words.release()
    assert terminal.wait_exit() == 0
