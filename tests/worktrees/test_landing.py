import os
import signal
import subprocess
import tempfile

import orjson
import pytest

from dia.core.base.errors import DiaError
from tests.support import eventually
from tests.worktrees.team import LINES, PROOF, change


def test_a_landing_accepts_its_task_unblocks_and_tells_whose_files_it_touched(team, machine):
    task = team.task("First", "--owner", "lead")
    waiting = team.task("Second", "--depends", task)
    api, _, docs = team.branch("api", 5, "--task", task), team.branch("web", 20), team.worktree("docs")
    machine.json("lead", "task", "assign", task, "--to", "api")
    done = machine.json("api", "task", "done", task, *PROOF)
    assert (done["branch"], done["commit"]) == ("api", team.git(api, "rev-parse", "HEAD"))
    assert "done, owner api, not landed" in machine.refusal("docs", "task", "take", cwd=docs).hint
    landed = machine.json(None, "wt", "land", task, "--check", "grep -q api a.txt")
    assert (landed["commit"], landed["tested"], landed["tasks"]) == (team.tip, True, [task])
    assert "api\n" in (team.main / "a.txt").read_text() and team.git(team.main, "status", "--porcelain") == ""
    shown = machine.json(None, "task", "show", task)
    assert (shown["status"], shown["landed"]) == ("accepted", team.tip)
    assert [told["refs"] for told in machine.notices("docs")] == [{"task": waiting}]
    assert team.told("web") == [
        "api landed, and changed 1 file that you changed\na.txt\nTo build on it, merge main into web."
    ]
    assert machine.json(None, "wt", "land", "api")["was_landed"]


@pytest.mark.parametrize("how", [("merge", "api"), ("merge", "--squash", "api")])
def test_a_task_that_was_merged_by_hand_unblocks_too(team, machine, how):
    task = team.task("First")
    waiting = team.task("Second", "--depends", task)
    machine.json("api", "task", "done", task, *PROOF, cwd=team.branch("api", 5, "--task", task))
    team.git(team.main, *how)
    team.commit(team.main)
    assert machine.json("web", "task", "take")["id"] == waiting


def test_a_task_with_no_code_or_no_worktree_of_its_own_unblocks_at_once(team, machine):
    first, second = team.task("No code"), team.task("Elsewhere")
    waiting = team.task("Third", "--depends", f"{first},{second}")
    machine.json("api", "task", "done", first, *PROOF, cwd=team.worktree("api", "--task", first))
    assert machine.json("web", "task", "done", second, *PROOF, cwd=team.branch("web", 5))["unlanded"]
    assert machine.json(None, "task", "show", waiting)["blocked_by"] == []
    assert machine.json(None, "wt", "land", "web")["tasks"] == [second]


def test_status_lists_done_work_until_it_is_merged_or_its_branch_is_gone(team, machine):
    made = {name: team.task(name) for name in ("merged", "deleted", "waiting")}
    for number, (name, task) in enumerate(made.items(), 1):
        machine.json(name, "task", "done", task, *PROOF, cwd=team.branch(name, 5 * number))
    assert len(machine.json(None, "status")["unlanded"]) == 3
    team.git(team.main, "merge", "merged")
    machine.json(None, "wt", "clean", "deleted", "--force")
    assert [task["id"] for task in machine.json(None, "status")["unlanded"]] == [made["waiting"]]


def test_done_with_uncommitted_changes_says_so_and_does_not_unblock(team, machine):
    task = team.task("First")
    change(team.worktree("api", "--task", task), 5, "api")
    assert "1 uncommitted change" in machine.text("api", "task", "done", task, *PROOF)
    assert machine.json("lead", "task", "add", "Second", "--depends", task)["blocked_by"] == [task]


def test_a_worker_takes_the_task_of_its_worktree_first(team, machine):
    _, own = team.task("Urgent", "--priority", "0"), team.task("Own")
    assert machine.json("api", "task", "take", cwd=team.worktree("api", "--task", own))["id"] == own


def test_an_agent_lands_only_accepted_work(team, machine):
    task = team.task("Work")
    api, before = team.branch("api", 5, "--task", task), team.tip
    machine.json("api", "task", "done", task, *PROOF, cwd=api)
    assert (machine.outcome("api", "wt", "land", cwd=api), team.tip) == ("E_GATE", before)
    machine.json("lead", "task", "accept", task)
    assert "Nothing was tested" in machine.text("api", "wt", "land", cwd=api)


def test_a_failure_changes_nothing_and_the_owner_gets_the_cause(team, machine):
    team.branch("api", 5)
    team.branch("web", 5)
    before = team.tip
    refusal = machine.refusal(None, "wt", "land", "api", "--check", "seq 100; exit 3")
    assert ("exit code 3" in refusal.message, team.tip) == (True, before)
    (told,) = machine.notices("api")
    assert (told["wake"], told["body"].endswith("| 99\n| 100")) == (True, True)
    machine.json(None, "wt", "land", "api")
    assert machine.outcome(None, "wt", "land", "web") == "E_GATE"
    assert "web and main conflict in a.txt: line 5 in web" in team.told("web")[-1]
    assert team.git(team.main, "worktree", "list").count("\n") == 2


