"""Set-up of the hosts in `MORE_FOLDERS`."""

import json
from importlib import resources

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


@pytest.mark.parametrize(
    ("host", "settings", "named"),
    [
        ("copilot", {}, "experimental"),
        ("copilot", {"experimental": True, "disableAllHooks": True}, "disableAllHooks"),
        ("qwen", {"disableAllHooks": True}, "disableAllHooks"),
        ("qwen", {"agents": {"crossSessionMessaging": False}}, "crossSessionMessaging"),
        ("gemini", {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled"),
    ],
)
def test_the_doctor_names_a_setting_that_holds_mail_back(machine, host, settings, named):
    path = machine.with_hosts(host).home / MORE_FOLDERS[host] / "settings.json"
    path.write_text(json.dumps(settings))
    machine.run("collab", "enable", "--yes")
    assert json.loads(path.read_text()).items() >= settings.items()
    (check,) = (each for each in machine.json("doctor", code=None)["checks"] if each["name"] == host)
    assert [named in str(finding) for finding in check["findings"]] == [True]


def test_the_plan_says_what_copilot_needs_for_wakes_and_leaves_it_off(machine):
    assert "experimental" in machine.with_hosts("copilot").run("collab", "enable", "--dry-run").stdout
    machine.run("collab", "enable", "--yes")
    assert not (machine.home / ".copilot/settings.json").exists()


@pytest.mark.parametrize("host", MORE_FOLDERS)
def test_an_adapter_is_a_page_of_code(host):
    files = [each for each in resources.files(f"dia_adapters.hosts.{host}").iterdir() if each.is_file()]
    assert 0 < sum(each.read_text().count("\n") for each in files) <= 150
