"""`wt create`, `list`, `diff`, `clean`, `prune-merged`, `adopt` and `doctor`."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import orjson
import pytest

from tests.support import contents
from tests.worktrees.team import change


def branches(team):
    return team.git(team.main, "branch", "--format=%(refname:short)").split()


def test_create_copies_the_ignored_files_that_are_named(team, machine):
    (team.main / ".gitignore").write_text(".env\n*.log\nlocal/\n")
    (team.main / ".worktreeinclude").write_text(".env\nlocal/\nnot-ignored\n")
    team.commit(team.main)
    (team.main / "local").mkdir()
    for name in (".env", "x.log", "local/key", "not-ignored"):
        (team.main / name).write_text(name)
    folder = team.main.parent / "project-worktree--fix-login"
    assert machine.json(None, "wt", "create", "fix/login") == {"path": str(folder), "branch": "fix/login"}
    assert team.git(folder, "ls-files", "--others").split() == [".env", "local/key"]


def test_create_starts_at_the_default_branch_or_the_base(team, machine):
    api = team.branch("api", 5)
    for name, flags, start in (
        ("one", (), team.tip),
        ("two", ("--base", "HEAD"), team.git(api, "rev-parse", "HEAD")),
    ):
        assert (
            team.git(machine.json(None, "wt", "create", name, *flags, cwd=api)["path"], "rev-parse", "HEAD")
            == start
        )


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (("api",), "E_WORKTREE"),
        (("../out",), "E_USAGE"),
        (("--", "-x"), "E_USAGE"),
        (("new", "--base", "nowhere"), "E_WORKTREE"),
        (("new", "--task", "t-none"), "E_NOT_FOUND"),
    ],
)
def test_a_refused_create_leaves_nothing(team, machine, words, code):
    team.worktree("api")
    assert code in machine.run("wt", "create", *words).stderr
    assert (branches(team), len(list(team.main.parent.glob("project-*")))) == (["api", "main"], 1)


def test_of_four_that_create_one_name_at_once_one_does_and_keeps_it(team, machine):
    racers = [machine.start("wt", "create", "api") for _ in range(4)]
    assert sorted(each.communicate() and each.returncode for each in racers) == [0, 1, 1, 1]
    assert [each["problem"] for each in machine.json(None, "wt", "list")] == [None, None]


def test_a_create_whose_hook_fails_leaves_nothing(team, machine):
    (hook := team.main / ".git/hooks/post-checkout").write_text("#!/bin/sh\ntouch made\nexit 1\n")
    hook.chmod(0o755)
    assert machine.outcome(None, "wt", "create", "api") == "E_GIT"
    assert (branches(team), list(team.main.parent.glob("project-*"))) == (["main"], [])


def test_list_names_only_a_few_of_many_sessions(team, machine):
    with ExitStack() as stack:
        for number in range(9):
            stack.callback(os.close, machine.host(f"session-{number}"))
        (listed,) = machine.json(None, "wt", "list")
        text = machine.tool("session-0", "wt", "list").text
    assert len(listed["sessions"]) >= 9
    assert f", {len(listed['sessions']) - 4} more" in text


def test_list_describes_any_worktree_whoever_made_it(team, machine):
    task = team.task("Work")
    api, inside = team.branch("api", 5, "--task", task), team.main / ".claude/worktrees/x"
    team.git(team.main, "worktree", "add", "-b", "worktree-x", inside)
    change(inside, 5, "x")
    team.git(team.main, "commit", "--allow-empty", "-m", "Later")
    listed = {each.pop("name"): each for each in machine.json(None, "wt", "list")}
    assert [each["between"] for each in listed["api"].pop("conflicts")] == [["api", "worktree-x"]]
    assert listed["api"] == {
        "path": str(api),
        "branch": "api",
        "is_main": False,
        "ahead": 1,
        "behind": 1,
        "changes": 1,
        "uncommitted": 0,
        "sessions": ["api"],
        "tasks": [task],
        "landed": False,
        "problem": None,
    }
    assert [(listed[name]["uncommitted"], listed[name]["landed"]) for name in ("x", "project")] == [
        (1, False),
        (0, False),
    ]


def test_diff_shows_committed_and_uncommitted_changes_by_name_or_address(team, machine):
    api = team.branch("api", 5)
    machine.json("api", "whoami", "--handle", "backend", cwd=api)
    (api / "b.txt").unlink()
    (api / "new.txt").write_text("one\ntwo\n")
    shown = machine.tool("web", "wt", "diff", "@backend").text
    assert shown == "a.txt: changed line 5\nb.txt: deleted\nnew.txt: added lines 1-2"
    patch = machine.text(None, "wt", "diff", "api", "a.txt")
    assert ("+api" in patch, "new.txt" in patch) == (True, False)
    assert machine.outcome(None, "wt", "diff", "nobody") == "E_NOT_FOUND"


def test_clean_keeps_unlanded_or_uncommitted_work_and_a_live_session(team, machine):
    api = team.branch("api", 5)
    assert "not landed" in machine.refusal(None, "wt", "clean", "api").message
    machine.json(None, "wt", "land", "api")
    (api / "notes").write_text("mine")
    assert "uncommitted" in machine.refusal(None, "wt", "clean", "api").message
    (api / "notes").unlink()
    assert "api is working in it" in machine.refusal(None, "wt", "clean", "api").message
    machine.json("api", "whoami")
    machine.json(None, "wt", "clean", "api")
    assert (api.exists(), branches(team)) == (False, ["main"])
    assert machine.outcome(None, "wt", "clean", "main", "--force") == "E_WORKTREE"


def test_force_cleans_and_frees_the_task_for_another_worktree(team, machine):
    task = team.task("Work")
    team.branch("api", 5, "--task", task)
    assert machine.outcome(None, "wt", "create", "again", "--task", task) == "E_TASK"
    assert machine.json(None, "wt", "clean", "api", "--force")["commit"]
    assert (branches(team), machine.json(None, "task", "show", task)["worktree"]) == (["main"], None)


def test_prune_merged_knows_a_squash_even_after_later_changes(team, machine):
    for name, number in (("merged", 1), ("squashed", 10), ("open", 20), ("dirty", 25)):
        folder = team.branch(name, number)
    team.worktree("fresh")
    (folder / "notes").write_text("mine")
    for words in (("merged",), ("dirty",), ("--squash", "squashed")):
        team.git(team.main, "merge", *words)
    team.commit(team.main)
    change(team.main, 10, "changed again")
    team.commit(team.main)
    machine.seconds_ahead = 2 * 86400
    planned = machine.json(None, "wt", "prune-merged")
    assert [[each["name"] for each in planned[key]] for key in ("removed", "kept")] == [
        ["merged", "squashed"],
        ["dirty"],
    ]
    assert len(branches(team)) == 6
    machine.json(None, "wt", "prune-merged", "--apply")
    assert branches(team) == ["dirty", "fresh", "main", "open"]


def faults(machine):
    return [fault["kind"] for fault in orjson.loads(machine.run("wt", "doctor", "--json").stdout)["faults"]]


HOOKS = {
    "none": None,
    "sh": '#!/usr/bin/env sh\nbasename "$0" >> "$HOME/ran"\nexit 0\n',
    "python": f'#!{sys.executable}\nimport os\nos.system("echo pre-commit >> ~/ran")\n',
}


@pytest.mark.parametrize("hooks_path", [False, True])
@pytest.mark.parametrize("kind", HOOKS)
def test_the_guard_keeps_to_the_main_checkout_and_other_hooks_run(team, machine, kind, hooks_path):
    hooks = machine.home / "hooks" if hooks_path else team.main / ".git/hooks"
    hooks.mkdir(exist_ok=True)
    if hooks_path:
        team.git(team.main, "config", "core.hooksPath", hooks)
    if HOOKS[kind]:
        (hooks / "pre-commit").write_text(HOOKS[kind])
        (hooks / "pre-commit").chmod(0o755)
    before = contents(hooks)
    machine.run("wt", "adopt", "--guard", "--dry-run", check=True)
    assert contents(hooks) == before
    for _ in range(2):
        machine.run("wt", "adopt", "--guard", "--check", "true", check=True)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        team.commit(team.main)
    assert "dia wt create" in refused.value.stderr
    team.branch("api", 5)
    assert not HOOKS[kind] or (machine.home / "ran").read_text() == "pre-commit\n"
    assert (machine.json(None, "wt", "land", "api", "--squash")["checks"], faults(machine)) == (["true"], [])
    machine.run("wt", "adopt", "--undo", check=True)
    team.commit(team.main)
    assert (contents(hooks), contents(machine.home / ".config")) == (before, {})


def test_the_check_lies_outside_the_store_and_no_agent_records_one(team, machine):
    assert (
        "E_NOT_PERSON" in machine.run("wt", "adopt", "--check", "true", env={"CODEX_THREAD_ID": "x"}).stderr
    )
    machine.run("wt", "adopt", "--check", "make quick-test", check=True)
    assert not [data for data in contents(machine.root).values() if b"quick-test" in data]
    (record,) = (machine.home / ".config/dia/repositories").iterdir()
    record.write_text("{")
    team.branch("api", 5)
    assert (machine.outcome(None, "wt", "land", "api"), faults(machine)) == ("E_GATE", ["check"])


def test_doctor_names_each_fault_and_its_cure_works(team, machine):
    machine.run("wt", "adopt", "--guard", check=True)
    (team.main / ".git/hooks/pre-commit").write_text("#!/bin/sh\n")
    shutil.rmtree(team.worktree("api"))
    (lock := team.main / ".git/index.lock").touch()
    os.utime(lock, (0, 0))
    team.git(team.main, "config", "dia.defaultBranch", "develop")
    assert faults(machine) == ["no-default-branch", "missing-folder", "stale-lock", "guard"]
    team.git(team.main, "config", "--unset", "dia.defaultBranch")
    lock.unlink()
    machine.run("wt", "clean", "api", "--force", check=True)
    machine.run("wt", "adopt", "--guard", check=True)
    assert (machine.run("wt", "doctor").returncode, faults(machine)) == (0, [])
