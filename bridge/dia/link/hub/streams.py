"""Makes the hub's streams and consumers match its record. It can be run at any time."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

import orjson

from dia import background
from dia.core.base.errors import DiaError
from dia.link import connection, wire
from dia.link.connection import Connection, Refused
from dia.link.hub import record
from dia.link.hub.record import Hub

MOST_WAITING = 10_000
_GIB, _SECOND = 1 << 30, 10**9
_STREAMS: dict[str, dict[str, Any]] = {
    # When it is full, new mail is refused and stays with its sender.
    wire.MAIL: {
        "subjects": [wire.mail_subject("*", "*")],
        "retention": "workqueue",
        "max_msgs_per_subject": MOST_WAITING,
        "discard_new_per_subject": True,
    },
    wire.ROSTER: {"subjects": [wire.roster_subject("*"), wire.MEMBERS], "max_msgs_per_subject": 1},
    wire.TASKS: {"subjects": [wire.task_subject("*")], "max_msgs_per_subject": 1},
}
# Servers that have just started take a while to find each other.
_TRIES = 8


async def _call(hub: Connection, action: str, request: object = None) -> Any:
    return await hub.ask(f"$JS.API.{action}", b"" if request is None else orjson.dumps(request))


async def _found(hub: Connection, action: str) -> Any:
    """The configuration of a stream or a consumer, or None."""
    try:
        return (await _call(hub, action))["config"]
    except Refused as refusal:
        if refusal.code not in (connection.NO_STREAM, connection.NO_CONSUMER):
            raise
        return None


async def _make_streams(hub: Connection, replicas: int) -> None:
    for name, own in _STREAMS.items():
        if await _found(hub, f"STREAM.INFO.{name}") is None:
            # By the description, machines know a hub that has lost its data.
            common = {"name": name, "description": os.urandom(8).hex(), "num_replicas": replicas}
            limits = {"storage": "file", "max_bytes": _GIB, "discard": "new"}
            await _call(hub, f"STREAM.CREATE.{name}", common | limits | own)


async def _forget(hub: Connection, machine: str) -> None:
    await _call(hub, f"STREAM.PURGE.{wire.MAIL}", {"filter": wire.mail_subject(machine, "*")})
    await _call(hub, f"STREAM.PURGE.{wire.ROSTER}", {"filter": wire.roster_subject(machine)})
    for stream in reversed(wire.STREAMS):
        if await _found(hub, f"CONSUMER.INFO.{stream}.{machine}"):
            await _call(hub, f"CONSUMER.DELETE.{stream}.{machine}")


async def _is_sound(hub: Connection, stream: str, machine: str) -> bool:
    """A server that was killed can come back with a consumer that is out of step with its stream.

    It then waits for ever for acknowledgements, or passes over mail. A new one delivers all that is left.
    """
    consumer = await _call(hub, f"CONSUMER.INFO.{stream}.{machine}")
    request = {"subjects_filter": wire.mail_subject(machine, "*")}
    state = (await _call(hub, f"STREAM.INFO.{stream}", request))["state"]
    return (
        not consumer["num_ack_pending"]
        and consumer["delivered"]["stream_seq"] <= state["last_seq"]
        and sum(state.get("subjects", {}).values()) <= consumer["num_pending"]
    )


async def _make_consumers(hub: Connection, machine: str, label: str) -> None:
    """MAIL's comes last, and so stands for all three."""
    for stream in reversed(wire.STREAMS):
        if await _found(hub, f"CONSUMER.INFO.{stream}.{machine}"):
            if await _is_sound(hub, stream, machine):
                continue
            await _call(hub, f"CONSUMER.DELETE.{stream}.{machine}")
        config = {
            "durable_name": machine,
            "description": label,
            "deliver_subject": wire.inbox(machine, stream),
            "filter_subject": wire.mail_subject(machine, "*") if stream == wire.MAIL else "",
            "ack_policy": "explicit",
            "ack_wait": 5 * _SECOND,
            "max_ack_pending": wire.IN_FLIGHT,
        }
        await _call(
            hub, f"CONSUMER.DURABLE.CREATE.{stream}.{machine}", {"stream_name": stream, "config": config}
        )


async def _arrange(hub: Connection, wanted: Hub) -> None:
    await _make_streams(hub, len(wanted["standing"]["urls"]) if wanted["standing"] else 1)
    for machine, member in wanted["members"].items():
        label, present = str(member["number"]), await _found(hub, f"CONSUMER.INFO.{wire.MAIL}.{machine}")
        is_current = present and not member["removed"] and present["description"] == label
        if present and not is_current:
            await _forget(hub, machine)
        if not member["removed"]:
            await _make_consumers(hub, machine, label)
    await hub.ask(wire.MEMBERS, orjson.dumps({"protocol": wire.PROTOCOL, "members": wanted["members"]}))


async def _arrange_at(wanted: Hub, urls: list[str]) -> None:
    path = wanted["standing"] and wanted["standing"]["authority"]
    authority = Path(path).read_text() if path else None
    async with connection.to_servers(record.ADMIN, urls, wanted["login"], authority) as hub:
        for tries_left in reversed(range(_TRIES)):
            try:
                await _arrange(hub, wanted)
                break
            except (Refused, DiaError) as error:
                if not tries_left:
                    why = error.message if isinstance(error, DiaError) else error
                    raise DiaError(
                        "E_LINK", f"the hub's streams cannot be made: {why}", "See its log."
                    ) from None
                await asyncio.sleep(1)


def arrange(wanted: Hub, urls: list[str]) -> None:
    asyncio.run(_arrange_at(wanted, urls))


if __name__ == "__main__":
    store, given_urls = background.given()
    try:
        arrange(record.required(store), given_urls)
    except DiaError as failure:
        sys.exit(failure.message)
