"""Session records."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict, cast

from dia.core.base import times
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import Name, SessionId, is_safe_name
from dia.core.base.times import Instant
from dia.core.sessions import repo
from dia.core.store import layout, locks
from dia.core.store.store import Store

HUMAN = "human"
SYSTEM = "dia"
RESERVED = (HUMAN, SYSTEM, "all", "repo")
NO_HOST = "manual"


class Session(TypedDict):
    schema: int
    session_id: SessionId
    host: Name
    display_name: str
    handle: Name | None
    cwd: str | None
    project: str | None
    branch: str | None
    host_pid: int | None
    started_at: Instant
    last_seen: Instant
    last_read_at: Instant | None
    capabilities: list[str]
    address: str
    # Set by --name, after which the host's title no longer names the session.
    named: bool | None
    inherited: dict[str, str] | None
    forward_to: SessionId | None
    ended_at: Instant | None
    # In lower case: the handle that another session took from it after it had ended.
    lost_handle: Name | None


def machine_of(session_id: str) -> str:
    """Empty for a session of this machine."""
    return session_id.partition("@")[2]


def is_person(session_id: str) -> bool:
    """On this machine or on another."""
    return session_id.partition("@")[0] == HUMAN


def is_system(session_id: str) -> bool:
    """dia itself, on this machine or on another."""
    return session_id.partition("@")[0] == SYSTEM


def check_id(session_id: str, source: str) -> str:
    if not is_safe_name(session_id):
        hint = "Use up to 128 letters, digits, dots, dashes and underscores."
        raise DiaError("E_SESSION_ID", f"{source} is not a safe session id", hint)
    if session_id != HUMAN and session_id.lower() in RESERVED:
        raise DiaError("E_SESSION_ID", f"{source} is a reserved name", "Choose another id.")
    return session_id


def safe_id(host_id: str) -> str:
    """Some hosts let their clients pick any text as an id."""
    if is_safe_name(host_id) and host_id.lower() not in RESERVED:
        return host_id
    import hashlib

    return "x-" + hashlib.sha256(host_id.encode(errors="replace")).hexdigest()[:24]


def default_name(session_id: str, host: str) -> str:
    name = session_id.partition("@")[0]
    return name if name in RESERVED else f"{host}:{name[-6:]}"


def blank(store: Store, session_id: str, host: str = NO_HOST) -> Session:
    session = cast(Session, dict.fromkeys(Session.__annotations__))
    now = times.stamp(0) if session_id in RESERVED else store.stamp()
    session.update(
        {
            "schema": 1,
            "session_id": session_id,
            "host": session_id if session_id in RESERVED else host,
            "display_name": default_name(session_id, host),
            "started_at": now,
            "last_seen": now,
            "capabilities": ["msg:v2"],
            "address": f"session:{session_id}",
            "named": False,
            "inherited": {},
        }
    )
    return session


def _load(store: Store, session_id: str) -> Session | None:
    # The third look is for a record that moved back between the first two.
    for folder in (layout.SESSIONS, layout.ENDED, layout.SESSIONS):
        if session := store.load(folder, session_id, Session):
            session["session_id"] = session_id
            return session
    return None


def get(store: Store, session_id: str) -> Session | None:
    if session_id in RESERVED:
        return blank(store, session_id)
    if machine_of(session_id):
        from dia.core.sessions import peers

        found = peers.remote(store, session_id)
        return found["session"].copy() if found else None
    with store.noting_damage():
        return _load(store, session_id) if is_safe_name(session_id) else None
    return None


def get_or_blank(store: Store, session_id: str) -> Session:
    return get(store, session_id) or blank(store, session_id)


def current(store: Store) -> list[Session]:
    """The sessions that have not moved out. Some may have ended unnoticed."""
    records = store.load_all(layout.SESSIONS, Session)
    return [session for key, session in records.items() if session["session_id"] == key and "@" not in key]


def all_ids(store: Store) -> list[str]:
    return sorted({*store.keys(layout.SESSIONS), *store.keys(layout.ENDED)})


def forwarded(store: Store, session: Session) -> Session:
    """Whoever now gets this session's mail."""
    visited = {session["session_id"]}
    while (heir := session["forward_to"]) and heir not in visited:
        visited.add(heir)
        session = get_or_blank(store, heir)
    return session


def heir_of(store: Store, session_id: str) -> str:
    return forwarded(store, get_or_blank(store, session_id))["session_id"]


@contextmanager
def editing(store: Store, session_id: str, host: str = NO_HOST, *, durable: bool = True) -> Iterator[Session]:
    """Makes the record if need be, and afterwards puts it where `ended_at` says that it belongs."""
    if session_id in RESERVED:
        yield blank(store, session_id)
        return
    name = f"{session_id}.json"
    with locks.named(store, f"{session_id}.record"):
        try:
            before = _load(store, session_id)
        except DiaError as error:
            if error.code != "E_DAMAGED":
                raise
            for folder in (layout.SESSIONS, layout.ENDED):
                store.set_aside(folder, name)
            store.note(f"{error.message}; it is kept in {store.path(layout.DAMAGED)}")
            before = None
        session = before.copy() if before else blank(store, session_id, host)
        yield session
        if session == before:
            return
        here, there = (
            (layout.ENDED, layout.SESSIONS) if session["ended_at"] else (layout.SESSIONS, layout.ENDED)
        )
        moves = store.stat(there, name) is not None
        store.save(here, session_id, session, durable=durable or moves or before is None)
        if moves:
            store.remove(there, name)
            store.sync(there)


def in_folder(store: Store, session: Session, cwd: str) -> Session:
    """The record, with this working folder and its repository and branch."""
    found = repo.find(store, cwd)
    return session | {"cwd": encodable(cwd), "project": found.scope, "branch": found.branch}


def _is_adapted(store: Store, session_id: str) -> bool:
    return store.stat(layout.ACTIVITY, f"{session_id}.json") is not None


def is_recent(store: Store, when: str | None) -> bool:
    return when is not None and abs(store.now() - times.instant(when)) < times.MINUTE


def seen(store: Store, session_id: str, host: str, cwd: str, *, by_proxy: bool = False) -> Session:
    """Registers whoever runs a command. A known session is looked at again once a minute, or when it moves.

    Someone who only acts `by_proxy` for a session that has an adapter changes nothing in its record.
    """
    known = get(store, session_id)
    is_settled = known and not (known["ended_at"] or known["forward_to"])
    if known and is_settled and known["cwd"] == cwd and is_recent(store, known["last_seen"]):
        return known
    here = in_folder(store, known or blank(store, session_id, host), cwd)
    is_adapted = _is_adapted(store, session_id)
    if session_id == HUMAN or (known and by_proxy and is_adapted):
        return here
    # Only its adapter can start a hosted session again: a shell may outlive it.
    returns = bool(known) and not is_settled and not is_adapted
    if here == known and not returns and is_recent(store, here["last_seen"]):
        return here
    with store.if_writable(), editing(store, session_id, host, durable=returns) as session:
        session.update(in_folder(store, session, cwd))
        session["last_seen"] = store.stamp()
        if returns:
            session["ended_at"] = session["forward_to"] = None
        here.update(session)
    return here


def note_reading(store: Store, session: Session) -> None:
    if not is_recent(store, session["last_read_at"]):
        with editing(store, session["session_id"], durable=False) as record:
            record["last_read_at"] = store.stamp()
