import pytest

from tests.hosts.harness.steps import shell


@pytest.mark.parametrize("bare_host", ["gemini"], indirect=True)
def test_started_from_another_shell_it_keeps_its_rules_and_leaves_that_mail_alone(world, host):
    world.dia("whoami", "--session", "outer-session")
    mail = world.dia_json("out", "--session", "human", "--to", "outer-session", "--body", "Not for Gemini")
    (world.project / "look.sh").write_text("dia in\n")
    # Only a rule allows this, which a changed command would miss.
    session = host.open(shell("echo a word on dia and its mail"), env={"CODEX_THREAD_ID": "outer-session"})
    assert "E_NO_SESSION" in session.run_allowed(shell("sh look.sh")).result()
    assert world.state_of(mail) == "pending"
