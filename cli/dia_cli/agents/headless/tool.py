"""The dia tool of a headless agent, which starts this as an MCP server. Arguments: its session and folder."""

import os
import sys

from dia import outside
from dia.agents import launches
from dia.commands.engine.request import Program
from dia.core.store.store import Store, root_from
from dia.serve.events import Event
from dia.serve.lone_session import LoneSession
from dia.serve.mcp import Server
from dia_cli import kept_code, process


def serve(store: Store, session_id: str, cwd: str) -> None:
    session = LoneSession(Program(), store, Event("attach", session_id, cwd), {}, process.log, is_hosted=True)
    process.prepare_to_serve()
    server = Server(session, process.output(), process.log)
    server.on_listing = lambda: launches.records(store).touch(launches.LISTED, session_id)
    with session.present():
        server.serve(sys.stdin.buffer)


if __name__ == "__main__":
    kept_code.pin()
    serve(Store(root_from(os.environ), find_outside=outside.find), *sys.argv[1:3])
