"""One thin adapter for each host. A new host is one folder here, and one entry below."""

from typing import NamedTuple


class Host(NamedTuple):
    title: str
    # The variable by which the host names the session in an agent's shell.
    variable: str
    sandbox_cure: str
    # Other variables that it sets in an agent's shell.
    marks: tuple[str, ...] = ()


_USE_TOOL = "The sandbox keeps the shell from writing dia's store. Use the dia tool instead."
_GRANT = "The sandbox lacks dia's store. Ask the person to run `dia collab enable` and start a new session."

HOSTS = {
    "opencode": Host("opencode", "OPENCODE_SESSION_ID", _USE_TOOL, ("OPENCODE",)),
    "dsh": Host("dsh", "DSH_SESSION_ID", _USE_TOOL, ("DSH_SHELL",)),
    "codex": Host("Codex", "CODEX_THREAD_ID", _GRANT, ("CODEX_SESSION_ID",)),
    "claude": Host("Claude Code", "CLAUDE_CODE_SESSION_ID", _GRANT, ("CLAUDECODE",)),
}
