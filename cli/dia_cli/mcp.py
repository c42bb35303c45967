"""`dia mcp`."""

import os
import sys

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.sessions import whoami
from dia.core.sessions.identity import Identity
from dia.live.moments import Arrival
from dia.serve.lone_session import LoneSession
from dia.serve.mcp import Server
from dia_cli import process

HOST = "mcp"


def mcp(call: Call, *, name: str | None, handle: str | None) -> Output[None]:
    if call.who is None and not call.request.candidates:
        call.who = Identity(f"{HOST}-{os.urandom(4).hex()}", HOST)
    me = whoami.whoami(call, name=name, handle=handle).value
    arrival = Arrival(me["session_id"], HOST, call.cwd, process.inherited(), os.getppid(), has_tool=True)
    session = LoneSession(call.program, call.store, arrival, process.log)
    with session.present():
        Server(session, process.output(), process.log).serve(sys.stdin.buffer)
    return Output(None, str)
