import pytest

from tests.install.scratch import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())
