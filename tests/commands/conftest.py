import pytest


@pytest.fixture
def peers(machine):
    machine.register("api", "web", "docs")
    return machine
