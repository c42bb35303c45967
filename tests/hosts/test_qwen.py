import json

import pytest

from tests.hosts.drivers.base import write_file
from tests.hosts.harness.waiting import PATIENCE, until
from tests.hosts.test_setup import findings_for


@pytest.mark.slow
@pytest.mark.parametrize("bare_host", ["qwen"], indirect=True)
def test_a_wake_that_its_settings_refuse_loses_no_mail(world, host):
    settings = world.home / ".qwen/settings.json"
    write_file(settings, json.loads(settings.read_text()) | {"agents": {"crossSessionInbound": "refuse"}})
    assert "crossSessionInbound" in findings_for(world, "qwen")[0]["problem"]
    session = host.open()
    world.wait_presence(session, "idle")
    mail = world.send(session)

    def is_given_up():
        probe = world.send(session, "--no-wake")
        world.dia("close", probe["id"], "--session", "human")
        return probe["delivery"]["mode"] == "next-prompt"

    until(is_given_up, "dia to give the wake up", timeout=30 + PATIENCE)
    assert (len(session.requests), world.state_of(mail)) == (1, "pending")
    assert session.turn().text.count(mail["body"]) == 1
