"""Addresses on other machines: `@api@box`, `ID@box` and `@human@box`."""

from dia.core.base.text import is_safe_name, is_session_id
from dia.core.sessions import addresses, peers, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.store import Store


def _split(word: str) -> tuple[str, str]:
    name, _, machine = word.removeprefix("@").partition("@")
    return name, machine.lower()


def without_own_machine(store: Store, word: str) -> str:
    """So that an address means the same on every machine."""
    own = peers.own(store)
    return word.rpartition("@")[0] if own and _split(word)[1] == own["machine"] else word


def _holders(candidates: list[Session], handle: str) -> list[Session]:
    return [session for session in candidates if (session["handle"] or "").lower() == handle.lower()]


def on_named_machine(store: Store, word: str, *, unregistered: bool) -> Session | None:
    name, machine = _split(word)
    if not is_safe_name(name) or (peer := peers.get(store, machine)) is None:
        return None
    if name.lower() in sessions.RESERVED:
        return (
            sessions.blank(store, f"{sessions.HUMAN}@{machine}") if name.lower() == sessions.HUMAN else None
        )
    wanted = f"{name}@{machine}"
    holders = _holders([each["session"].copy() for each in peer["sessions"].values()], name)
    if holders and word.startswith("@"):
        return holders[0]
    if session := sessions.get(store, wanted):
        return session
    # A session that its machine does not list is known by the mail that it has sent or been sent.
    known = {*peer["sessions"], *store.names(layout.SENT), *store.names(layout.INBOXES)}
    named = (key for key in filter(is_session_id, known) if wanted in (key, addresses.short_id(key)))
    found = addresses.single(word, [*holders, *(sessions.get_or_blank(store, key) for key in named)])
    return found or (sessions.blank(store, wanted) if unregistered and not word.startswith("@") else None)


def with_handle(store: Store, word: str) -> Session | None:
    """For a handle that nobody holds here. Ended sessions count only if no live one has it."""
    holders = _holders(peers.listed(store), word.removeprefix("@")) if word.removeprefix("@") else []
    return addresses.single(word, [each for each in holders if presence.is_live(store, each)] or holders)


def online(store: Store) -> list[Session]:
    return [s for s in peers.listed(store) if presence.of(store, s["session_id"]) not in ("ended", "away")]
