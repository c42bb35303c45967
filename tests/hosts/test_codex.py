"""What is particular to Codex: the forms of its sandbox, and hooks that do not read their input."""

import pytest

from tests.hosts.harness.steps import dia, shell

PROFILE = """\
default_permissions = "mine"
permissions.mine.extends = ":workspace"
"""


@pytest.mark.parametrize(
    "settings",
    [
        'sandbox_mode = "read-only"\n',
        'default_permissions = ":read-only"\n',
        'default_permissions = ":workspace"\n',
        PROFILE,
    ],
    ids=["read-only mode", "read-only profile", "workspace profile", "own profile"],
)
def test_each_form_of_sandbox_gets_the_store_and_no_more(world, settings):
    codex = world.host("codex")
    config = world.home / ".codex/config.toml"
    config.write_text(settings + config.read_text())
    world.enable()
    send = dia("out", "--to", "@human", "--subject", "Hello", "--body", "From the sandbox", "--json")
    codex.open(send, shell("touch ~/outside; touch inside"))
    assert send.json()["state"] == "pending"
    assert not (world.home / "outside").exists()
    assert (world.project / "inside").exists() == ("read-only" not in settings)


def test_a_quiet_hook_may_leave_a_large_payload_unread(world):
    codex = world.host("codex")
    world.enable()
    session = codex.open(shell("true " + "x" * 100_000))
    assert "hook" not in session.screen().lower()


def test_a_wake_brings_its_mail_with_no_new_python(world):
    codex = world.host("codex")
    world.enable()
    session = codex.open()
    (world.home / ".local/share/dia/bin/dia").write_text("#!/bin/sh\n")
    session.wait_heard(world.send(session)["body"])
