"""Real agents with dia as their ACP client. Each has its own adapter installed too."""

import json

import pytest

from dia_adapters.launching import LAUNCHING
from tests.hosts.drivers import DRIVERS, HOSTS, MORE_HOSTS
from tests.hosts.harness.steps import Step, guarded, say
from tests.hosts.harness.waiting import PATIENCE, marker, until
from tests.hosts.harness.wire import Call
from tests.hosts.starts import Desk

IN_CI = ("opencode1", "dsh", "gemini")
AGENTS = [
    pytest.param(name, marks=() if name in IN_CI else pytest.mark.long_list)
    for name in (*HOSTS, *MORE_HOSTS)
    if LAUNCHING[DRIVERS[name].family].acp and name != "cline"
]


def by_mcp(host, request, *args):
    """The tool under the name that this agent gives an MCP server's."""
    if listed := [tool for tool in request.tools if tool.endswith("dia")]:
        host.call_mcp = lambda: Call(*listed, {"args": args})
    elif "tools.dia.dia(" in request.text:
        code = f"return await tools.dia.dia({json.dumps({'args': args})})"
        host.call_mcp = lambda: Call("execute", {"code": code})
    else:
        assert "mcp__dia__dia" in request.text
        host.call_mcp = lambda: Call("mcp__dia__dia", {"args": args})
    return Step("mcp")


@pytest.mark.parametrize("name", AGENTS)
def test_a_headless_agent_is_on_the_team(world, name, check):
    desk = Desk(world)
    host = desk.install(name)
    world.dia("whoami", "--session", "peer")
    cue, first, sent = marker("prompt"), say().held(), marker("body")
    world.model.script_on_cue(cue, [first])
    started = desk.start(host.family, f"Do {cue}", "--headless", "--handle", "quiet")
    until(lambda: first.request, "the first request", 2 * PATIENCE)
    conversation = first.request.session

    def wait_idle():
        until(lambda: desk.listing(started)["presence"] == "idle", "it to be idle")

    def question():
        return next(iter(world.dia_json("status", check=False)["human_inbox"]), {}).get("id")

    with check("it sends by the tool"):
        first.release_as(by_mcp(host, first.request, "out", "--to", "peer", "--body", sent))
        if name == "copilot":
            world.as_person("say", until(question, "the question about the tool"), "yes")
        (mail,) = until(lambda: world.dia_json("in", "--session", "peer"), "its mail")
        assert (mail["from"]["session_id"], mail["body"]) == (started["session_id"], sent)
        wait_idle()
    with check("it is woken, as one session with one primer"):
        request = desk.wait_heard(conversation, desk.mail(started))
        wait_idle()
        assert request.text.count("one of several agent sessions") == 1
        assert {each["session_id"] for each in world.dia_json("who", "--all")} == {
            "peer",
            started["session_id"],
        }
        assert request.step.args[0] in world.dia("peek", "@quiet").stdout
    if host.can("approval"):
        with check("a permission request waits for the person"):
            step = guarded()
            world.model.script(conversation, [step])
            desk.mail(started)

            asked = until(question, "the question")
            assert desk.listing(started)["needs"] == "approval"
            world.dia("reply", asked, "--body", "yes", "--session", "human")
            again = until(question, "the question to be asked again")
            assert again != asked and not step.next_request
            world.as_person("say", again, "yes")
            step.finished()
            assert list(world.project.glob("guarded-*"))
            wait_idle()
    with check("it leaves no process, and comes back with its conversation"):
        desk.dia("stop", "@quiet")
        until(lambda: not desk.pids(), "its processes to end")
        body = desk.mail(started)
        desk.dia("resume", "@quiet")
        assert cue in desk.wait_heard(conversation, body).text


@pytest.mark.long_list
def test_cline_wants_a_login_of_its_own(world):
    desk = Desk(world)
    desk.install("cline")
    refusal = desk.dia("start", "cline", "--headless", check=False).stderr
    assert refusal.startswith("E_AUTH_REQUIRED") and "Sign in with Cline" in refusal
    until(lambda: not desk.pids(), "its processes to end")
