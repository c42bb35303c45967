import pytest

from dia.core.base import git
from dia.core.base.errors import DiaError


@pytest.fixture
def run(machine):
    machine.repository(machine.project)
    return lambda *words, **options: git.run(
        str(machine.project), *words, **{"base_env": machine.env} | options
    )


def test_exit_1_is_a_failure_unless_it_is_allowed(run):
    with pytest.raises(DiaError, match="exit code 1"):
        run("config", "no.such")
    assert run("config", "no.such", allowed=(0, 1)).code == 1
    with pytest.raises(DiaError, match="fatal: Needed a single revision"):
        run("rev-parse", "--verify", "nothing")


def test_bytes_go_in_and_come_out(run):
    blob = run("hash-object", "-w", "--stdin", stdin=b"\xff\0a\0").text
    done = run("cat-file", "blob", blob)
    assert (done.out, done.fields) == (b"\xff\0a\0", ["\udcff", "a"])


def test_an_outer_repository_is_not_inherited(machine, run, tmp_path):
    outer = machine.env | {"GIT_DIR": str(machine.repository(tmp_path / "outer") / ".git")}
    ask = ("rev-parse", "--absolute-git-dir")
    assert run(*ask, base_env=outer).text == str(machine.project / ".git")
    assert run(*ask, base_env=outer, inherit=["GIT_DIR"]).text == outer["GIT_DIR"]
    assert run(*ask, env=outer).text == outer["GIT_DIR"]


def test_hooks_run_only_when_trusted(machine, run):
    hook = machine.project / ".git/hooks/post-checkout"
    hook.write_text("#!/bin/sh\necho hooked\n")
    hook.chmod(0o755)
    assert b"hooked" not in run("checkout", "-b", "one").errors
    assert b"hooked" in run("checkout", "-b", "two", trusted=True).errors


def test_a_missing_or_slow_git_is_named(machine, run):
    only_home = {"PATH": str(machine.home)}
    with pytest.raises(DiaError, match="git is not on the PATH"):
        run("status", base_env=only_home)
    (machine.home / "git").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    (machine.home / "git").chmod(0o755)
    with pytest.raises(DiaError, match=r"took over 0\.1 s"):
        run("status", base_env=only_home, seconds=0.1)
