"""`dia mcp`."""

import os

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.sessions import who
from dia.core.sessions.identity import Identity
from dia.live.moments import Arrival
from dia_cli import extras, process

HOST = "mcp"


def mcp(call: Call, *, name: str | None, handle: str | None) -> Output[None]:
    extras.require("mcp", "mcp")
    from dia_adapters.mcp import Door

    if call.who is None and not (call.shell and call.shell.candidates):
        call.who = Identity(f"{HOST}-{os.urandom(4).hex()}", HOST)
    me = who.whoami(call, name=name, handle=handle).value
    arrival = Arrival(me["session_id"], HOST, call.cwd, process.inherited(), os.getppid(), has_tool=True)
    Door(call.program, call.store.root, arrival, process.log).serve()
    return Output(None, str)
