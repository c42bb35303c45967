"""`dia doctor` names each fault, and the cure that it names works."""

import errno
import fcntl
import os
import shlex
import shutil
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from dia.core.store.store import Store
from dia.live.probe import Probe
from dia_install.doctor import examine
from dia_install.doctor import machine as machine_checks
from tests.install.scratch import write


@pytest.fixture
def healthy(machine):
    machine.with_hosts("dsh", "claude").run("collab", "enable", "--yes")
    return machine


def findings(machine, code=None, **env):
    checks = machine.json("doctor", code=code, **env)["checks"]
    return [finding | {"check": check["name"]} for check in checks for finding in check["findings"]]


def take_cure(machine, finding):
    command = finding["cure"].partition("dia ")[2].partition(". ")[0]
    machine.run(*shlex.split(command), "--yes")
    assert findings(machine, code=0) == []


def owned_file(machine, host):
    plan = machine.json("collab", "disable", "--host", host, "--dry-run")
    return Path(next(step["path"] for step in plan["steps"] if step["action"] == "delete"))


def test_a_healthy_installation_is_fine_and_its_message_is_timed(healthy):
    before = healthy.snapshot()
    assert " ms" in healthy.run("doctor").stdout
    assert healthy.snapshot() == before
    assert healthy.json("who", "--all") == []


@pytest.mark.parametrize(("state", "code"), [("edited", 1), ("missing", 2)])
def test_a_plugin_that_is_edited_or_missing(healthy, state, code):
    plugin = owned_file(healthy, "dsh")
    write(plugin, "mine") if state == "edited" else plugin.unlink()
    (finding,) = findings(healthy, code)
    assert finding["problem"] == f"{plugin} is {state}"
    take_cure(healthy, finding)


def test_no_sandbox_grant(healthy):
    healthy.with_hosts("codex").run("collab", "enable", "--yes", "--shell")
    config = healthy.home / ".codex/config.toml"
    write(config, config.read_text().replace("writable_roots", "unused"))
    finding = next(each for each in findings(healthy, 2) if "writable_roots" in each["problem"])
    assert finding["cure"] == "Run: dia collab enable --host codex"


def test_a_host_without_an_adapter(healthy):
    (finding,) = findings(healthy.with_hosts("opencode"), 1)[:1]
    assert finding["cure"] == "Run: dia collab enable --host opencode"


def test_dia_moved_and_enabling_again_leaves_the_hooks_as_they_are(machine):
    old = machine.folder / "old"
    old.symlink_to(sys.prefix)
    run_dia = ("-c", "import sys; from dia_cli.main import main; sys.exit(main())")
    machine.with_hosts("dsh", "claude").run(*run_dia, "collab", "enable", "--yes", program=old / "bin/python")
    assert "another copy" in findings(machine, 1)[0]["problem"]
    old.unlink()
    finding = findings(machine, 2)[0]
    assert "dia has moved" in finding["problem"]
    steps = machine.json("collab", "enable", "--dry-run")["steps"]
    assert [step["path"] for step in steps] == [str(machine.data / "bin/dia")]
    take_cure(machine, finding)


def test_another_dia_on_the_path(healthy):
    other = write(healthy.folder / "other/dia", "#!/bin/sh\n")
    other.chmod(0o755)
    (finding,) = findings(healthy, 1, PATH=f"{other.parent}:{healthy.bin}")
    assert str(other) in finding["problem"]


@pytest.mark.parametrize(("shell", "profile"), [("sh", ".profile"), ("bash", ".bash_profile")])
def test_a_login_shell_that_sets_its_own_path(healthy, shell, profile):
    write(healthy.home / profile, "echo Welcome; PATH=/usr/bin:/bin")
    (finding,) = findings(healthy, 1, SHELL=shutil.which(shell))
    assert finding["problem"].startswith("dia is not on the PATH of a login shell")
    healthy.run("-c", finding["cure"].removeprefix("Run: "), program=healthy.bin / "sh")
    assert findings(healthy, 0, SHELL=shutil.which(shell)) == []


def test_a_login_shell_that_cannot_be_asked_is_no_finding(healthy):
    assert findings(healthy, 0, SHELL="/no/such/shell") == []


