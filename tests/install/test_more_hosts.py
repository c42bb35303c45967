"""Set-up of the hosts in `MORE_FOLDERS`."""

import pytest

from tests.install.scratch import MORE_FOLDERS


@pytest.mark.parametrize("host", MORE_FOLDERS)
def test_set_up_is_found_complete_and_undone_exactly(machine, host):
    before = machine.with_hosts(host).snapshot()
    machine.run("collab", "enable", "--yes")
    installed = machine.snapshot().keys() - before.keys()
    assert any(path.startswith(MORE_FOLDERS[host]) for path in installed)
    assert machine.json("collab", "enable")["steps"] == []
    machine.run("collab", "disable")
    assert machine.snapshot() == before
