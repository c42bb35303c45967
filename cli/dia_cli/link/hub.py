"""`dia hub`."""

import os
import shlex
from collections.abc import Sequence
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.link import joining, keys, settings
from dia.link.hub import membership, record, server_files
from dia.link.hub.record import Standing
from dia.link.joining import Enrolled
from dia_cli.link import given


class Server(TypedDict):
    url: str
    config: str
    # If not, dia cannot tell it of a change of members.
    runs_here: bool


class HubState(TypedDict):
    servers: list[Server]
    machines: list[str]


def _state(call: Call) -> HubState:
    hub = record.required(call.store)
    urls, elsewhere = (
        hub["standing"]["urls"] if hub["standing"] else [],
        membership.elsewhere(call.store, hub),
    )
    servers = [
        Server(url=url, config=server_files.path(call.store, name), runs_here=url not in elsewhere)
        for url, name in zip(urls, server_files.names(hub), strict=False)
    ]
    return HubState(servers=servers, machines=sorted(record.current(hub)))


def _changed(call: Call, lead: str) -> Output[HubState]:
    found, lines = _state(call), [lead]
    users = shlex.quote(record.folder(call.store).path(server_files.SERVERS, server_files.USERS))
    for server in found["servers"]:
        if not server["runs_here"]:
            host = server["url"].removeprefix("tls://").rpartition(":")[0]
            pid_file = shlex.quote(server["config"].removesuffix(".conf") + ".pid")
            update = shlex.quote(f"cat > {users} && nats-server --signal reload={pid_file}")
            lines.append(f"To give {host} this list of machines, run: ssh {host} {update} < {users}")
    return Output(found, lambda: "\n".join(lines))


def _standing(call: Call, urls: list[str], cert: str | None, key: str | None, ca: str | None) -> Standing:
    if len(urls) not in (1, 3):
        raise DiaError(
            "E_USAGE", f"a hub has one server or three, and not {len(urls)}", "Two cannot outvote each other."
        )
    if len(urls) > 1 and any(
        int(url.rpartition(":")[2]) + server_files.CLUSTER_PORTS > 65535 for url in urls
    ):
        raise DiaError(
            "E_USAGE", "that port is too high", "The servers also use the port 2000 above their own."
        )
    if not (cert and key):
        raise DiaError("E_USAGE", "a team's hub needs TLS", "Give --cert FILE and --key FILE.")
    certificate, private_key = given.path(call.cwd, cert), given.path(call.cwd, key)
    given.check_pair(certificate, private_key)
    if authority := ca and given.path(call.cwd, ca):
        given.authority(authority)
    password = os.urandom(24).hex()
    return Standing(
        urls=urls, certificate=certificate, key=private_key, authority=authority or None, password=password
    )


def config(
    call: Call,
    *,
    urls: Sequence[str] = (),
    cert: str | None = None,
    key: str | None = None,
    ca: str | None = None,
) -> Output[HubState]:
    given.require_libraries()
    store = call.store
    if not (urls or cert or key or ca):
        record.required(store)
        with membership.editing(store):
            pass
        membership.arrange(store)
        return _changed(call, "The hub has its streams, and each machine its consumers.")
    standing, link = _standing(call, given.urls(urls), cert, key, ca), settings.load(store)
    if link and link["route"] == "here":
        raise joining.already_linked(link)
    with membership.editing(store) as hub:
        if earlier := hub["standing"]:
            if len(earlier["urls"]) != len(standing["urls"]) and record.folder(store).names(
                (server_files.DATA,)
            ):
                data = record.folder(store).path((server_files.DATA,))
                hint = f"Stop the servers, delete {data}, and run this again. Open mail is sent again."
                raise DiaError("E_LINK", "the hub's data is for another number of servers", hint)
            standing["password"] = earlier["password"]
        hub["standing"] = standing
    found = _state(call)
    folder = os.path.dirname(found["servers"][0]["config"])
    authority = " --ca FILE" if ca else ""
    copying = (
        [f"Copy {folder} and the certificates to the same paths on each server."] if len(urls) > 1 else []
    )
    lines = [
        *copying,
        *(
            f"For {each['url']}, run: nats-server -c {shlex.quote(each['config'])}"
            for each in found["servers"]
        ),
        *(["Once they run, run `dia hub config` with no arguments."] if found["machines"] else []),
        f"Each machine then runs: dia link join {' '.join(standing['urls'])} --name NAME{authority}",
    ]
    return Output(found, lambda: "\n".join(lines))


def add(call: Call, *, card: str) -> Output[HubState]:
    given.require_libraries()
    read = keys.read_card(card)
    if record.required(call.store)["standing"] is None:
        raise DiaError("E_LINK", "this hub is one person's", "On the other machine, run: dia link add HOST")
    with membership.editing(call.store) as hub:
        record.admit(hub, read)
    membership.arrange(call.store)
    return _changed(call, f"Added {read['name']} ({keys.fingerprint(read['key'])}).")


def remove(call: Call, *, name: str) -> Output[HubState]:
    given.require_libraries()
    joining.expel(call.store, name)
    return _changed(call, f"Removed {name}.")


def enrol(call: Call, *, card: str, protocol: str, name: str | None = None) -> Output[Enrolled]:
    given.require_libraries()
    enrolled = joining.enrol(call.store, card, name, protocol)
    return Output(enrolled, lambda: f"This machine is {enrolled['hub']}, and the hub.")
