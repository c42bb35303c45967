"""Worktrees, as `status`, `peek` and the board show them."""

from pathlib import Path

import pytest

from tests.doors.test_board import board  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def trees(machine, monkeypatch):
    """Two sessions, each with a task and a worktree."""
    monkeypatch.setenv("HOME", str(machine.home))
    machine.repository(machine.project)
    for setting in ("name", "email"):
        machine.git("config", f"user.{setting}", "test")
    (machine.project / "a.py").write_text("one\n")
    machine.git("add", ".")
    machine.git("commit", "-m", "Add")
    made = {}
    for name in ("api", "web"):
        task = machine.json("human", "task", "add", f"Task of {name}", "--judge", "It runs")["id"]
        made[name] = Path(machine.json("human", "wt", "create", name, "--task", task)["path"])
        machine.json(name, "task", "take", task, cwd=made[name])
    return made


def finish(machine, trees, name):
    (trees[name] / "a.py").write_text(f"{name}\n")
    machine.git("commit", "-am", "Change", cwd=trees[name])
    (task,) = machine.json(name, "task", "list", "--mine", cwd=trees[name])
    machine.json(name, "task", "done", task["id"], "--evidence", "It ran", cwd=trees[name])


def test_a_conflict_is_a_problem_until_it_goes(machine, trees):
    for name, folder in trees.items():
        (folder / "a.py").write_text(f"{name}\n")
    machine.json(None, "wt", "check", "--all")
    (problem,) = machine.json(None, "status")["problems"]
    assert (problem["kind"], sorted(problem["sessions"])) == ("conflict", ["api", "web"])
    assert "conflict in a.py" in problem["summary"]
    (trees["web"] / "a.py").write_text("one\n")
    assert machine.json(None, "status")["problems"] == []


def test_work_that_is_done_and_not_landed_is_listed_and_no_dead_end(machine, trees):
    finish(machine, trees, "api")
    (task,) = machine.json(None, "status")["unlanded"]
    machine.json("web", "task", "add", "Next", "--depends", task["id"], cwd=trees["web"])
    assert machine.json(None, "status")["problems"] == []
    assert "1 task to land" in machine.text(None, "status").splitlines()[0]


def test_a_task_with_a_worktree_is_followed_until_it_lands(machine, trees):
    finish(machine, trees, "api")
    (task,) = machine.json(None, "status")["unlanded"]
    machine.json("human", "task", "accept", task["id"])
    assert machine.json("lead", "follow", task["id"])["following"]
    assert machine.notices("lead") == []
    machine.json("human", "wt", "land", "api")
    assert [notice["subject"] for notice in machine.notices("lead")] == [
        f"{task['id']} is landed: Task of api"
    ]


def test_peek_names_changed_files_only_within_the_repository(machine, trees, tmp_path):
    (trees["api"] / "new.py").write_text("new\n")
    assert machine.json(None, "peek", "api")["changed_files"] == ["new.py"]
    assert machine.tool("web", "peek", "api", cwd=trees["web"]).value["changed_files"] == ["new.py"]
    elsewhere = machine.repository(tmp_path / "other")
    assert machine.tool("far", "peek", "api", cwd=elsewhere).value["changed_files"] is None


async def test_landing_from_the_board(board, machine, trees):  # noqa: F811
    for name in trees:
        finish(machine, trees, name)
    async with board() as person:
        await person.presses("w")
        await person.sees("1 conflict")
        await person.presses("down")
        await person.sees("conflict in a.py")
        await person.presses("enter")
        await person.sees("+api")
        await person.presses("escape", "escape", "5")
        await person.sees("l land")
        await person.presses("l", "enter")
        await person.sees("Landed api")
        assert (machine.project / "a.py").read_text() == "api\n"
        await person.presses("escape")
        await person.sees("1 to land")
        await person.presses("l", "enter")
        await person.sees("E_GATE")
    assert (machine.project / "a.py").read_text() == "api\n"
