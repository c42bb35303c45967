"""How the link stands, for `dia link status` and the doctor. It reads files, and asks no server."""

from collections import Counter
from typing import Literal, TypedDict

from dia.core.mail import envelope, threads
from dia.core.sessions import peers, sessions
from dia.core.store import outbox
from dia.core.store.store import Store
from dia.core.work import sharing
from dia.link import keys, settings
from dia.link.settings import HELD, Settings, Trouble
from dia.live.linking import own_folder


class Machine(TypedDict):
    name: str
    number: int
    fingerprint: str
    online: bool
    trusted: bool
    sessions: int
    # Messages and their changes that wait here to go to it, and that came from it and wait for trust.
    queued: int
    held: int
    # Why its mail waits, and what ends that.
    obstacle: str | None


class Link(TypedDict):
    # None, and nothing else, for a machine that is not linked.
    machine: str | None
    route: Literal["ssh", "here", "tls"] | None
    hub: list[str]
    card: str | None
    fingerprint: str | None
    running: bool
    connected: bool
    trouble: Trouble | None
    machines: list[Machine]
    queued_tasks: int
    shares_all: bool
    shared: dict[str, bool]


def _queued(store: Store) -> Counter[str]:
    marked = {subject for _, subject in outbox.items(store) if envelope.is_message_id(subject)}
    parties = ((m["to"]["session_id"], m["from"]["session_id"]) for _, m in threads.each(store, marked))
    return Counter(sessions.machine_of(to) or sessions.machine_of(origin) for to, origin in parties)


def _machines(store: Store, link: Settings) -> list[Machine]:
    queued, online, full, found = (
        _queued(store),
        peers.state(store)["online"],
        settings.notes(store)["full"],
        [],
    )
    for name, member in sorted(settings.members(store).items()):
        if member["removed"] or name == link["machine"]:
            continue
        peer, distrust = peers.get(store, name), settings.distrust(link, name, member)
        crowded = f"the hub holds all the mail that it may for {name}. Run `dia link sync` there."
        machine = Machine(
            name=name,
            number=member["number"],
            fingerprint=keys.fingerprint(member["key"]),
            online=name in online,
            trusted=distrust is None,
            sessions=sum(each["presence"] != "ended" for each in peer["sessions"].values()) if peer else 0,
            queued=queued[name],
            held=len(own_folder(store).names((HELD, name))),
            obstacle=distrust or (peer and peer["obstacle"]) or (crowded if name in full else None),
        )
        found.append(machine)
    return found


def of(store: Store) -> Link:
    link, is_connected = settings.load(store), peers.state(store)["connected"]
    return Link(
        machine=link["machine"] if link else None,
        route=link["route"] if link else None,
        hub=([link["ssh"]["destination"]] if link["ssh"] else link["urls"]) if link else [],
        card=keys.card(link["machine"], link["login"], link["secret"]) if link else None,
        fingerprint=keys.fingerprint(keys.public_key(link["secret"])) if link else None,
        running=outbox.is_served(store),
        connected=is_connected,
        trouble=settings.notes(store)["trouble"] if link and not is_connected else None,
        machines=_machines(store, link) if link else [],
        queued_tasks=sum(subject.startswith(sharing.SUBJECT) for _, subject in outbox.items(store)),
        shares_all=bool(link and settings.is_personal(link)),
        shared=link["shared"] if link else {},
    )
