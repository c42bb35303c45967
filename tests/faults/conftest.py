import os
import random
import shutil
from unittest import mock

import pytest

from tests.faults import scene
from tests.support import Machine


@pytest.fixture(autouse=True)
def no_fsync(monkeypatch):
    """No test here cuts the power, and waiting for the disk would be most of their time."""
    monkeypatch.setattr(os, "fsync", lambda fd: None)


@pytest.fixture(scope="session")
def _built(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("scene"))
    # The same ids every time, so that a seed always picks the same files.
    with mock.patch.object(os, "urandom", random.Random(0).randbytes):
        return machine, scene.build(machine)


@pytest.fixture
def busy(_built, machine):
    """A machine in the middle of work. `reset()` puts its store back as it was."""
    original, machine.names = _built
    machine.project, machine.rights = original.project, (*machine.rights, "voice")

    def reset():
        shutil.rmtree(machine.root, ignore_errors=True)
        shutil.copytree(original.root, machine.root)
        machine.seconds_ahead = 0

    machine.reset = reset
    reset()
    return machine
