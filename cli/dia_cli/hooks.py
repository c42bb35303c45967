"""`dia watcher HOST`: the one process of a session whose host has hooks."""

import os
import sys
from collections.abc import Sequence

from dia import outside
from dia.commands.engine.request import Program
from dia.core.sessions.identity import HEADLESS_VARIABLE
from dia.core.store.store import Store, root_from
from dia.serve.mcp import Server
from dia_adapters.hook_registry import DIALECTS, HOOK_ADAPTERS
from dia_adapters.hooks.relayed import RelayedSessions
from dia_adapters.hooks.serving import HookedSessions
from dia_cli import process


def serve(name: str, arguments: Sequence[str]) -> int:
    """`arguments` is the host's pid, from the loop that starts this again when it is killed."""
    if not (name in (*HOOK_ADAPTERS, *DIALECTS) and len(arguments) == 1 and arguments[0].isdecimal()):
        # Quietly, since a host takes some exit codes of a hook for an order.
        return 0
    store = Store(root_from(os.environ), find_outside=outside.find)
    if headless := os.environ.get(HEADLESS_VARIABLE):
        from dia_cli.agents.headless import tool

        # An agent may prefer its adapter's server to the one of the same name that dia has passed.
        tool.serve(store, headless, process.cwd())
        return 0
    pid, setting = int(arguments[0]), (Program(), store, process.inherited(), process.cwd(), process.log)
    hooked = (
        RelayedSessions(DIALECTS[name](pid, os.environ), *setting)
        if name in DIALECTS
        else HookedSessions(HOOK_ADAPTERS[name](pid, os.environ), *setting)
    )
    server = Server(hooked, process.output(), process.log)
    process.prepare_to_serve()
    with hooked.serving(server, is_silenced=os.environ.get("DIA_MSG") == "0"):
        server.serve(sys.stdin.buffer)
    return 0
