"""The configuration of nats-server: who may log in, and what each may publish and hear."""

from typing import Any
from urllib.parse import urlsplit

import orjson

from dia.core.store.store import Store
from dia.link import keys, wire
from dia.link.hub import record
from dia.link.hub.record import Hub, Standing

# Only this folder goes to the other servers. The hub's own key lies above it.
SERVERS = ("servers",)
USERS = "users.conf"
ON_DEMAND = "server"
DATA = "data"
# The servers of a cluster talk to each other this far above their own ports: 6222 for 4222.
CLUSTER_PORTS = 2000


def _text(settings: dict[str, Any]) -> bytes:
    """JSON is a part of that format."""
    lines = (
        b"%s: %s\n" % (key.encode(), orjson.dumps(value, option=orjson.OPT_INDENT_2))
        for key, value in settings.items()
    )
    return b"# Written by dia, which overwrites any change.\n" + b"".join(lines)


def _permissions(machine: str) -> dict[str, Any]:
    """No machine may make a consumer, with which it could read or publish anything."""
    publish = [wire.mail_subject("*", machine), wire.roster_subject(machine), wire.task_subject("*")]
    publish += [wire.CONNECTIONS, wire.message_deletion(wire.mailbox(machine))]
    for stream in wire.streams(machine):
        # Newer servers put a domain and an account before the stream.
        acknowledgements = (f"$JS.ACK.{stream}.{machine}.>", f"$JS.ACK.*.*.{stream}.{machine}.*.*.*.*.>")
        publish += [wire.stream_info(stream), wire.stored_message(stream)]
        publish += [wire.consumer_info(stream, machine), *acknowledgements]
    return {
        "publish": {"allow": publish},
        "subscribe": {"allow": [wire.inbox(machine, ">"), *wire.CONNECTION_EVENTS]},
    }


def _users(hub: Hub) -> dict[str, Any]:
    members = record.current(hub).items()
    users = [{"nkey": member["login"], "permissions": _permissions(name)} for name, member in members]
    # The server's own import of this lets only the first answer through.
    census = {"account": "SYS", "subject": f"$SYS.REQ.ACCOUNT.{wire.ACCOUNT}.CONNZ"}
    events = [{"stream": {"account": "SYS", "subject": event}} for event in wire.CONNECTION_EVENTS]
    account = {
        "jetstream": "enabled",
        "users": [{"nkey": keys.public_login(hub["login"])}, *users],
        "imports": [*events, {"service": census, "to": wire.CONNECTIONS}],
    }
    exports = [{"stream": event} for event in wire.CONNECTION_EVENTS]
    system = {"exports": [*exports, {"service": census["subject"], "response_type": "stream"}]}
    return {"accounts": {wire.ACCOUNT: account, "SYS": system}, "system_account": "SYS"}


def _common(folder: Store, name: str) -> dict[str, Any]:
    # By default the server acknowledges what is not on its disk yet.
    jetstream = {
        "store_dir": folder.path((DATA,), name),
        "sync_interval": "always",
        # The streams' own limits are set against this, though they take no room until they are used.
        "max_file_store": 4 << 40,
    }
    return {
        "server_name": name,
        "pid_file": folder.path(SERVERS, f"{name}.pid"),
        "max_payload": wire.LARGEST_PAYLOAD,
        "ping_interval": "20s",
        "ping_max": 2,
        "jetstream": jetstream,
    }


def _address(url: str, host: str | None = None, above: int = 0) -> str:
    parts = urlsplit(url)
    return f"{host or parts.netloc.rpartition(':')[0]}:{(parts.port or 0) + above}"


def _standing(standing: Standing, url: str) -> dict[str, Any]:
    tls = {"cert_file": standing["certificate"], "key_file": standing["key"], "timeout": 10}
    settings: dict[str, Any] = {"listen": _address(url, "0.0.0.0"), "tls": tls}
    if len(standing["urls"]) > 1:
        others = (_address(each, above=CLUSTER_PORTS) for each in standing["urls"])
        settings["cluster"] = {
            "name": "dia",
            "listen": _address(url, "0.0.0.0", CLUSTER_PORTS),
            "advertise": _address(url, above=CLUSTER_PORTS),
            "tls": tls | ({"ca_file": standing["authority"]} if standing["authority"] else {}),
            "authorization": {"user": "route", "password": standing["password"]},
            "routes": [f"nats-route://route:{standing['password']}@{other}" for other in others],
        }
    return settings


def names(hub: Hub) -> list[str]:
    """Of its servers, in the order of their URLs."""
    if (standing := hub["standing"]) is None:
        return [ON_DEMAND]
    return [f"server-{number}" for number in range(1, len(standing["urls"]) + 1)]


def path(store: Store, name: str) -> str:
    return record.folder(store).path(SERVERS, f"{name}.conf")


def write(store: Store, hub: Hub) -> None:
    folder, standing = record.folder(store), hub["standing"]
    folder.write(SERVERS, USERS, _text(_users(hub)))
    for place, name in enumerate(names(hub)):
        if standing:
            own = _standing(standing, standing["urls"][place])
        else:
            files = {"ports_file_dir": folder.path(SERVERS), "log_file": folder.path((), "server.log")}
            own = {"listen": "127.0.0.1:-1", "logfile_size_limit": 1 << 20, **files}
        folder.write(
            SERVERS, f"{name}.conf", _text(_common(folder, name) | own) + f"include {USERS}\n".encode()
        )
    folder.sync(SERVERS)
