"""Other machines and their sessions, as the uplink last wrote them down."""

from typing import Any, Literal, TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import MachineName, is_machine_name
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout, outbox
from dia.core.store.store import Store

# The scope of a repository that has no remote.
_LOCAL_SCOPE = "local:"


class Own(TypedDict):
    """What commands need to know of this machine's link. The uplink goes by its settings, and not by this."""

    machine: MachineName
    # None until the hub has been reached once.
    number: int | None
    shares_all: bool
    shared: dict[str, bool]


class State(TypedDict):
    connected: bool
    online: list[MachineName]


class Remote(TypedDict):
    session: Session
    presence: Literal["busy", "idle", "manual", "ended"]
    # Some fields of its `Activity`.
    activity: dict[str, Any] | None
    can_wake: bool


class Peer(TypedDict):
    # If not, its sessions can be addressed and are in no list.
    is_trusted: bool
    # Why mail to it waits, and what ends that.
    obstacle: str | None
    # Whether the person's words count as theirs there, and whether the person is notified there.
    takes_voice: bool
    takes_notifications: bool
    enabled: bool
    wake_budget: int
    # By their ids here, which end in `@MACHINE`.
    sessions: dict[str, Remote]
    claims: list[Any]


# Each file as it was last parsed, since one listing asks for many of its sessions.
_parsed: dict[str, tuple[object, Peer | None]] = {}


def own(store: Store) -> Own | None:
    return store.load_derived(layout.LINK, layout.OWN_MACHINE, Own)


def is_shared(scope: str | None, choices: dict[str, bool], by_default: bool) -> bool:
    """Whether a repository's claims and tasks cross."""
    return scope is not None and not scope.startswith(_LOCAL_SCOPE) and choices.get(scope, by_default)


def state(store: Store) -> State:
    known = store.load_derived(layout.LINK, "state", State) if outbox.is_served(store) else None
    return known or State(connected=False, online=[])


def get(store: Store, machine: str) -> Peer | None:
    """None for a machine that is not linked to this one."""
    status = None
    with store.noting_damage():
        status = store.stat(layout.PEERS, f"{machine}.json") if is_machine_name(machine) else None
    if status is None:
        return None
    path, version = store.path(layout.PEERS, machine), (status.st_ino, status.st_mtime_ns, status.st_size)
    if (found := _parsed.get(path)) is None or found[0] != version:
        found = _parsed[path] = version, store.load_derived(layout.PEERS, machine, Peer)
    return found[1]


def everyone(store: Store) -> dict[str, Peer]:
    return {name: peer for name in sorted(store.keys(layout.PEERS)) if (peer := get(store, name))}


def is_reached(store: Store, machine: str) -> bool:
    """Whether mail gets there now."""
    peer = get(store, machine)
    return peer is not None and not peer["obstacle"] and machine in state(store)["online"]


def not_linked(machine: str) -> DiaError:
    problem = f"the machine {machine} is not linked to this one"
    return DiaError(
        "E_UNKNOWN_RECIPIENT",
        problem,
        "`dia link status` lists the machines. `dia close ID` ends mail from one that has gone.",
    )


def remote(store: Store, session_id: str) -> Remote | None:
    peer = get(store, sessions.machine_of(session_id))
    return peer["sessions"].get(session_id) if peer else None


def listed(store: Store) -> list[Session]:
    """The sessions of the trusted machines. Some have ended."""
    trusted = (peer for peer in everyone(store).values() if peer["is_trusted"])
    return [each["session"].copy() for peer in trusted for each in peer["sessions"].values()]


def presence_of(store: Store, session_id: str) -> Literal["busy", "idle", "manual", "ended", "away"]:
    """A machine need not list a session that writes from it, so one that is not listed may well be there."""
    machine, found = sessions.machine_of(session_id), remote(store, session_id)
    if get(store, machine) is None or (found and found["presence"] == "ended"):
        return "ended"
    if machine not in state(store)["online"]:
        return "away"
    return found["presence"] if found else "manual"
