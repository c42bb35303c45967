"""Starting, approving, stopping and resuming on the board."""

import pytest

from tests.doors.test_board import board  # noqa: F401

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_a_request_is_approved_and_its_agent_stopped(board, machine, scripted):  # noqa: F811
    scripted.add()
    machine.tool("asker", "start", "scripted", "Please help", "--handle", "s").result()
    machine.end("asker")
    async with board((160, 50)) as person:
        await person.sees("Start scripted?")
        await person.presses("2", "p")
        await person.sees("Press p again")
        assert "> Please help" in person.screen and not scripted.pids()
        await person.presses("p")
        await person.sees("Started @s")
        await person.until(lambda: scripted.prompts())
        assert "handoff from asker" in scripted.prompts()[0][1]
        await person.presses("3", "end")
        await person.until(lambda: "stop" in person.pilot.app.offered(person.pilot.app.subject))
        await person.presses("z")
        await person.sees("Run this?")
        await person.presses("y")
        await person.until(lambda: not scripted.pids())


async def test_an_agent_is_started_on_the_task_under_the_cursor(board, machine, scripted):  # noqa: F811
    scripted.add()
    machine.repository(machine.project)
    task = machine.json(None, "task", "add", "Sort the list")["id"]
    async with board() as person:
        await person.sees("Sort the list")
        await person.presses("5", "i")
        await person.sees("Start an agent")
        await person.presses(*"scripted", "ctrl+s")
        await person.sees("Started @scripted-")
    shown = machine.json(None, "task", "show", task)
    assert (shown["status"], shown["worktree"]) == ("doing", f"{machine.project}-worktree--{task}")
