"""`dia mcp`, driven by the SDK's own client."""

import json
import queue

import anyio
import pytest
from mcp import Client, StdioServerParameters

from dia.serve import mcp
from dia.serve.events import Event
from dia.serve.lone_session import LoneSession
from tests.support import DIA, PROGRAM, eventually

pytestmark = pytest.mark.anyio


def connected(machine, *flags, **options):
    server = StdioServerParameters(command=DIA, args=["mcp", *flags], env=machine.env, cwd=machine.project)
    return Client(server, **options)


async def dia(client, *args):
    return [block.text for block in (await client.call_tool("dia", {"args": args})).content]


async def until(condition):
    return await anyio.to_thread.run_sync(eventually, condition)


def presence_of(machine, handle):
    return next(s["presence"] for s in machine.json(None, "who", "--all") if s["handle"] == handle)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_question_gets_its_answer(machine, mode):
    machine.register("peer")

    async def answer(client):
        (question,) = await until(lambda: machine.json("peer", "in"))
        assert "peer" in (await dia(client, "who"))[0], "the wait holds up no other request"
        assert machine.run("reply", question["id"], "--body", "8080", "--session", "peer").returncode == 0

    async with connected(machine, "--handle", "editor", mode=mode) as client:
        (tool,) = (await client.list_tools()).tools
        assert (tool.name, tool.annotations.destructive_hint, tool.annotations.open_world_hint) == (
            "dia",
            False,
            False,
        )
        assert "you are @editor" in client.instructions
        assert presence_of(machine, "editor") == "idle"
        async with anyio.create_task_group() as group:
            group.start_soon(answer, client)
            question = ("--to", "peer", "--kind", "question", "--subject", "Port?", "--body", "Which port?")
            (text,) = await dia(client, "out", *question, "--wait", "30s")
        assert "> 8080" in text
        assert json.loads((await dia(client, "in", "--json"))[0])[0]["state"] == "delivered"
    assert presence_of(machine, "editor") == "ended"


async def test_waiting_mail_refusals_and_a_cancelled_wait(machine):
    async with connected(machine, "--session", "me") as client:
        sent = machine.send("peer", "me", "News")
        assert sent["delivery"]["mode"] == "next-prompt"
        listing, mention = await dia(client, "who", "--json")
        assert len(json.loads(listing)) == 2
        assert "1 new message" in mention
        assert machine.json(None, "show", sent["id"])["state"] == "pending"
        (text,) = await dia(client, "in")
        assert "> News" in text
        assert len(await dia(client, "status")) == 1

        body_file = ["out", "--to", "peer", "--subject", "s", "--body-file", "notes.txt"]
        for args in (["gc"], ["in", "--session", "peer"], body_file, ["doctor"], "who", None):
            result = await client.call_tool("dia", {"args": args})
            assert result.is_error
            assert result.content[0].text.startswith("E_USAGE")

        waits = machine.root / "collab/waits"
        async with anyio.create_task_group() as group:
            group.start_soon(dia, client, "wait")
            await until(lambda: list(waits.glob("*")))
            group.cancel_scope.cancel()
        await until(lambda: not list(waits.glob("*")))
        late = machine.send("peer", "me", "Late")
        assert "1 new message" in (await dia(client, "who"))[1]
        assert machine.json(None, "show", late["id"])["state"] == "pending"


def test_a_wait_ends_before_a_client_gives_up(machine, monkeypatch):
    assert mcp.LONGEST_WAIT < 60
    monkeypatch.setattr(mcp, "LONGEST_WAIT", 0.05)
    machine.register("me")
    attach, replies = Event("attach", "me", str(machine.project)), queue.Queue()
    session = LoneSession(PROGRAM, machine.store, attach, {}, print)
    session.call(
        "dia", {"args": ["wait", "--timeout", "1h"]}, {}, lambda blocks, is_error: replies.put(blocks)
    )
    assert replies.get(timeout=30)[0].startswith("E_TIMEOUT")


def test_mail_whose_result_cannot_be_sent_stays_new(machine):
    machine.register("me")
    sent = machine.send("peer", "me", "News")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}

    with machine.start("mcp", "--session", "me", bufsize=0) as server:

        def say(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

        say(id=1, method="initialize", params=hello)
        assert "result" in json.loads(server.stdout.readline())
        server.stdout.close()
        say(method="notifications/initialized")
        say(id=2, method="tools/call", params={"name": "dia", "arguments": {"args": ["in"]}})
        eventually(lambda: any("stopped reading" in log.read_text() for log in machine.home.rglob("*.log")))
        server.stdin.close()
        assert b"Traceback" not in server.stderr.read()
    assert machine.json(None, "show", sent["id"])["state"] == "pending"
