"""What dia takes from its environment. Only the entry points ask: the command line and the Python API."""

import os

from dia.core.sessions.identity import HEADLESS_VARIABLE
from dia.core.store.store import Outside
from dia_adapters import HOSTS


def find() -> Outside:
    # Hosts' services keep a stale environment, so the launcher names the folders.
    named = [os.environ.get(f"DIA_{name.upper()}", "") for name in Outside._fields]
    if all(named):
        return Outside(*named)
    import platformdirs

    return Outside(*(getattr(platformdirs, f"user_{name}_dir")("dia") for name in Outside._fields))


def is_agents_shell() -> bool:
    marks = {name for host in HOSTS.values() for name in (host.variable, *host.marks)}
    if os.environ.get("TERM_PROGRAM") == "vscode" or os.environ.get("TERMINAL_EMULATOR"):
        # Claude Code's IDE extensions also set this in the person's own terminals.
        marks.discard("CLAUDECODE")
    return any(map(os.environ.get, (*marks, HEADLESS_VARIABLE)))
