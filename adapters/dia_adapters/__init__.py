"""One thin adapter for each host. A new host is a folder in `hosts`, and an entry here and in `registry`."""

from typing import NamedTuple


class Host(NamedTuple):
    """What every command needs to know of a host. It loads nothing else."""

    title: str
    # The variable by which the host names the session in an agent's shell.
    variable: str
    # Other variables that it sets there.
    marks: tuple[str, ...]
    # How many seconds a command may wait before the host leaves it in the background, where nobody reads it.
    longest_wait: float | None = None
    # Only a command that plainly runs dia gets the variable, so a script has just the marks.
    names_scripts: bool = True


HOSTS = {
    "opencode": Host("opencode", "OPENCODE_SESSION_ID", ("OPENCODE",)),
    "dsh": Host("dsh", "DSH_SESSION_ID", ("DSH_SHELL",)),
    "codex": Host("Codex", "CODEX_THREAD_ID", ("CODEX_SESSION_ID",), longest_wait=8),
    "claude": Host("Claude Code", "CLAUDE_CODE_SESSION_ID", ("CLAUDECODE",)),
    "kilo": Host("Kilo", "KILO_SESSION_ID", ("KILO",)),
    "pi": Host("Pi", "PI_SESSION_ID", ("PI_CODING_AGENT",)),
    "copilot": Host("Copilot CLI", "COPILOT_AGENT_SESSION_ID", ("COPILOT_CLI",)),
    "qwen": Host("Qwen Code", "QWEN_CODE_SESSION_ID", ("QWEN_CODE",)),
    "gemini": Host("Gemini CLI", "GEMINI_SESSION_ID", ("GEMINI_CLI",), names_scripts=False),
    "cline": Host("Cline", "CLINE_SESSION_ID", ("CLINE_CONNECTOR_CLI_LAUNCH",)),
    "kimi": Host("Kimi Code", "KIMI_CODE_SESSION_ID", ()),
}
