"""What a machine tells the others of its sessions and claims, and what becomes of theirs. No network."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypedDict, cast

import orjson

from dia.core.base.shapes import conform
from dia.core.base.text import LINE_LIMIT, is_safe_name, shorten
from dia.core.mail import following, mailbox
from dia.core.sessions import activity, peers, presence, sessions
from dia.core.sessions.activity import Activity
from dia.core.sessions.peers import Peer, Remote
from dia.core.sessions.sessions import Session
from dia.core.store import config, layout
from dia.core.store.store import Store
from dia.core.work import claims, ledger
from dia.core.work.claims import Claim
from dia.link import keys, settings, wire
from dia.link.settings import ROSTERS
from dia.link.view import View
from dia.notify import settings as notify_settings

# For its sessions, and again for its claims, so that a roster fits into one file of the store.
ROOM = 400 << 10
_PATH_LIMIT = 1000
_SESSION_FIELDS = (
    *("session_id", "host", "display_name", "handle", "cwd", "project", "branch"),
    *("started_at", "last_seen", "ended_at", "forward_to"),
)
_ACTIVITY_FIELDS = (
    *("state", "since", "step_at", "needs", "needs_since", "needs_detail"),
    *("paused", "is_deaf_when_paused", "has_steps", "spent"),
)


class Roster(TypedDict):
    machine: str
    sessions: list[Any]
    claims: list[Any]
    enabled: bool
    wake_budget: int
    trusts: list[str]
    # It can notify the person.
    notifies: bool


def _only(record: Any, fields: Any, limit: int = _PATH_LIMIT) -> dict[str, Any]:
    kept = {field: record[field] for field in fields}
    return {
        field: shorten(value, limit) if isinstance(value, str) else value for field, value in kept.items()
    }


def _fitting(records: Iterator[Any]) -> list[Any]:
    kept, room = [], ROOM
    for record in records:
        if (room := room - len(orjson.dumps(record))) < 0:
            break
        kept.append(record)
    return kept


def _worth_listing(store: Store, held: list[Claim]) -> Iterator[Session]:
    """The live sessions, and then the ended ones that have a handle or have left work behind."""
    live = {session["session_id"]: session for session, _ in presence.live_sessions(store)}
    yield from live.values()
    others = {claim["holder"] for claim in held} | set(mailbox.owners(store))
    with store.noting_damage(), ledger.JOURNAL.browsing(store) as known:
        others |= {brief.split("\0")[1] for brief in known.briefs.values() if "\0" in brief}
    handles: dict[str, Any] = store.load_all(layout.HANDLES, _Handle)
    others |= {entry["session_id"] for entry in handles.values()}
    for key in sorted(filter(is_safe_name, others - {*live, *sessions.RESERVED})):
        if session := sessions.get(store, key):
            yield session


class _Handle(TypedDict):
    session_id: str


def _entry(view: View, store: Store, session: Session) -> dict[str, Any]:
    key = session["session_id"]
    state = activity.get(store, key)
    now = presence.given(store, key, state)
    return {
        "session": wire.shifted(_only(session, _SESSION_FIELDS), view.offset),
        "presence": now if presence.is_live(store, session, now) else "ended",
        "activity": state and _activity(state, view.offset),
        "can_wake": presence.has_watcher(store, key, wakes=True),
    }


def _activity(state: Activity, seconds: float) -> dict[str, Any]:
    kept: dict[str, Any] = wire.shifted(_only(state, _ACTIVITY_FIELDS, LINE_LIMIT), seconds)
    return kept | {"spent": [round(when + seconds) for when in state["spent"][-100:]]}


def _is_shown(view: View, session: Session) -> bool:
    """One person's machines see all of each other's sessions, also outside any repository."""
    return view.settings["shared"].get(session["project"] or "", settings.is_personal(view.settings))


def own(view: View) -> Roster:
    store, held = view.store(), []
    with store.noting_damage():
        held = [claim for claim in claims.JOURNAL.read(store)[0].values() if view.shares(claim["scope"])]
    shown = (session for session in _worth_listing(store, held) if _is_shown(view, session))
    chosen = config.load(store)
    return Roster(
        machine=view.machine,
        sessions=_fitting(_entry(view, store, session) for session in shown),
        claims=_fitting(wire.shifted(_only(claim, Claim.__annotations__), view.offset) for claim in held),
        enabled=chosen["enabled"],
        wake_budget=chosen["wake_budget"],
        trusts=[machine for machine in view.others() if view.distrust(machine) is None],
        notifies=view.settings["route"] == "ssh" and bool(notify_settings.channels(store)),
    )


def _id_here(name: str, machine: str) -> str:
    """A machine speaks only for its own sessions."""
    if not is_safe_name(name) or name.lower() in sessions.RESERVED:
        raise ValueError("not an id of its own")
    return f"{name}@{machine}"


def _remote(view: View, store: Store, machine: str, entry: Any, *, is_trusted: bool) -> Remote:
    given = conform({**sessions.blank(store, "x"), **entry["session"]}, Session)
    session = sessions.blank(store, _id_here(given["session_id"], machine))
    if not is_trusted:
        # Just enough to address it.
        session["handle"] = given["handle"]
        return Remote(session=session, presence="manual", activity=None, can_wake=False)
    fields = wire.shifted(_only(given, _SESSION_FIELDS[1:]), -view.offset)
    heir = given["forward_to"]
    fields["forward_to"] = heir and (
        f"{heir}@{machine}" if heir == sessions.HUMAN else _id_here(heir, machine)
    )
    state = entry["activity"] and _activity(
        conform(activity.fresh() | entry["activity"], Activity), -view.offset
    )
    found = {"session": session | fields, "activity": state, **_only(entry, ("presence", "can_wake"))}
    return conform(found, Remote)


def _remotes(view: View, store: Store, machine: str, roster: Roster, *, is_trusted: bool) -> Iterator[Remote]:
    for entry in roster["sessions"]:
        with suppress(ValueError, KeyError, TypeError, OverflowError):
            remote = _remote(view, store, machine, entry, is_trusted=is_trusted)
            orjson.dumps(remote)
            yield remote


def _claims(view: View, machine: str, roster: Roster) -> Iterator[Claim]:
    for given in roster["claims"]:
        with suppress(ValueError):
            claim = wire.shifted(_only(conform(given, Claim), Claim.__annotations__), -view.offset)
            holder = claim["holder"]
            claim["holder"] = f"{holder}@{machine}" if holder == sessions.HUMAN else _id_here(holder, machine)
            if view.shares(claim["scope"]) and claim["path"]:
                yield conform(claim, Claim)


def _received(view: View, machine: str) -> Roster | None:
    view.protocols.pop(machine, None)
    if signed := view.folder.read(ROSTERS, machine, wire.LARGEST_PAYLOAD):
        try:
            roster = wire.read(keys.verify(view.members[machine]["key"], signed), Roster)
            return roster if roster["machine"] == machine else None
        except wire.OtherProtocol as other:
            view.protocols[machine] = other.protocol
        except ValueError as error:
            view.report(f"the roster of {machine} was refused: {error}")
    return None


def _obstacle(view: View, machine: str, roster: Roster | None) -> str | None:
    if distrust := view.distrust(machine):
        return distrust
    if machine in view.protocols:
        return wire.upgrade_text(machine, view.protocols[machine])
    if roster and view.machine not in roster["trusts"] and not settings.is_personal(view.settings):
        return f"{machine} does not trust this machine. Its person can run: dia link trust {view.machine}"
    return None


def _stop(remote: Remote | None) -> object:
    return remote and (remote["presence"], *map((remote["activity"] or {}).get, ("since", "needs")))


def _tell_followers(store: Store, before: Peer | None, peer: Peer) -> None:
    for key in following.followed(store, "sessions"):
        earlier, now = before["sessions"].get(key) if before else None, peer["sessions"].get(key)
        if _stop(earlier) != _stop(now) and (stop := following.stop_of(store, key) if now else "ended"):
            following.session_stopped(store, key, stop)


def write_down(view: View, machine: str) -> None:
    """Puts into the store what may be known there of a machine."""
    store, roster, is_trusted = view.store(), _received(view, machine), view.distrust(machine) is None
    remotes = _fitting(_remotes(view, store, machine, roster, is_trusted=is_trusted)) if roster else []
    peer = Peer(
        is_trusted=is_trusted,
        obstacle=_obstacle(view, machine, roster),
        takes_voice=view.commands(machine),
        takes_notifications=bool(roster and roster["notifies"] and view.obeys(machine)),
        enabled=roster["enabled"] if roster else True,
        wake_budget=roster["wake_budget"] if roster else 0,
        sessions={remote["session"]["session_id"]: remote for remote in remotes},
        claims=_fitting(_claims(view, machine, roster)) if roster and is_trusted else [],
    )
    if peer != (before := peers.get(store, machine)):
        store.save_derived(layout.PEERS, machine, cast(Any, peer))
        _tell_followers(store, before, peer)
