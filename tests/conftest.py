import os

import pytest

from tests.bridges import Bridge
from tests.support import Machine

# No test may notify the desktop of whoever runs it.
for variable in ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"):
    os.environ.pop(variable, None)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture
def start_bridge(machine):
    started = []

    def start(**options):
        started.append(Bridge(machine, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()


@pytest.fixture
def bridge(start_bridge):
    return start_bridge()


@pytest.fixture(autouse=True)
def no_personal_git_config(monkeypatch):
    """Commands that run inside the test's process start git with its environment."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
