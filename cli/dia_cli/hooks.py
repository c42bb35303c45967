"""`dia watcher HOST`: the one process of a session whose host has hooks."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dia import outside
from dia.commands.engine.request import Program
from dia.core.sessions.identity import HEADLESS_VARIABLE
from dia.core.store.store import Store, root_from
from dia.serve.mcp import Server
from dia_cli import process

if TYPE_CHECKING:
    from dia_adapters.hooks.relayed import RelayedSessions
    from dia_adapters.hooks.serving import HookedSessions


def _sessions_of(name: str, pid: int, store: Store) -> HookedSessions | RelayedSessions | None:
    """Each kind is imported only for its own hosts, since a session pays for it in memory."""
    setting = (Program(), store, process.inherited(), process.cwd(), process.log)
    if name == "codex":
        from dia_adapters.hooks.serving import HookedSessions
        from dia_adapters.hosts.codex.hooks import Codex

        return HookedSessions(Codex(pid, os.environ), *setting)
    from dia_adapters.dialects import DIALECTS
    from dia_adapters.hooks.relayed import RelayedSessions

    return RelayedSessions(DIALECTS[name](pid, os.environ), *setting) if name in DIALECTS else None


def serve(name: str, arguments: Sequence[str]) -> int:
    """`arguments` is the host's pid, from the loop that starts this again when it is killed."""
    # Wrong arguments end it quietly, since a host takes some exit codes of a hook for an order.
    if len(arguments) != 1 or not arguments[0].isdecimal():
        return 0
    store = Store(root_from(os.environ), find_outside=outside.find)
    if headless := os.environ.get(HEADLESS_VARIABLE):
        from dia_cli.agents.headless import tool

        # An agent may prefer its adapter's server to the one of the same name that dia has passed.
        tool.serve(store, headless, process.cwd())
        return 0
    if not (hooked := _sessions_of(name, int(arguments[0]), store)):
        return 0
    server = Server(hooked, process.output(), process.log)
    process.prepare_to_serve()
    with hooked.serving(server, is_silenced=os.environ.get("DIA_MSG") == "0"):
        server.serve(sys.stdin.buffer)
    return 0
