"""Markers that tell a tool hook, in sh, that there is something to say.

A host's folder exists only while it holds one, for hosts whose hooks do not know their session.
"""

from dia.core.sessions import presence
from dia.core.store import layout
from dia.core.store.store import Store


def folder(host: str) -> layout.Folder:
    return (*layout.CUES, host)


def put(store: Store, host: str, session_id: str) -> None:
    store.touch(folder(host), session_id)


def clear(store: Store, host: str, session_id: str) -> None:
    """Also those of sessions that no longer run, which no hook of their own would clear."""
    for name in store.names(folder(host)):
        if name == session_id or presence.of(store, name) != "busy":
            store.remove(folder(host), name)
    store.remove_if_empty(folder(host))
