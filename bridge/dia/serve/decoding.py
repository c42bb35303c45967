"""The line protocol's moments as events. What a plugin sends is checked here."""

import os
from typing import Annotated, Any, TypedDict, get_args

from dia.core.base.text import Name
from dia.core.sessions.activity import Need
from dia.serve import lines, protocol
from dia.serve.events import Adapter, Event, Moment

Folder = Annotated[str, lambda path: os.path.isabs(path) and "\0" not in path]


class _About(TypedDict):
    session: Annotated[str, bool]


class _Attach(_About):
    host: Name
    cwd: Folder
    title: str | None
    pid: int | None
    tool: Any
    wake: bool | None
    fixed: bool | None
    receipts: bool | None
    deaf_when_paused: bool | None
    brief: bool | None
    busy: bool | None
    replaces: str | None
    tmux: str | None
    pane: str | None


class _Ids(_About):
    ids: list[str]


class _Title(_About):
    title: str


class _Subagent(_About):
    parent: str
    shares_shell: bool | None


class _File(_About):
    cwd: Folder
    paths: list[str]
    edited: bool


class _Step(_About):
    cwd: Folder | None
    paths: list[str] | None
    edited: bool | None


class _Text(_About):
    text: str | None


class _Needs(_About):
    what: Need | None
    detail: str | None


_SHAPES: dict[str, Any] = {
    **dict.fromkeys(get_args(Moment), _About),
    **dict.fromkeys(("prompt", "turn_ending", "idle"), _Text),
    **dict.fromkeys(("delivered", "lost"), _Ids),
    "attach": _Attach,
    "title": _Title,
    "subagent": _Subagent,
    "file": _File,
    "step": _Step,
    "needs": _Needs,
}


def event(request: dict[str, Any]) -> Event:
    moment = request["command"]
    if (shape := _SHAPES.get(moment)) is None:
        raise lines.bad_request(f"there is no command {moment[:60]!r}")
    params: dict[str, Any] = protocol.params(request, shape)
    given = {name: params[name] for name in shape.__annotations__ if params[name] is not None}
    if given.get("paths") and "cwd" not in given:
        raise lines.bad_request("params: paths need a cwd")
    if not isinstance(given.get("tool", False), str | bool):
        raise lines.bad_request("params: tool is true, false or a name")
    if moment == "attach":
        given["adapter"] = Adapter(**{name: given.pop(name) for name in Adapter._fields if name in given})
    return Event(moment, **given)
