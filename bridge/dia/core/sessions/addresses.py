"""Addresses and handles."""

import re
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import Name, is_safe_name, one_line, shorten
from dia.core.sessions import presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout, locks
from dia.core.store.store import Store

GROUPS = ("@repo", "@all")
SHORTEST_SUFFIX = 6
LATE_SESSIONS = "opencode and Codex sessions exist only from their first prompt."


class _Handle(TypedDict):
    session_id: Name


def short_id(session_id: str) -> str:
    """Hosts' ids are long and end in random characters. Ids that people choose may end alike."""
    return session_id[-8:] if len(session_id) > 24 else session_id


def short(session: Session) -> str:
    if session["session_id"] == sessions.HUMAN:
        return "@human"
    return f"@{session['handle']}" if session["handle"] else short_id(session["session_id"])


def label(session: Session) -> str:
    name, address = shorten(one_line(session["display_name"]), 40), short(session)
    return address if name == address.removeprefix("@") else f"{name} ({address})"


def is_group(address: str) -> bool:
    return address.lower() in GROUPS


def _holder(store: Store, handle: str) -> Session | None:
    if not is_safe_name(handle):
        return None
    entry = store.load_derived(layout.HANDLES, handle.lower(), _Handle)
    session = sessions.get(store, entry["session_id"]) if entry else None
    if session and (session["handle"] or "").lower() == handle.lower():
        return session
    # The index is stale, or nobody holds the handle.
    holders = (s for s in sessions.current(store) if (s["handle"] or "").lower() == handle.lower())
    return next(holders, None)


def check_handle(typed: str) -> str:
    handle = typed.removeprefix("@")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,31}", handle):
        hint = "Use up to 32 letters, digits, dots, dashes and underscores."
        raise DiaError("E_HANDLE", f"{shorten(typed, 60)!r} cannot be a handle", hint)
    if handle.lower() in sessions.RESERVED:
        raise DiaError("E_HANDLE", f"@{handle} is reserved", "Choose another handle.")
    return handle


def take_handle(store: Store, session_id: str, handle: str, *, given_by: str | None = None) -> None:
    holder = _holder(store, handle)
    others = {holder["session_id"]} - {session_id, given_by} if holder else set()
    yielding = {session_id, given_by} | presence.confirm_gone(store, others)
    with locks.named(store, "handles"):
        holder = _holder(store, handle)
        if holder and holder["session_id"] not in yielding:
            raise DiaError(
                "E_HANDLE_TAKEN",
                f"@{handle} belongs to {holder['session_id']}, which is live",
                "Choose another handle.",
            )
        changes = {holder["session_id"]: None} if holder else {}
        steps = list((changes | {session_id: handle}).items())
        # A kill between the two leaves no holder. An adoption leaves both, so that it can be finished.
        for changed, value in reversed(steps) if given_by else steps:
            with sessions.editing(store, changed) as session:
                session["handle"] = value
        store.save(layout.HANDLES, handle.lower(), {"session_id": session_id})


def _unknown(store: Store, address: str) -> DiaError:
    import difflib

    known = {}
    for session, _ in presence.live_sessions(store):
        for spelling in (short(session), session["session_id"], session["display_name"]):
            known[spelling.lower()] = label(session)
    near = dict.fromkeys(known[match] for match in difflib.get_close_matches(address.lower()[:200], known))
    suggestion = f"Did you mean {', '.join(near)}? " if near else ""
    return DiaError(
        "E_UNKNOWN_RECIPIENT",
        f"no session has the address {shorten(address, 140)}",
        f"{suggestion}`dia who` lists sessions; {LATE_SESSIONS}",
    )


def one(store: Store, address: str, *, unregistered: bool = False) -> Session:
    """The session that an address names, before any forwarding."""
    if address.lower() in ("@human", "human"):
        return sessions.blank(store, sessions.HUMAN)
    session_id = address.removeprefix("session:")
    if session_id.lstrip("@").lower() in sessions.RESERVED and session_id != sessions.HUMAN:
        raise DiaError("E_UNKNOWN_RECIPIENT", f"{address} is not one session", "`dia who` lists sessions.")
    if address.startswith("@"):
        if holder := _holder(store, address[1:]):
            return holder
        raise _unknown(store, address)
    if session := sessions.get(store, session_id):
        return session
    if len(session_id) >= SHORTEST_SUFFIX:
        matches = [known for known in sessions.all_ids(store) if known.endswith(session_id)]
        if len(matches) > 1:
            listed = ", ".join(matches[:10])
            raise DiaError("E_AMBIGUOUS", f"{address} matches {listed}", "Give more of the id.")
        if matches and (session := sessions.get(store, matches[0])):
            return session
    if unregistered:
        return sessions.blank(store, sessions.check_id(session_id, "the address"))
    raise _unknown(store, address)


def members(store: Store, group: str, sender: Session) -> list[Session]:
    found = [
        session
        for session, _ in presence.live_sessions(store)
        if session["session_id"] != sender["session_id"]
        and (group.lower() == "@all" or session["project"] == sender["project"])
    ]
    if not found:
        raise DiaError("E_UNKNOWN_RECIPIENT", f"{group} has no other live session", LATE_SESSIONS)
    return found
