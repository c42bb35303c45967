import pytest

from tests.worktrees.team import Team


@pytest.fixture
def team(machine, monkeypatch):
    # The git that dia starts in this process must not read the real user's config.
    monkeypatch.setenv("HOME", str(machine.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Team(machine)