def refusing(number):
    def refuse(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return refuse


@pytest.mark.parametrize(
    ("module", "call", "stand_in", "cause"),
    [
        (fcntl, "flock", refusing(errno.ENOLCK), "has no file locks"),
        (fcntl, "flock", lambda fd, mode: None, "grants a lock twice"),
        (os, "rename", refusing(errno.ENOSPC), "No space left"),
        (os, "mkdir", refusing(errno.EROFS), "Read-only file system"),
        (os, "link", refusing(errno.EPERM), None),
    ],
)
def test_the_stores_own_file_system_is_probed(machine, monkeypatch, module, call, stand_in, cause):
    root, probed = machine.places.root, []
    root.mkdir(0o700)
    real = machine_checks.round_trip
    monkeypatch.setattr(machine_checks, "round_trip", lambda scratch: probed.append(scratch) or real(scratch))
    monkeypatch.setattr(module, call, stand_in)
    (check,) = (
        each for each in examine(machine.places, Store(str(root)), Path(), root) if each.name == "message"
    )
    assert [cause in each.problem and each.broken for each in check.findings] == ([True] if cause else [])
    assert all(Path(scratch).is_relative_to(root) for scratch in probed)
    assert list(root.iterdir()) == []


def test_a_folder_of_the_store_that_is_anothers(healthy, monkeypatch):
    root = healthy.places.root
    monkeypatch.setattr(os, "access", lambda path, mode: path != root / "collab/tmp")
    (finding,) = machine_checks.check_store(Store(str(root))).findings
    assert (finding.problem, finding.broken) == (f"{root}/collab/tmp cannot be written.", True)


def test_another_store_than_the_hosts_use(healthy):
    problems = [each["problem"] for each in findings(healthy, DIA_ROOT=str(healthy.folder / "store"))]
    assert any(str(healthy.home / ".dia") in problem for problem in problems)


def test_an_old_host(healthy):
    write(healthy.bin / "claude", "#!/bin/sh\necho '1.0.3 (Claude Code)'\n").chmod(0o755)
    assert [each["cure"] for each in findings(healthy, 2)] == ["Upgrade claude."] * 2


def test_kits_and_personas_are_covered(healthy):
    healthy.run("persona", "create", "x")
    healthy.run("persona", "add", "x")
    for check, name in {
        "kits": ".agents/skills/dia-msg/SKILL.md",
        "personas": ".dsh/profiles/x/persona.md",
    }.items():
        write(healthy.home / name, "mine")
        (finding,) = findings(healthy, 1)
        assert finding["check"] == check
        take_cure(healthy, finding)


def test_damage_hides_no_other_check(healthy):
    write(healthy.home / ".dia/collab/sessions/torn.json", "{")
    write(healthy.data / "dia.lock", "torn")
    now = datetime.now(UTC).isoformat()
    write(healthy.home / ".local/state/dia/log/dia.log", f"2020-01-01T00:00:00Z old\n{now} \x1b[2Jnew\n")
    shown = healthy.run("doctor", code=2).stdout
    for part in ("torn.json", "dia.lock is damaged", "1 failure in the last day", " ms"):
        assert part in shown
    assert "\x1b" not in shown


def test_watches_that_are_used_up(tmp_path, monkeypatch):
    write(tmp_path / "sys/fs/inotify/max_user_watches", "3\n")
    write(tmp_path / "sys/fs/inotify/max_user_instances", "128\n")
    write(tmp_path / "7/fdinfo/4", "pos: 0\n" + "inotify wd:1 ino:2\n" * 3)
    (tmp_path / "7/fd").mkdir()
    os.symlink("anon_inode:inotify", tmp_path / "7/fd/4")
    counted = machine_checks.check_watches(tmp_path)
    assert counted.detail == "1 of 128 instances, 3 of 3 watches"

    monkeypatch.setattr(machine_checks, "round_trip", lambda root: Probe(seconds=1, polling=True))
    for check in (counted, machine_checks.check_message(Store(str(tmp_path)))):
        (finding,) = check.findings
        assert "fs.inotify.max_user_watches" in finding.cure
