"""`dia mcp`."""

import os
import sys

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.sessions import whoami
from dia.core.sessions.identity import Identity
from dia.serve.events import Adapter, Event
from dia.serve.lone_session import LoneSession
from dia.serve.mcp import Server
from dia_cli import process

HOST = "mcp"


def mcp(call: Call, *, name: str | None, handle: str | None) -> Output[None]:
    if call.who is None and not call.request.candidates:
        call.who = Identity(f"{HOST}-{os.urandom(4).hex()}", HOST)
    me = whoami.whoami(call, name=name, handle=handle).value
    attach = Event("attach", me["session_id"], call.cwd, Adapter(HOST, os.getppid(), tool=True, wake=False))
    session = LoneSession(call.program, call.store, attach, process.inherited(), process.log)
    process.prepare_to_serve()
    with session.present():
        Server(session, process.output(), process.log).serve(sys.stdin.buffer)
    return Output(None, str)
