"""What is particular to Codex: the forms of its sandbox, its hooks' tool, and where it cuts or lets go."""

import shlex

import pytest

from tests.hosts.drivers.base import write_file
from tests.hosts.harness.steps import Step, dia, shell
from tests.hosts.harness.waiting import marker, until

LETTER = ("out", "--to", "@human", "--subject", "Hello", "--body", "From the sandbox", "--json")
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
    world.enable("--shell")
    send = shell(shlex.join(["dia", *LETTER]))
    codex.open(send, shell("touch ~/outside; touch inside"))
    assert send.json()["state"] == "pending"
    assert not (world.home / "outside").exists()
    assert (world.project / "inside").exists() == ("read-only" not in settings)


@pytest.fixture
def codex(world):
    host = world.host("codex")
    world.enable()
    return host


def test_the_tool_sends_where_a_project_says_read_only(world, codex, check):
    write_file(world.project / ".codex/config.toml", 'sandbox_mode = "read-only"\n')
    send = dia(*LETTER)
    session = codex.open(send, shell("touch inside"))
    assert send.json()["from"]["session_id"] == session.id
    assert not (world.project / "inside").exists()

    with check("also in a one-shot run"):
        send = dia(*LETTER)
        codex.run_headless(send, shell("touch inside"))
        assert send.json()["from"]["session_id"] == send.request.session
        assert not (world.project / "inside").exists()


def test_a_hook_takes_a_large_payload(codex):
    session = codex.open(shell("true " + "x" * 100_000))
    assert "hook" not in session.screen().lower()


def test_the_model_cannot_call_the_hooks_tool(codex):
    attempt = Step("script", "text(await tools.mcp__dia__hook({event: 'Interrupt'}))")
    codex.open(attempt)
    assert "is not a function" in attempt.result()


def test_codex_cuts_no_notice(world, codex):
    session = codex.open()
    endings = [marker("ending") for _ in range(3)]
    for ending in endings:
        world.send(session, "--no-wake", body="汉" * 1150 + ending)
    session.turn(shell("true"), shell("true"))
    assert [session.requests[-1].text.count("汉" * 1150 + ending) for ending in endings] == [1, 1, 1]


@pytest.mark.parametrize("way", ["tool", "shell"])
def test_an_answer_that_outlasts_a_wait_wakes_the_session(world, codex, way):
    world.enable("--shell")
    world.dia("whoami", "--session", "peer")
    words = ("out", "--to", "peer", "--subject", "Port?", "--body", "Which?", "--wait")
    ask = dia(*words) if way == "tool" else shell(shlex.join(["dia", *words]))
    session = codex.open(ask)
    (question,) = world.dia_json("in", "--session", "peer")
    assert "E_TIMEOUT" in ask.result()
    assert question["id"] in ask.result()
    answer = world.dia_json("reply", question["id"], "--body", marker("answer"), "--session", "peer")
    session.wait_woken_by(answer)


def test_a_native_binary_on_the_path_runs_one_shot(world, codex):
    codex.open().quit()
    codex.executable.unlink()
    codex.executable.symlink_to(world.home / ".codex/packages/app-server-daemon/current/bin/codex")
    last_words, read_mail = Step("say", "Done.").held(), dia("in")
    command = codex.headless_command(last_words, read_mail).replace(str(codex.executable), "codex")
    terminal = world.tmux.open("codex", ["sh", "-c", command], world.project, world.env)
    session = codex.session_class(codex, world.project, {})
    session.id = last_words.reached().session
    mail = world.send(session)
    last_words.release()
    assert mail["body"] in read_mail.result()
    assert terminal.wait_exit() == 0
    until(lambda: world.presence(session) == "ended", "it to end")
