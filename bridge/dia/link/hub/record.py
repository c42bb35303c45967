"""What a hub is: its members, its own key and its servers. The servers' files are made from this."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.store import locks
from dia.core.store.store import Store, decode
from dia.link import wire
from dia.link.wire import Card, Member
from dia.live.linking import own_folder

# The name under which the hub's own key logs in. No machine can have it.
ADMIN = "_hub"
_LIMIT = 8 << 20


class Standing(TypedDict):
    urls: list[str]
    # Paths, which are the same on each server.
    certificate: str
    key: str
    authority: str | None
    # By this the servers know each other.
    password: str


class Hub(TypedDict):
    login: str
    members: dict[str, Member]
    last_number: int
    # None for a hub that runs on demand, on loopback. Only that has a `program`.
    standing: Standing | None
    program: str | None


def folder(store: Store) -> Store:
    return own_folder(store, "hub")


def load(store: Store) -> Hub | None:
    data = folder(store).read((), "hub.json", _LIMIT)
    return None if data is None else decode(data, Hub, folder(store).path((), "hub.json"))


def required(store: Store) -> Hub:
    if (hub := load(store)) is None:
        hint = "`dia link add HOST` makes another machine your hub. `dia hub config` sets up a team's."
        raise DiaError("E_LINK", "this machine is no hub", hint)
    return hub


def save(store: Store, hub: Hub) -> None:
    folder(store).save((), "hub", hub)


@contextmanager
def locked(store: Store) -> Iterator[None]:
    """For changing the hub, and for starting its server."""
    os.makedirs(folder(store).root, 0o700, exist_ok=True)
    with locks.held(folder(store).fresh(patience=60), (), "hub.lock"):
        yield


def current(hub: Hub) -> dict[str, Member]:
    return {name: member for name, member in hub["members"].items() if not member["removed"]}


def admit(hub: Hub, card: Card) -> Member:
    """A card that is there already changes nothing. No number is given out twice."""
    for name, member in current(hub).items():
        if (name, member["login"], member["key"]) == (card["name"], card["login"], card["key"]):
            return member
        if name == card["name"] or member["login"] == card["login"]:
            hint = f"Choose another with --name. If that one is gone, run on the hub: dia hub remove {name}"
            raise DiaError("E_LINK", f"the hub has another machine called {name}", hint)
    if hub["last_number"] >= wire.MOST_MACHINES:
        raise DiaError(
            "E_TOO_LARGE", f"this hub has given out all its {wire.MOST_MACHINES} numbers", "Set up a new one."
        )
    hub["last_number"] += 1
    member = Member(
        number=hub["last_number"], login=card["login"], key=card["key"], removed=False, removed_at=None
    )
    hub["members"][card["name"]] = member
    return member
