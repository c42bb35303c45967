"""How each host is started: with a first prompt, with an earlier session, and over ACP."""

from collections.abc import Sequence
from typing import NamedTuple

Words = tuple[str, ...]


class Launching(NamedTuple):
    """In each list of arguments, `{}` stands for the value. None means that the host has no such way."""

    # Its names on the PATH.
    programs: Words
    prompt: Words | None = None
    resume: Words | None = None
    persona: Words | None = None
    acp: Words | None = None
    # What opens its terminal UI.
    terminal: Words | None = ()
    # Whether its adapter learns of a resumed session, and of the prompt for it, only from variables.
    resumes_by_variables: bool = False
    # Whether a session that is reopened takes the prompt. If not, mail sets it to work.
    resumes_with_prompt: bool = True
    # Commands that end a turn which the host's service goes on with after its terminal has closed.
    cut_short: tuple[Words, ...] = ()


def filled(words: Words, value: str) -> Sequence[str]:
    return [word.replace("{}", value) for word in words]


# A value follows `--` or `=`, so that it may begin with a dash.
_LAST = ("--", "{}")
_OPENCODE = Launching(
    ("opencode", "opencode2"),
    ("--prompt={}",),
    ("--session={}",),
    ("--agent={}",),
    ("acp",),
    resumes_by_variables=True,
)
_GEMINI = Launching(("gemini",), ("--prompt-interactive={}",), ("--resume={}",), acp=("--acp",))

LAUNCHING = {
    "opencode": _OPENCODE._replace(cut_short=(("api", "post", "/api/session/{}/interrupt"),)),
    "dsh": Launching(("dsh",), acp=("--profile", "acp"), terminal=None),
    # Archiving a thread unloads it.
    "codex": Launching(
        ("codex",), _LAST, ("resume", "{}"), cut_short=(("archive", "{}"), ("unarchive", "{}"))
    ),
    "claude": Launching(("claude",), _LAST, ("--resume={}",), ("--agent={}",)),
    "kilo": _OPENCODE._replace(programs=("kilo", "kilocode"), persona=None),
    "pi": Launching(("pi",), _LAST, ("--session", "{}")),
    "copilot": Launching(("copilot",), ("--interactive={}",), ("--resume={}",), acp=("--acp",)),
    "qwen": _GEMINI._replace(programs=("qwen",)),
    "gemini": _GEMINI,
    "cline": Launching(
        ("cline",), _LAST, ("--id={}",), acp=("--acp",), terminal=("--tui",), resumes_with_prompt=False
    ),
    "kimi": Launching(("kimi",), resume=("--session={}",), acp=("acp",)),
}
