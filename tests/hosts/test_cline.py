import time

import pytest

from tests.hosts.harness.steps import dia, shell
from tests.hosts.harness.waiting import marker, until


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


@pytest.mark.slow
@pytest.mark.parametrize("bare_host", ["cline"], indirect=True)
def test_a_wait_outlasts_the_minute_that_cline_gives_a_tool(world, host):
    session, answer = host.start(), marker("answer")
    asking = dia("out", "--to", "@human", "--kind", "question", "--body", "Go?", "--wait", "5m")
    session.prompt(asking)
    (question,) = until(lambda: world.dia_json("in", "--session", "human"), "the question")
    time.sleep(62)
    world.dia("reply", question["id"], "--session", "human", "--body", answer)
    assert answer in asking.result()
