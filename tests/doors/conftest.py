import pytest

from scripts.scripted_day import Day


@pytest.fixture
def stage(machine):
    """The scripted day's worktrees, with nobody in them yet."""
    with Day(machine.root, machine.project / "shop") as day:
        yield day


@pytest.fixture
def day(stage):
    return stage.play()


@pytest.fixture
def anyio_backend():
    return "asyncio"
