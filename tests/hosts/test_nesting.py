"""A host started from another's shell inherits its variables, and is still itself."""

import re

import pytest

from tests.hosts.harness.steps import dia, shell

# Each of the further hosts is once the outer and once the inner. Forks set their originals' variables.
MORE_PAIRS = [
    ("opencode1", "kilo"),
    ("kilo", "copilot"),
    ("copilot", "pi"),
    ("pi", "cline"),
    ("cline", "kimi"),
    ("kimi", "gemini"),
    ("gemini", "qwen"),
    ("qwen", "qwen"),
]


def shell_environment(session):
    """What a program started from this session's shell inherits.

    The inner host gets it in a terminal of its own, since inside a sandbox it could not reach the model.
    """
    printed = session.run_allowed(shell("dia --version; env")).result()
    variables = dict(re.findall(r"^([A-Z][A-Z0-9_]*)=(.*)$", printed, re.MULTILINE))
    assert session.id in variables.values()
    of_the_sandbox = ("TERM", "TMPDIR", "PWD", "NO_COLOR", "CODEX_SANDBOX_NETWORK_DISABLED")
    return {name: value for name, value in variables.items() if name not in of_the_sandbox}


def assert_is_itself(session, others_mail):
    in_shell, in_tool = shell("dia whoami --json"), dia("whoami", "--json")
    session.run_allowed(in_shell)
    session.run_allowed(shell("dia in"))
    session.turn(in_tool, dia("in"))
    assert in_shell.json()["session_id"] == in_tool.json()["session_id"] == session.id
    assert not session.has_heard(others_mail["body"])
    assert session.world.state_of(others_mail) == "pending"


@pytest.mark.parametrize(
    ("outer_name", "inner_name"),
    [
        ("claude", "opencode1"),
        ("codex", "opencode2"),
        ("opencode2", "dsh"),
        ("dsh", "codex"),
        ("opencode1", "claude"),
        ("claude", "claude"),
        *(pytest.param(*pair, marks=pytest.mark.long_list) for pair in MORE_PAIRS),
    ],
)
def test_an_inner_host_is_itself(world, outer_name, inner_name):
    hosts = {name: world.host(name) for name in {outer_name, inner_name}}
    world.enable()
    outer = hosts[outer_name].open()
    inherited = shell_environment(outer)
    mail = world.send(outer, "--no-wake")
    inner = hosts[inner_name].open(env=inherited)
    assert inner.id != outer.id
    assert_is_itself(inner, mail)
    listed = {each["session_id"]: each["host"] for each in world.dia_json("who")}
    assert listed == {outer.id: outer.host.family, inner.id: inner.host.family}
    world.wait_presence(inner, "idle")
    inner.receive(world.send(inner))


def test_a_second_codex_tui_ignores_the_first_ones_environment(world):
    codex = world.host("codex")
    world.enable()
    world.dia("whoami", "--session", "outer-session")
    letter = ["--to", "outer-session", "--subject", "Private", "--body", "for the outer session only"]
    mail = world.dia_json("out", "--session", "human", *letter)
    # The daemon keeps this variable, and hands it to the hooks and shells of every later TUI.
    first = codex.open(env={"DIA_SESSION_ID": "outer-session"})
    second = codex.open()
    assert first.id != second.id
    assert_is_itself(second, mail)
