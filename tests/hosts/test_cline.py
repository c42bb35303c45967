import pytest

from tests.hosts.harness.steps import shell


@pytest.mark.parametrize("bare_host", ["cline"], indirect=True)
def test_mail_waits_for_a_prompt_once_the_plugin_is_unloaded(world, host):
    session = host.open(env={"CLINE_PLUGIN_IDLE_TIMEOUT_MS": "4000"})
    world.wait_presence(session, "ended")
    mail = world.send(session)
    assert mail["delivery"]["mode"] == "ended"
    session.turn()
    session.wait_heard(mail["body"])


@pytest.mark.parametrize("bare_host", ["cline"], indirect=True)
def test_a_script_in_its_shell_counts_as_an_agents(world, host):
    (world.project / "look.sh").write_text("dia peek $1\n")
    session = host.open()
    assert session.requests[0].step.args[0] not in session.run(shell(f"sh look.sh {session.id}")).result()
