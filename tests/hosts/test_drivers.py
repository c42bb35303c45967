"""The drivers on the real hosts, without dia: when these fail, the fault is not dia's."""

import pytest

from tests.hosts.drivers import DRIVERS
from tests.hosts.drivers.base import write_file
from tests.hosts.harness import processes
from tests.hosts.harness.steps import read, say, shell, subagent, write
from tests.hosts.harness.waiting import marker, until
from tests.hosts.harness.world import World

pytestmark = pytest.mark.long_list


def test_a_session_from_start_to_kill(world, bare_host, check):
    word = marker("word")
    session = bare_host.open()
    assert session.requests[0].tools
    assert not (bare_host.can("plan") and session.is_planning())

    with check("shell, write and read"):
        assert word in session.run(shell(f"sleep 0.1; echo {word}")).result()
        assert str(world.bin / "dia") in session.run_allowed(shell("which dia")).result()
        session.run_allowed(write(world.project / "note.txt", word))
        assert word in session.run(read(world.project / "note.txt")).result()

    with check("Esc stops a held turn"):
        never_run = shell("echo late").held()
        session.prompt(never_run)
        session.interrupt()
        never_run.release()
        session.turn()
        assert never_run.next_request is None

    with check("compaction"):
        session.compact()
        assert any(request.kind == "compaction" for request in world.model.requests)
        assert "Summarised." in str(session.turn().body)

    with check("resuming keeps the id"):
        first_id = session.id
        session.quit()
        session.resume()
        assert session.turn().session == first_id

    with check("clearing gives a new id"):
        session = session.clear()
        assert session.turn().session != first_id

    if bare_host.can("subagent"):
        with check("a subagent"):
            errand = shell(f"echo {word}")
            meanwhile = say().held()
            session.prompt(subagent(errand, say().held()), meanwhile)
            assert word in errand.result()
            assert bool(meanwhile.request) == bare_host.has_background_subagents
            assert errand.request.session != session.id

    with check("kill -9"):
        session.kill_host()
        until(
            lambda: not any(map(world.pids, [str(bare_host.executable), "--managed-daemon", "--service"])),
            "the host to be gone",
        )


@pytest.mark.needs("plan")
def test_plan_mode_on_another_model(bare_host):
    session = bare_host.open(plan=True)
    assert session.requests[-1].model == bare_host.other_model
    assert session.is_planning()
    session.prompt(say().held())
    session.interrupt()
    assert session.turn().model == bare_host.other_model
    assert session.is_planning()


@pytest.mark.parametrize("bare_host", DRIVERS, indirect=True)
def test_headless(bare_host):
    echo, answer = shell("echo hello"), say()
    assert answer.args[0] in bare_host.run_headless(echo, answer)
    assert "hello" in echo.result()


@pytest.mark.parametrize(("name", "options"), [("dsh", {}), ("codex", {}), ("claude", {"sandbox": True})])
def test_the_sandbox_guards_the_scratch_home(world, name, options):
    touch = world.host(name, **options).start().run_allowed(shell(f"touch {world.home}/outside"))
    assert "Read-only file system" in touch.result()


def test_claude_asks_before_an_unlisted_command(world):
    session = world.host("claude").start()
    session.prompt(shell("dia in"))
    assert until(session.asks_permission, "the permission prompt")


def test_codex_hooks_are_approved_in_its_dialog(world):
    codex = world.host("codex")
    word = marker("word")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"echo {word}"}]}]}
    write_file(world.home / ".codex/hooks.json", {"hooks": hooks})
    assert codex.open().has_heard(word)
    assert world.pids("--managed-daemon")


def test_a_world_ends_daemons_that_detach():
    with World() as world:
        world.tmux.open("daemon", ["setsid", "--fork", "sleep", "600"], world.project, world.env).wait_exit()
        pids = until(lambda: world.pids("sleep 600"), "the daemon")
    assert not any(map(processes.is_alive, pids))
    assert not world.root.exists()
