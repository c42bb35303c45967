"""This machine's link: its keys, its way to the hub, whom it trusts and what it shares."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import MachineName
from dia.core.sessions import peers
from dia.core.store import layout, locks
from dia.core.store.store import Store
from dia.link.wire import Member, Members
from dia.live import linking
from dia.live.linking import own_folder

# These lie beside the settings. Each roster as it came:
ROSTERS = ("rosters",)
# Sealed mail that may not reach an agent yet, by its machine:
HELD = "held"
# What the uplink refused, and what went wrong in it:
LOG = "uplink.log"


class Ssh(TypedDict):
    program: str
    destination: str
    # dia's path over there, if the person named it.
    dia: str | None
    # Some hosts empty the environment of what they start, so the agent's socket is remembered.
    agent: str | None


class Settings(TypedDict):
    machine: MachineName
    login: str
    secret: str
    # `here` is the machine that `dia link add` made the hub.
    route: Literal["ssh", "here", "tls"]
    ssh: Ssh | None
    # The machine that the hub runs on, over SSH.
    hub: MachineName | None
    urls: list[str]
    # The certificates to trust in place of the system's.
    authority: str | None
    # Each machine's key when the person trusted it, or None where they took that back.
    trusted: dict[str, str | None]
    shared: dict[str, bool]


class Trouble(TypedDict):
    problem: str
    cure: str


class Notes(TypedDict):
    """What the uplink keeps between runs."""

    # The hub's clock, less this machine's.
    offset: float
    # Why the last connection failed, until one works.
    trouble: Trouble | None
    # The machines for which the hub takes no more mail.
    full: list[str]
    # Stands for the trust and the sharing by which the tasks were last mirrored.
    mirrored_for: str | None


def load(store: Store) -> Settings | None:
    return own_folder(store).load((), "settings", Settings)


def required(store: Store) -> Settings:
    if (settings := load(store)) is None:
        hint = "For one of your own: `dia link add HOST`. For a team: `dia link join URL --name NAME`."
        raise DiaError("E_LINK", "this machine is not linked to any other", hint)
    return settings


def is_personal(settings: Settings) -> bool:
    """All machines of such a hub were enrolled over SSH, so they are one person's."""
    return settings["route"] != "tls"


def members(store: Store) -> dict[str, Member]:
    """As the hub last listed them."""
    known = own_folder(store).load_derived((), "members", Members, 8 << 20)
    return known["members"] if known else {}


def notes(store: Store) -> Notes:
    blank = Notes(offset=0, trouble=None, full=[], mirrored_for=None)
    return own_folder(store).load_derived((), "notes", Notes) or blank


def tell_store(store: Store, settings: Settings) -> None:
    member = members(store).get(settings["machine"])
    own = peers.Own(
        machine=settings["machine"],
        number=member["number"] if member else None,
        shares_all=is_personal(settings),
        shared=settings["shared"],
    )
    if own != peers.own(store):
        store.make(layout.OUTBOX)
        store.save(layout.LINK, layout.OWN_MACHINE, own)


def save(store: Store, settings: Settings) -> None:
    own_folder(store).touch((), linking.UPLINK_LOCK)
    own_folder(store).save((), "settings", settings)
    tell_store(store, settings)
    # Running sessions look for a link when they look at deadlines.
    store.poke(layout.DUE)


@contextmanager
def editing(store: Store) -> Iterator[Settings]:
    required(store)
    with locks.held(own_folder(store), (), "settings.lock"):
        yield (settings := required(store))
        save(store, settings)


def distrust(settings: Settings, name: str, member: Member | None) -> str | None:
    """Why a machine is not trusted, and what ends that. None if it is."""
    if member is None:
        return f"the hub does not list {name}."
    by_default = member["key"] if is_personal(settings) else None
    pinned = settings["trusted"].get(name, by_default)
    if name == settings["machine"] or pinned == member["key"]:
        return None
    what = f"{name} has another key than when it was trusted" if pinned else f"{name} is not trusted"
    return f"{what}. The person can run: dia link trust {name}"


def shares(settings: Settings, scope: str | None) -> bool:
    return peers.is_shared(scope, settings["shared"], is_personal(settings))


def ssh_environment(ssh: Ssh) -> dict[str, str]:
    sockets = (os.environ.get("SSH_AUTH_SOCK"), ssh["agent"])
    agent = next((socket for socket in sockets if socket and os.path.exists(socket)), None)
    return {**os.environ, "SSH_AUTH_SOCK": agent} if agent else dict(os.environ)