def test_gate_names_each_reason_and_moves_nothing(team, machine):
    api, before = team.worktree("api"), team.tip

    def failure(*flags):
        verdict = machine.run("wt", "gate", "--json", *flags, cwd=api)
        assert verdict.returncode == (not orjson.loads(verdict.stdout)["ready"])
        return orjson.loads(verdict.stdout)["failure"]

    assert failure() == "nothing to land"
    (api / "new").write_text("text")
    assert failure() == "uncommitted"
    team.commit(api)
    assert (failure(), failure("--check", "test -f new"), failure("--check", "false")) == (
        None,
        None,
        "check",
    )
    machine.run("wt", "adopt", "--check", "false", check=True)
    assert (failure("--check", "true"), team.tip) == ("check", before)


@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_the_default_branch_gains_one_checked_commit_and_nothing_is_pushed(team, machine, tmp_path, flags):
    team.git(tmp_path, "clone", "--bare", team.main, "origin.git")
    team.git(team.main, "remote", "add", "origin", tmp_path / "origin.git")
    api, before = team.branch("api", 5), team.tip
    change(api, 6, "more")
    team.commit(api)
    machine.json(None, "wt", "land", "api", *flags)
    assert (
        team.git(team.main, "rev-parse", "main^")
        == team.git(tmp_path / "origin.git", "rev-parse", "main")
        == before
    )
    assert len(team.git(team.main, "log", "-1", "--format=%P").split()) == 2 - len(flags)
    assert machine.json(None, "wt", "status", "api")["landed"]


def test_the_default_branch_need_not_be_checked_out(team, machine):
    api = team.branch("api", 5)
    team.git(team.main, "checkout", "-b", "aside")
    machine.json(None, "wt", "land", "api")
    assert (team.tip, (team.main / "a.txt").read_text()) == (team.git(api, "rev-parse", "HEAD"), LINES)


@pytest.mark.parametrize("name", ["a.txt", "new", "ignored"])
def test_an_uncommitted_file_in_the_way_stops_it(team, machine, name):
    (api := team.worktree("api")).joinpath(name).write_text("api")
    team.commit(api)
    (team.main / ".git/info/exclude").write_text("ignored")
    (team.main / name).write_text("mine")
    assert name in machine.refusal(None, "wt", "land", "api").message
    assert (team.main / name).read_text() == "mine"


def test_a_commit_during_the_check_is_kept_and_checked_too(team, machine, tmp_path):
    team.branch("api", 5)
    commit = (
        f"git -C {team.main} -c user.name=t -c user.email=t@example.invalid commit --allow-empty -m Meanwhile"
    )
    machine.json(
        None, "wt", "land", "api", "--check", f"test -e {tmp_path}/runs || {commit}; echo >> {tmp_path}/runs"
    )
    assert ((tmp_path / "runs").read_text(), team.git(team.main, "log", "-1", "--format=%s", "main^")) == (
        "\n\n",
        "Meanwhile",
    )


def test_where_it_cannot_finish_it_refuses_before_it_starts(team, machine, monkeypatch):
    team.branch("api", 5)
    before, real = team.tip, tempfile.TemporaryFile
    for denied in (team.main, team.main / ".git/objects", machine.root):

        def sandboxed(dir=None, denied=denied):
            if dir == str(denied):
                raise PermissionError(1, "Operation not permitted")
            return real(dir=dir)

        monkeypatch.setattr(tempfile, "TemporaryFile", sandboxed)
        with pytest.raises(DiaError, match="E_READONLY"):
            machine.json(None, "wt", "land", "api", "--check", f"touch {machine.home}/ran")
    assert (team.tip, (machine.home / "ran").exists()) == (before, False)


def test_of_five_at_once_two_that_fail_together_do_not_both_land(team, machine, tmp_path):
    names = ["one", "two", "three", "four", "five"]
    for number, name in enumerate(names):
        team.branch(name, 1 + 5 * number)
    passed, start = tmp_path / "passed", team.tip
    check = f"mkdir {tmp_path}/busy || exit 9; sleep 0.1; rmdir {tmp_path}/busy; "
    check += f"! (grep -qx one a.txt && grep -qx two a.txt) && git rev-parse HEAD >> {passed}"
    machine.run("wt", "adopt", "--check", check, check=True)
    landings = [machine.start("wt", "land", name) for name in names]
    errors = [each.communicate()[1].decode() for each in landings]
    codes = [each.returncode for each in landings]
    assert (sorted(codes[:2]), codes[2:]) == ([0, 1], [0, 0, 0]), errors
    assert "exit code 1" in errors[codes.index(1)]
    assert (
        team.git(team.main, "rev-list", "--reverse", "--first-parent", f"{start}..main").split()
        == passed.read_text().split()
    )
    assert team.git(team.main, "status", "--porcelain") == ""


