"""What happens in a host, in words that are the same for every host. docs/protocol.md explains each."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from dia.core.sessions.activity import Need

Moment = Literal[
    "attach",
    "detach",
    "title",
    "subagent",
    "prompt",
    "busy",
    "step",
    "file",
    "delivered",
    "lost",
    "needs",
    "turn_ending",
    "idle",
    "interrupted",
    "cancel",
    "compacted",
]


class Adapter(NamedTuple):
    """What an adapter says of itself and of its host when it attaches a session."""

    host: str
    pid: int | None = None
    # How the model names dia's tool, or True for "the dia tool".
    tool: str | bool = False
    wake: bool = True
    # A wake or a longer turn speaks with the user's authority, so it gets a fixed sentence.
    fixed: bool = False
    receipts: bool = False
    deaf_when_paused: bool = False
    # The host takes text between tool calls.
    steps: bool = True
    # The session's tmux socket and pane.
    tmux: str | None = None
    pane: str | None = None


class Event(NamedTuple):
    moment: Moment
    # The host's own id, which may be no safe file name.
    session: str
    cwd: str = ""
    # For `attach`.
    adapter: Adapter | None = None
    brief: bool = True
    # None leaves the session as a killed process left it.
    busy: bool | None = False
    replaces: str | None = None
    title: str = ""
    # For `subagent`.
    parent: str = ""
    shares_shell: bool = False
    # The prompt, or at the end of a turn the answer.
    text: str | None = None
    # For `step` and `file`.
    paths: Sequence[str] = ()
    edited: bool = False
    # For `delivered` and `lost`.
    ids: Sequence[str] = ()
    # For `needs`.
    what: Need | None = None
    detail: str | None = None
