"""Keeps a peer's words visibly a peer's, wherever a model reads them."""

import re

from dia.core.base.text import one_line, printable, shorten

# Hosts frame their own words in tags, such as <system-reminder> or <environment_context>.
_HOST_WORDS = (
    "system|user|assistant|human|developer|instructions|summary|result|output|invoke|context|skill"
    "|notification|qwen"
)
_HOST_TAG = (
    rf"(?i)<(?=[\s/\u00ad\u200b-\u200d\u2060\ufeff]{{0,30}}(?:\||[a-z]{{1,30}}[-_][a-z]|(?:{_HOST_WORDS})\b))"
)


def defused(text: str) -> str:
    """Called once, where a command's output, a notice or a warning leaves dia."""
    # Most text has no tag, and compiling the pattern would slow every command.
    return re.sub(_HOST_TAG, r"<\\", text) if "<" in text else text


def unframed(text: str) -> str:
    """For a command's output, where a peer's path or title may start a line, and no frame of dia's does."""
    return re.sub(r"(?m)^\[(?=/?dia\])", r"[\\", text) if "dia]" in text else text


def inline(text: str, limit: int) -> str:
    """A peer's words inside one of dia's lines. They cannot end their own quotes."""
    return '"' + shorten(one_line(text), limit).replace('"', "'") + '"'


def quoted(text: str) -> str:
    """Only dia writes a line that does not start with `>`, so a peer cannot end the frame or forge one."""
    return "\n".join(f"> {line}" for line in printable(text).rstrip().split("\n"))
