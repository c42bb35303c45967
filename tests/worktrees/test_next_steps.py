"""At each point between a task and its landing, dia says what comes next."""

import shlex

from tests.worktrees.team import PROOF, change


def test_a_newcomer_in_an_ended_owners_worktree_goes_on_with_its_task(team, machine):
    task = team.task("First")
    folder = team.worktree("api", "--task", task)
    machine.json("api", "task", "take", cwd=folder)
    machine.host("api")
    assert machine.refusal("other", "task", "take", cwd=folder).code == "E_NOT_FOUND"
    machine.end("api")
    taken = machine.json("other", "task", "take", cwd=folder)
    assert (taken["id"], taken["owner"]) == (task, "other")


def test_take_names_the_code_that_the_worktree_lacks(team, machine):
    first = team.task("First")
    second = team.task("Second", "--depends", first)
    web = team.worktree("web", "--task", second)
    machine.json("api", "task", "done", first, *PROOF, cwd=team.branch("api", 5, "--task", first))
    machine.json(None, "wt", "land", first)
    lacking = f"web lacks the code of {first}. First run there: git merge main"
    assert lacking in machine.text("web", "task", "take", cwd=web)
    team.git(web, "merge", "main")
    assert "lacks" not in machine.text("web", "task", "take", second, cwd=web)


def test_take_gives_a_command_that_finishes_a_task_with_no_judge(team, machine):
    team.task("First")
    command = machine.text("api", "task", "take").rpartition("When it is done: dia ")[2]
    assert machine.json("api", *shlex.split(command))["status"] == "done"


def test_the_owner_is_told_where_the_new_worktree_is(team, machine):
    task = team.task("First", "--owner", "lead")
    folder = machine.json(None, "wt", "create", "api", "--task", task)["path"]
    assert f"Its worktree is {folder}." in team.told("lead")[-1]


def test_a_reviewer_hears_of_uncommitted_work_and_then_how_to_land(team, machine):
    task = team.task("First")
    change(folder := team.worktree("api", "--task", task), 5, "api")
    machine.json("api", "task", "done", task, *PROOF, cwd=folder)
    assert "Files not committed yet: 1" in team.told("lead")[-1]
    assert f"still to land:\n  {task}" in machine.text("lead", "task", "list")
    assert "cannot land yet: it has 1 uncommitted change" in machine.text("lead", "task", "accept", task)
    team.commit(folder)
    machine.json("api", "task", "done", task, *PROOF, cwd=folder)
    assert f"dia wt land {task}" in machine.text("lead", "task", "accept", task)


def test_a_landing_names_the_work_that_now_conflicts_and_how_to_send_it_back(team, machine):
    first, second = team.task("First"), team.task("Second")
    for owner, task in (("api", first), ("web", second)):
        machine.json(owner, "task", "done", task, *PROOF, cwd=team.branch(owner, 5, "--task", task))
    line = machine.text(None, "wt", "land", first).splitlines()[-1]
    assert line.startswith(f"{second} cannot land yet: it conflicts")
    assert line in machine.text("lead", "task", "accept", second)
    assert machine.json("lead", *shlex.split(line.rpartition(": dia ")[2]))["status"] == "rejected"
    assert "Merge the default branch." in team.told("web")[-1]


def test_accepted_work_that_fails_to_land_is_mended_and_handed_in_again(team, machine):
    task = team.task("First")
    folder = team.branch("api", 5, "--task", task)
    machine.json("api", "task", "done", task, *PROOF, cwd=folder)
    machine.json("lead", "task", "accept", task)
    assert machine.refusal(None, "wt", "land", task, "--check", "grep -q mended a.txt").code == "E_GATE"
    change(folder, 5, "mended")
    team.commit(folder)
    command = team.told("api")[-1].rpartition("then: dia ")[2]
    assert machine.json("api", *shlex.split(command), cwd=folder)["told"] == [
        {"session_id": "lead", "woken": True}
    ]
    machine.json(None, "wt", "land", task, "--check", "grep -q mended a.txt")
    assert machine.refusal("api", *shlex.split(command), cwd=folder).code == "E_TASK"


def test_a_rejections_reason_needs_no_flag(team, machine):
    task = team.task("First")
    machine.json("api", "task", "done", task, *PROOF)
    machine.text("lead", "task", "reject", task, "It has no test.")
    assert machine.json(None, "task", "show", task)["rejection"] == "It has no test."
