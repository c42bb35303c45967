"""The protocol's commands for what happens in a host. Each is one moment of the delivery policy."""

import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import Name
from dia.core.sessions import identity, sessions
from dia.core.store.store import Store
from dia.live import moments
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia.live.watcher import Watcher
from dia.serve import lines, protocol

Folder = Annotated[str, lambda path: os.path.isabs(path) and "\0" not in path]

_PLAIN: dict[str, Callable[[Store, str], Notice | None]] = {
    "prompt": moments.prompt,
    "busy": moments.busy,
    "step": moments.step,
    "turn_ending": moments.turn_ending,
    "idle": moments.idle,
    "interrupted": moments.interrupted,
    "compacted": moments.compacted,
}
_OTHERS = ("attach", "detach", "delivered", "title", "subagent", "file", "cancel")


class _About(TypedDict):
    session: Annotated[str, bool]


class _Attach(TypedDict):
    host: Name
    cwd: Folder
    title: str | None
    pid: int | None
    tool: bool | None
    wake: bool | None
    brief: bool | None
    busy: bool | None


class _Delivered(TypedDict):
    ids: list[str]


class _Title(TypedDict):
    title: str


class _Subagent(TypedDict):
    parent: str


class _File(TypedDict):
    cwd: Folder
    paths: list[str]
    edited: bool


class Host:
    def __init__(
        self, watcher: Watcher, inherited: Mapping[str, str], cancel_waits: Callable[[str], None]
    ) -> None:
        self._watcher, self._inherited, self._cancel_waits = watcher, inherited, cancel_waits
        # The host's own id of each attached session, which may be no safe file name.
        self.own_ids: dict[str, str] = {}

    def _attach(self, store: Store, session_id: str, given: _Attach) -> None:
        arrival = Arrival(
            session_id, given["host"], given["cwd"], self._inherited, given["pid"], bool(given["tool"])
        )
        moments.start(store, arrival, brief=given["brief"] is not False, busy=bool(given["busy"]))
        moments.retitle(store, session_id, given["title"] or "")
        self._watcher.attach(arrival, wakes=given["wake"] is not False)

    def report(self, store: Store, command: str, request: dict[str, Any]) -> Notice:
        if command not in _PLAIN and command not in _OTHERS:
            raise lines.bad_request(f"there is no command {command[:60]!r}")
        own_id = protocol.params(request, _About)["session"]
        session_id = sessions.safe_id(own_id)
        if command == "subagent":
            identity.record_subagent(
                store, session_id, sessions.safe_id(protocol.params(request, _Subagent)["parent"])
            )
            return Notice()
        who = identity.named(store, session_id)
        if command == "file":
            from dia.live import file_warnings

            file = protocol.params(request, _File)
            by = session_id if who.is_subagent else ""
            return Notice(
                file_warnings.touched(
                    store, who.session_id, file["cwd"], file["paths"], edited=file["edited"], by=by
                )
            )
        if command == "cancel":
            self._cancel_waits(who.session_id)
        if who.is_subagent or command == "cancel":
            return Notice()
        if command == "attach":
            given = protocol.params(request, _Attach)
            self.own_ids[session_id] = own_id
            self._attach(store, session_id, given)
        elif command == "title":
            moments.retitle(store, session_id, protocol.params(request, _Title)["title"])
        elif command == "detach":
            self._cancel_waits(session_id)
            self._watcher.detach(session_id)
            self.own_ids.pop(session_id, None)
        elif session_id not in self.own_ids:
            raise DiaError("E_NOT_ATTACHED", f"{session_id} is not attached", "Send `attach` first.")
        elif command == "delivered":
            moments.delivered(store, session_id, protocol.params(request, _Delivered)["ids"])
        else:
            if command == "interrupted":
                self._cancel_waits(session_id)
            return _PLAIN[command](store, session_id) or Notice()
        return Notice()
