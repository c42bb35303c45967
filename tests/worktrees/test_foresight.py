"""Who hears of a conflict, and when."""

import subprocess
import threading

from dia.worktrees import findings, rounds
from dia.worktrees.foresight import Foresight
from tests.worktrees.team import change


def collide(team):
    api, web = team.worktree("api"), team.worktree("web")
    change(api, 5, "api")
    team.step("api", api)
    (web / "a.txt").write_text("new\nnew\n" + (web / "a.txt").read_text())
    change(web, 7, "web")
    team.step("web", web)
    return api, web


def test_both_sessions_are_told_who_the_file_and_the_lines_once_and_unwoken(team, machine):
    api, web = collide(team)
    change(api, 6, "api")
    for session, folder in (("api", api), ("web", web)):
        team.step(session, folder)
    assert team.told("api") == [
        "⚠ Conflict with web on branch web: a.txt\n"
        "api and web conflict in a.txt: line 5 in api; line 7 in web\n"
        'Agree on who changes it: dia out --to web --body "…"\n'
        "If both have to, go on: whoever lands second merges."
    ]
    (told,) = machine.notices("web")
    assert ("line 7 in web; line 5 in api" in told["body"], told["wake"]) == (True, False)


def test_edits_to_other_lines_of_one_file_send_nothing(team):
    api, web = team.worktree("api"), team.worktree("web")
    for session, folder, number in (("api", api, 5), ("web", web, 20)):
        change(folder, number, session)
        team.touch(session, folder, "a.txt", edited=True)
        team.step(session, folder)
    assert (team.told("api"), team.told("web")) == ([], [])


def test_a_conflict_stands_until_it_is_gone_even_if_nobody_steps(team, machine):
    api, _ = collide(team)
    (conflict,) = findings.standing(machine.store)
    assert (conflict["path"], conflict["sessions"]) == ("a.txt", ["api", "web"])
    team.git(api, "checkout", "a.txt")
    assert len(findings.standing(machine.store, max_age=600)) == 1
    assert findings.standing(machine.store) == []


def test_an_edit_that_was_undone_unseen_is_not_announced(team):
    api, web = team.worktree("api"), team.worktree("web")
    change(api, 5, "api")
    team.step("api", api)
    team.git(api, "checkout", "a.txt")
    change(web, 5, "web")
    team.step("web", web)
    assert team.told("web") == []


def test_a_worktree_whose_session_takes_no_step_is_looked_at_too(team):
    api, web = team.worktree("api"), team.worktree("web")
    team.step("web", web)
    change(api, 5, "by hand")
    change(web, 5, "web")
    team.step("web", web)
    assert len(team.told("api")) == len(team.told("web")) == 1


def test_a_commit_on_the_default_branch_is_told_only_to_whom_it_conflicts_with(team):
    api = team.branch("api", 5)
    change(team.main, 5, "main")
    team.commit(team.main)
    change(web := team.worktree("web"), 1, "web", "b.txt")
    team.step("web", web)
    team.step("api", api)
    (told,) = team.told("api")
    assert ("with branch main: a.txt" in told, "Merge main into" in told, team.told("web")) == (
        True,
        True,
        [],
    )


def test_a_session_that_edits_a_worktree_from_another_folder_is_its_worker(team, machine):
    api, by_git = team.worktree("api"), team.main.parent / "by-git"
    team.git(team.main, "worktree", "add", "-b", "by-git", by_git)
    made = team.main.parent / "project-worktree--made"
    machine.register("editor")
    machine.json("maker", "wt", "create", "made")
    for folder in (api, by_git, made):
        change(folder, 5, folder.name)
    team.touch("editor", team.main, by_git / "a.txt", edited=True)
    team.step("maker", team.main)
    assert [len(team.told(session)) for session in ("api", "editor", "maker")] == [2, 2, 2]
    assert len(machine.tool("editor", "wt", "check").value["conflicts"]) == 2
    assert machine.tool("api", "wt", "diff", "editor").value["branch"] == "by-git"


def test_a_lead_that_made_worktrees_for_others_is_not_told(team, machine):
    for name in ("api", "web"):
        folder = type(team.main)(machine.json("lead", "wt", "create", name)["path"])
        machine.json(name, "whoami", cwd=folder)
        change(folder, 5, name)
        team.step(name, folder)
    assert (len(team.told("api")), team.told("lead")) == (1, [])


def test_the_first_touch_of_a_file_says_who_changed_which_lines(team, machine):
    api, web = team.worktree("api"), team.worktree("web")
    for number in (5, 6, 20):
        change(api, number, "api")
    team.step("api", api)
    assert team.touch("api", api, "a.txt") == team.touch("web", web, "b.txt") == ""
    line = '⚠ api on branch "api" has changed lines 5-6, 20 of "a.txt" in its own worktree.'
    assert team.touch("web", web, "a.txt") == f"[dia]\n{line}\n[/dia]"
    assert team.touch("web", web, "a.txt", edited=True) == ""
    machine.seconds_ahead = 2 * 86400
    assert team.touch("late", team.main, "a.txt") == ""


def test_within_one_folder_two_edits_are_still_warned_of(team, machine):
    api = team.worktree("api")
    machine.json("helper", "whoami", cwd=api)
    team.touch("api", api, "a.txt", edited=True)
    assert "dia out --to api" in team.touch("helper", api, "a.txt", edited=True)
    assert "Also edited: a.txt" in team.told("api")[0]


def test_after_an_edit_the_warning_says_what_happened_and_how_to_tell_the_holder(team, machine):
    machine.json("api", "claim", "a.txt")
    warning = team.touch("web", team.main, "a.txt", edited=True)
    assert 'You edited "a.txt", which is claimed by api' in warning
    assert 'Tell it what you changed: dia out --to api --body "…"' in warning


def test_a_step_returns_while_the_look_goes_on_and_steps_are_merged(team, machine, monkeypatch):
    api, looks, has_begun, may_end = team.worktree("api"), [], threading.Event(), threading.Event()
    monkeypatch.setattr(rounds, "after_step", lambda *_: (looks.append(1), has_begun.set(), may_end.wait()))
    foresight = Foresight(machine.store)
    foresight.step("api", str(api))
    has_begun.wait()
    for _ in range(50):
        foresight.step("api", str(api))
    may_end.set()
    foresight.wait()
    assert len(looks) == 2
    assert "foresight" not in [thread.name for thread in threading.enumerate()]


def test_a_repository_without_worktrees_starts_no_git(team, monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    team.step("api", team.main)
    team.step("api", team.main.parent)
