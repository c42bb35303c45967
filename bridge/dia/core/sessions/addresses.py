"""Addresses and handles."""

import re
from collections.abc import Iterable
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import Name, is_safe_name, is_session_id, one_line, shorten
from dia.core.sessions import families, presence, sessions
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
    name, at, machine = session_id.partition("@")
    return f"{name[-8:]}{at}{machine}" if len(name) > 24 and name[-12:].isalnum() else session_id


def short(session: Session) -> str:
    """A session's one name in all output. It is an address."""
    if sessions.is_person(session_id := session["session_id"]):
        return f"@{session_id}"
    _, at, machine = session_id.partition("@")
    return f"@{session['handle']}{at}{machine}" if session["handle"] else short_id(session_id)


def of(store: Store, session_id: str) -> str:
    return short(sessions.get_or_blank(store, session_id))


def title(session: Session) -> str | None:
    """What a person or its host called it, unless that says no more than its address."""
    name, session_id = one_line(session["display_name"]), session["session_id"]
    is_default = name == sessions.default_name(session_id, name.partition(":")[0])
    is_address = name.removeprefix("@") == short(session).removeprefix("@").partition("@")[0]
    return None if is_default or is_address else name


def label(session: Session) -> str:
    name = title(session)
    return f"{shorten(name, 40)} ({short(session)})" if name else short(session)


def is_group(address: str) -> bool:
    return address.lower() in GROUPS


def holder_of(store: Store, handle: str) -> Session | None:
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
    holder = holder_of(store, handle)
    others = {holder["session_id"]} - {session_id, given_by} if holder else set()
    yielding = {session_id, given_by} | presence.confirm_gone(store, others)
    with locks.named(store, "handles"):
        holder = holder_of(store, handle)
        if holder and holder["session_id"] not in yielding:
            raise DiaError(
                "E_HANDLE_TAKEN",
                f"@{handle} belongs to {short_id(holder['session_id'])}, which is live",
                "Choose another handle.",
            )
        # A kill between the two leaves both with the handle, so that the change can be finished.
        with sessions.editing(store, session_id) as session:
            session["handle"] = handle
            if session["lost_handle"] == handle.lower():
                session["lost_handle"] = None
        if holder and holder["session_id"] != session_id:
            with sessions.editing(store, holder["session_id"]) as former:
                former["handle"], former["lost_handle"] = None, handle.lower()
        store.save(layout.HANDLES, handle.lower(), {"session_id": session_id})


def _unknown(store: Store, address: str) -> DiaError:
    import difflib

    known = {}
    candidates = [session for session, _ in presence.live_sessions(store)]
    if store.is_linked():
        from dia.core.sessions import peers

        candidates += peers.listed(store)
    for session in candidates:
        for spelling in (short(session), session["session_id"], session["display_name"]):
            known[spelling.lower()] = label(session)
    near = dict.fromkeys(known[match] for match in difflib.get_close_matches(address.lower()[:200], known))
    suggestion = f"Did you mean {', '.join(near)}? " if near else ""
    return DiaError(
        "E_UNKNOWN_RECIPIENT",
        f"no session has the address {shorten(address, 140)}",
        f"{suggestion}`dia who` lists sessions; {LATE_SESSIONS}",
    )


def single(address: str, matches: Iterable[Session]) -> Session | None:
    found = {session["session_id"]: session for session in matches}
    if len(found) > 1:
        listed = ", ".join(sorted(found)[:10])
        raise DiaError("E_AMBIGUOUS", f"{shorten(address, 140)} matches {listed}", "Give one of these ids.")
    return next(iter(found.values()), None)


def _by_end_of_id(store: Store, word: str) -> list[Session]:
    """Also after its host, as in `claude:881c6c`."""
    host, _, end = word.rpartition(":")
    if not end or (len(end) < SHORTEST_SUFFIX and not host):
        return []
    keys = (key for key in sessions.all_ids(store) if key.endswith(end) and key[-SHORTEST_SUFFIX:] in end)
    found = filter(None, (sessions.get(store, key) for key in keys))
    return [s for s in found if not host or host == s["host"] or word == s["display_name"]]


def _by_title(store: Store, word: str) -> list[Session]:
    """A list cuts a long title with `…`. Ended sessions count only if no live one has it."""
    wanted = word.casefold()

    def has_it(session: Session) -> bool:
        name = one_line(session["display_name"]).replace('"', "'").casefold()
        return name == wanted or (len(wanted) > 1 and wanted[-1] == "…" and name.startswith(wanted[:-1]))

    if live := [session for session, _ in presence.live_sessions(store) if has_it(session)]:
        return live
    return [s for key in sessions.all_ids(store) if (s := sessions.get(store, key)) and has_it(s)]


