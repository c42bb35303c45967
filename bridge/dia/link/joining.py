"""Linking this machine to others, and undoing that."""

import os
import re
import shutil
import socket
from typing import Literal, TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.base.text import MachineName, is_machine_name, shorten
from dia.core.mail import handling, mailbox
from dia.core.sessions import sessions
from dia.core.store import layout, locks
from dia.core.store.store import Store
from dia.link import keys, settings, ssh, wire
from dia.link.hub import membership, on_demand, record
from dia.link.settings import Settings, Ssh
from dia.live import linking


class Enrolled(TypedDict):
    # The name that the hub's own machine has.
    hub: MachineName
    number: int


def check_name(name: str) -> str:
    if not is_machine_name(name):
        hint = "Use up to 32 small letters, digits and dashes, and start with a letter."
        raise DiaError("E_USAGE", f"{shorten(name, 60)!r} cannot be a machine's name", hint)
    return name


def name_from(host: str) -> str | None:
    """`me@Box.example.org` gives `box`. An IP address gives none."""
    label = host.removeprefix("ssh://").rpartition("@")[2].lower()
    name = re.sub("[^a-z0-9]+", "-", re.split("[.:]", label)[0])[:32].strip("-")
    return name if is_machine_name(name) and label.count(":") < 2 else None


def own_name() -> str:
    return name_from(socket.gethostname()) or "machine"


def blank(name: str, route: Literal["ssh", "here", "tls"]) -> Settings:
    return Settings(
        machine=check_name(name),
        login=keys.new_login(),
        secret=keys.new_secret(),
        route=route,
        ssh=None,
        hub=None,
        urls=[],
        authority=None,
        trusted={},
        shared={},
    )


def card_of(link: Settings) -> str:
    return keys.card(link["machine"], link["login"], link["secret"])


def already_linked(link: Settings) -> DiaError:
    hub = link["ssh"]["destination"] if link["ssh"] else ", ".join(link["urls"]) or "this machine"
    more = f"For one more machine, run `dia link add {link['hub'] or link['machine']}` on that one. "
    hint = f"{more if settings.is_personal(link) else ''}To leave: dia link remove {link['machine']}"
    return DiaError(
        "E_LINK", f"this machine is linked already, as {link['machine']}, and its hub is {hub}", hint
    )


def add(store: Store, destination: str, name: str | None, hub_name: str | None, dia: str | None) -> Settings:
    """Makes the other machine the hub. It can be run again, as when that machine has lost its data."""
    if (
        not re.fullmatch(r"[^\s'\"`$;|&<>-][^\s'\"`$;|&<>]{0,254}", destination)
        or not destination.isprintable()
    ):
        raise DiaError(
            "E_USAGE", "that is no SSH destination", "Give what you give to ssh, such as box or me@box."
        )
    # The keys of a try that broke off are kept, since the hub may know them already.
    earlier = settings.load(store)
    link = earlier or linking.own_folder(store).load_derived((), "attempt", Settings)
    if link is None or (not earlier and name not in (None, link["machine"])):
        link = blank(name or own_name(), "ssh")
    program = shutil.which("ssh")
    route = Ssh(
        program=program or "ssh", destination=destination, dia=dia, agent=os.environ.get("SSH_AUTH_SOCK")
    )
    if earlier:
        was = earlier["ssh"]
        is_same_hub = was and (was["destination"] == destination or hub_name == earlier["hub"])
        if not (was and is_same_hub) or name not in (None, earlier["machine"]):
            raise already_linked(earlier)
        route["dia"] = dia or was["dia"]
    linking.own_folder(store).save((), "attempt", link)
    wanted = check_name(hub_name) if hub_name else link["hub"] or name_from(destination)
    words = ["--protocol", str(wire.PROTOCOL), *(["--name", wanted] if wanted else [])]
    try:
        enrolled = conform(ssh.run(route, "hub", "enrol", card_of(link), *words), Enrolled)
    except ValueError:
        raise ssh.failure(route, b"") from None
    link.update({"ssh": route, "hub": enrolled["hub"]})
    settings.save(store, link)
    linking.own_folder(store).remove((), "attempt.json")
    return link


def enrol(store: Store, typed_card: str, name: str | None, protocol: str) -> Enrolled:
    """The other end of `add`. Nothing is changed before all is known to be there."""
    if protocol != str(wire.PROTOCOL):
        problem = (
            f"dia speaks version {wire.PROTOCOL} of the link, and the other machine version {protocol[:10]}"
        )
        raise DiaError("E_LINK", problem, "Run `dia update` on both.")
    card, earlier, hub = keys.read_card(typed_card), settings.load(store), record.load(store)
    if earlier and earlier["route"] != "here":
        raise already_linked(earlier)
    if hub and hub["standing"]:
        raise DiaError("E_LINK", "dia runs a team's hub", "Join it with: dia link join URL --name NAME")
    program = on_demand.find_program(hub and hub["program"])
    link = earlier or blank(name or own_name(), "here")
    if link["machine"] == card["name"]:
        hint = "Give this machine another name with --name, or the hub with --as."
        raise DiaError("E_LINK", f"both machines would be called {card['name']}", hint)
    with membership.editing(store) as hub:
        hub["program"] = program
        if own := hub["members"].get(link["machine"]):
            # Its settings may have been lost.
            own["removed"] |= own["key"] != keys.public_key(link["secret"])
        record.admit(hub, keys.read_card(card_of(link)))
        number = record.admit(hub, card)["number"]
        settings.save(store, link)
    membership.arrange(store)
    return Enrolled(hub=link["machine"], number=number)


def drop_mail_to(store: Store, machine: str) -> None:
    """For a machine that is gone for good. Whoever waits for a reply is told."""
    for owner in mailbox.owners(store):
        if sessions.machine_of(owner) == machine:
            handling.close_as(
                store,
                sessions.SYSTEM,
                store.keys(layout.inbox(owner)),
                "dropped",
                f"{machine} is no longer linked",
            )
            store.remove_if_empty(layout.inbox(owner))


def leave(store: Store) -> None:
    """Afterwards this machine is alone again. Mail that has arrived stays, and all tasks are its own."""
    folder = linking.own_folder(store)
    folder.remove((), "settings.json")
    store.remove(layout.LINK, f"{layout.OWN_MACHINE}.json")
    # The uplink sees that it has no settings, and ends.
    store.poke(layout.ANSWERS)
    lock = locks.acquire(folder, (), linking.UPLINK_LOCK, 2 * store.patience)
    store.remove(layout.LINK, f"{layout.OWN_MACHINE}.json")
    for machine in {sessions.machine_of(owner) for owner in mailbox.owners(store)} - {""}:
        drop_mail_to(store, machine)
    for place in (store.path(layout.PEERS), store.path(layout.OUTBOX), store.path(layout.LINK), folder.root):
        shutil.rmtree(place, ignore_errors=True)
    if lock is not None:
        os.close(lock)
    store.poke(layout.DUE)


def expel(store: Store, name: str) -> None:
    """From this machine's hub. One person's hub ends with its last guest."""
    link, hub = settings.load(store), record.required(store)
    own = link["machine"] if link and link["route"] == "here" else None
    if own and name in hub["members"] and (name == own or record.current(hub).keys() <= {own, name}):
        leave(store)
        membership.dissolve(store)
    else:
        membership.expel(store, name)