# Each stops the landing at one stage: a hook or a filter, and the condition on which it stops.
IN_MAIN = 'test "$PWD" = "$MAIN"'
STAGES = {
    "making the scratch worktree": ("filter", f"! {IN_MAIN}"),
    "after making it": ("post-checkout", "true"),
    "merging": ("pre-merge-commit", "true"),
    "checking": ("check", "true"),
    "before the files move": (
        "reference-transaction",
        f'{IN_MAIN} && test "$1" = prepared && grep -q ORIG_HEAD',
    ),
    "between two files": ("filter", IN_MAIN),
    "before the branch moves": (
        "reference-transaction",
        f'{IN_MAIN} && test "$1" = prepared && grep -q heads/main',
    ),
    "after the branch moves": ("post-merge", IN_MAIN),
}


def stop_at(team, machine, stage):
    """Starts a landing in a process group of its own, and returns once it hangs at the stage."""
    where, condition = STAGES[stage]
    script = machine.home / "stop" if where in ("filter", "check") else team.main / ".git/hooks" / where
    stop = f'test "$STOP" && {condition} && touch "$STOP" && while test -e "$STOP"; do sleep 0.02; done; true'
    script.write_text(f"#!/bin/sh\n{stop}\n{'cat' if where == 'filter' else ''}\n")
    script.chmod(0o755)
    if where == "filter":
        team.git(team.main, "config", "filter.stop.smudge", script)
        (team.main / ".git/info/attributes").write_text("z.txt filter=stop\n")
    env = {"STOP": str(machine.home / "stopped"), "MAIN": str(team.main)}
    check = ("--check", str(script)) if where == "check" else ()
    landing = machine.start("wt", "land", "api", *check, env=env, start_new_session=True)
    eventually((machine.home / "stopped").exists, 60)
    return landing


@pytest.fixture
def busy(team, machine):
    """A task to land, another branch, and uncommitted work in the main checkout and in a worktree."""
    for name in ("old.txt", "z.txt"):
        (team.main / name).write_text("old\n")
    team.commit(team.main)
    team.task_id = team.task("Work")
    api, web = team.branch("api", 5, "--task", team.task_id), team.branch("web", 20)
    (api / "old.txt").unlink()
    (api / "new").mkdir()
    for name in ("new/file", "z.txt"):
        (api / name).write_text("api\n")
    team.commit(api)
    team.tips = [team.git(folder, "rev-parse", "HEAD") for folder in (api, web)]
    change(team.main, 1, "staged", "b.txt")
    team.git(team.main, "add", "b.txt")
    change(team.main, 2, "not staged", "b.txt")
    (team.main / "untracked").write_text("mine")
    team.uncommitted = uncommitted(team)
    return team


def uncommitted(team):
    return [
        team.git(team.main, *words) for words in (("status", "--porcelain"), ("diff",), ("diff", "--cached"))
    ]


def lands_whole(team, machine):
    for name in ("web", "api"):
        machine.run("wt", "land", name, check=True)
        assert uncommitted(team) == team.uncommitted
    for tip in team.tips:
        team.git(team.main, "merge-base", "--is-ancestor", tip, "main")
    assert machine.json(None, "task", "show", team.task_id)["status"] == "accepted"
    assert (
        team.git(team.main, "worktree", "list").count("\n"),
        machine.json(None, "wt", "doctor")["faults"],
    ) == (2, [])
    team.git(team.main, "fsck")


@pytest.mark.parametrize("stage", STAGES)
def test_a_kill_of_dia_and_git_loses_nothing_and_the_next_landing_works(busy, machine, stage):
    landing = stop_at(busy, machine, stage)
    os.killpg(landing.pid, signal.SIGKILL)
    landing.communicate()
    eventually(lambda: machine.json(None, "wt", "doctor")["faults"])
    lands_whole(busy, machine)


@pytest.mark.parametrize("stage", ["checking", "between two files", "after the branch moves"])
def test_a_kill_of_dia_alone_leaves_its_git_to_finish(busy, machine, stage):
    landing = stop_at(busy, machine, stage)
    landing.kill()
    landing.wait()
    following = machine.start("wt", "land", "web")
    first_line = following.stderr.readline()
    assert (b"Waiting for another landing" in first_line) == (stage != "checking")
    (machine.home / "stopped").unlink()
    assert following.communicate() and following.returncode == 0
    lands_whole(busy, machine)


def test_an_edit_made_after_a_kill_is_kept(busy, machine):
    landing = stop_at(busy, machine, "between two files")
    os.killpg(landing.pid, signal.SIGKILL)
    landing.communicate()
    change(busy.main, 9, "after the kill")
    with pytest.raises(subprocess.CalledProcessError):
        machine.run("wt", "land", "api", check=True)
    assert "after the kill" in (busy.main / "a.txt").read_text()