def _bare(address: str) -> str:
    """The address in a label, as in `"API work" (@api)`, or a title without its quotes."""
    labelled = re.fullmatch(r".+ \(([\w.@-]+)\)", address) if address.endswith(")") else None
    return labelled[1] if labelled else address.removeprefix("session:")


def _find(store: Store, word: str) -> Session | None:
    if word.startswith("@"):
        # A handle that nobody holds may be an id with an `@` put before it, but never the end of one.
        if session := holder_of(store, word[1:]) or sessions.get(store, word[1:]):
            return session
        return single(word, (s for s in _by_end_of_id(store, word[1:]) if short(s) == word[1:]))
    return sessions.get(store, word) or single(
        word, filter(None, [*_by_end_of_id(store, word), holder_of(store, word)])
    )


def one(store: Store, address: str, *, unregistered: bool = False) -> Session:
    """The session that an address names, before any forwarding. Whatever dia prints as a name is one."""
    word = _bare(address)
    if is_linked := store.is_linked():
        from dia.core.sessions import remote_addresses

        word = remote_addresses.without_own_machine(store, word)
        if session := remote_addresses.on_named_machine(store, word, unregistered=unregistered):
            return session
    if word.lower() in ("@human", "human"):
        return sessions.blank(store, sessions.HUMAN)
    if word.lstrip("@").lower() in sessions.RESERVED:
        raise DiaError("E_UNKNOWN_RECIPIENT", f"{word} is not one session", "`dia who` lists sessions.")
    if session := _find(store, word):
        return session
    if is_linked and (session := remote_addresses.with_handle(store, word)):
        return session
    if not word.startswith("@"):
        if unregistered:
            return sessions.blank(store, sessions.check_id(word, "the address"))
        if session := single(address, _by_title(store, address.strip('"').replace('"', "'"))):
            return session
    raise _unknown(store, address)


def could_be_one(store: Store, word: str) -> bool:
    """Whether a lone word is more likely an address than a text."""
    if word.startswith("@"):
        return all(is_session_id(part.removeprefix("@")) for part in word.strip(",").split(","))
    return word == sessions.HUMAN or (
        word not in sessions.RESERVED and bool(_named_exactly(store, _bare(word)))
    )


def _named_exactly(store: Store, word: str) -> Session | None:
    """Most words of a body are no id, and must not cost a search of all sessions."""
    if session := sessions.get(store, word):
        return session
    if is_safe_name(word) and store.stat(layout.HANDLES, f"{word.lower()}.json"):
        return holder_of(store, word)
    keys = store.keys(layout.SESSIONS) if len(word) == 8 or ":" in word else []
    return next(
        (sessions.get(store, k) for k in keys if word == short_id(k) or word.endswith(f":{k[-6:]}")), None
    )


def as_kept(address: str, session: Session) -> str:
    """What a message records of how it was addressed: the handle, or else the id."""
    handle = (session["handle"] or "").lower()
    typed = _bare(address).removeprefix("@").partition("@")[0]
    return f"@{handle}" if typed.lower() == handle else session["session_id"]


def acting_as(store: Store, typed: str, source: str) -> str:
    """The id that --session or DIA_SESSION_ID means. A name that dia prints never makes a second session."""
    if typed.startswith("@") or ":" in typed:
        try:
            return sessions.check_id(one(store, typed)["session_id"], source)
        except DiaError as error:
            if error.code != "E_UNKNOWN_RECIPIENT":
                raise
    if sessions.get(store, sessions.check_id(typed, source)):
        return typed
    # An id that a person chose may well be the end of another that they chose.
    shortened = (s for s in _by_end_of_id(store, typed) if short_id(s["session_id"]) != s["session_id"])
    if session := single(typed, shortened):
        return session["session_id"]
    if (holder := holder_of(store, typed)) and presence.is_live(store, holder):
        raise DiaError(
            "E_AMBIGUOUS_SESSION",
            f"{source} is no session's id, and @{holder['handle']} is a live session's handle",
            f"Write --session @{holder['handle']} to act as that session, or choose another id.",
        )
    return typed


def members(store: Store, group: str, sender: Session) -> list[Session]:
    known, live = families.load(store), [session for session, _ in presence.live_sessions(store)]
    if group.lower() == "@repo" and store.is_linked():
        from dia.core.sessions import remote_addresses

        live += remote_addresses.online(store)
    found = [
        session
        for session in live
        if session["session_id"] != sender["session_id"]
        and (group.lower() == "@all" or known.meet(session["project"], sender["project"]))
    ]
    if not found:
        raise DiaError("E_UNKNOWN_RECIPIENT", f"{group} has no other live session", LATE_SESSIONS)
    return found
