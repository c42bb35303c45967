"""What set-up does to the real hosts."""

import pytest

from tests.hosts.drivers import DRIVERS
from tests.hosts.harness.steps import say


def findings_for(world, name):
    checks = world.dia_json("doctor", check=False)["checks"]
    return next(check["findings"] for check in checks if check["name"] == name)


@pytest.mark.parametrize("bare_host", DRIVERS, indirect=True)
def test_a_host_starts_after_enable_and_after_disable(world, bare_host):
    for change in ("enable", "disable"):
        world.dia("collab", change, "--yes")
        answer = say()
        assert answer.args[0] in bare_host.run_headless(answer)
        assert ("dia-msg" in answer.request.skills_text) == (change == "enable")
    assert not (world.home / ".local/share/dia").exists()


@pytest.mark.parametrize("bare_host", ["dsh", "dsh01"], indirect=True)
def test_dsh_starts_when_only_a_comment_is_left_of_its_patch(world, bare_host):
    world.enable()
    patch = world.home / ".dsh/cordis.patch.yml"
    patch.write_text(f"# mine\n{patch.read_text()}")
    world.dia("collab", "disable")
    assert "# mine" in patch.read_text()
    answer = say()
    assert answer.args[0] in bare_host.run_headless(answer)


def test_the_doctor_knows_each_hosts_version(world, host):
    checks = world.dia_json("doctor", check=False)["checks"]
    detail = next(check["detail"] for check in checks if check["name"] == host.family)
    version, tested = detail.removeprefix("installed; version ").split(" ", 1)
    assert version in tested


def test_the_doctor_names_hooks_that_codex_has_not_approved(world):
    codex = world.host("codex")
    world.enable()
    (finding,) = findings_for(world, "codex")
    assert "not approved" in finding["problem"]
    assert "Hooks need review" in finding["cure"]
    codex.start()
    assert findings_for(world, "codex") == []
    assert world.dia_json("collab", "enable")["steps"] == []
