"""Makes the hub's streams and consumers match its record. It can be run at any time."""

import asyncio
import logging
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
MOST_WAITING_BYTES = 256 << 20
_SECOND = 10**9
_SHARED_SUBJECTS = {
    wire.ROSTER: [wire.roster_subject("*"), wire.MEMBERS],
    wire.TASKS: [wire.task_subject("*")],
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


async def _make_stream(hub: Connection, wanted: Hub, name: str, label: str = "", **config: object) -> None:
    """When one is full, what is new is refused and stays with its sender.

    By its description, machines know one that has lost its data and was made again.
    """
    if await _found(hub, f"STREAM.INFO.{name}") is None:
        replicas = len(wanted["standing"]["urls"]) if wanted["standing"] else 1
        common = {"name": name, "storage": "file", "discard": "new", "num_replicas": replicas}
        await _call(
            hub, f"STREAM.CREATE.{name}", common | config | {"description": label + os.urandom(8).hex()}
        )


async def _provide_for(hub: Connection, wanted: Hub, machine: str) -> None:
    await _make_stream(
        hub,
        wanted,
        wire.mailbox(machine),
        f"{wanted['members'][machine]['number']} ",
        subjects=[wire.mail_subject(machine, "*")],
        max_bytes=MOST_WAITING_BYTES,
        max_msgs_per_subject=MOST_WAITING,
        discard_new_per_subject=True,
    )
    for stream in wire.streams(machine):
        if await _found(hub, f"CONSUMER.INFO.{stream}.{machine}") is None:
            config = {
                "durable_name": machine,
                "deliver_subject": wire.inbox(machine, stream),
                "ack_policy": "explicit",
                "ack_wait": 5 * _SECOND,
                "max_ack_pending": wire.IN_FLIGHT,
            }
            request = {"stream_name": stream, "config": config}
            await _call(hub, f"CONSUMER.DURABLE.CREATE.{stream}.{machine}", request)


async def _forget(hub: Connection, machine: str) -> None:
    """Its mailbox goes last, and so stands for the rest."""
    await _call(hub, f"STREAM.PURGE.{wire.ROSTER}", {"filter": wire.roster_subject(machine)})
    for stream in wire.SHARED_STREAMS:
        if await _found(hub, f"CONSUMER.INFO.{stream}.{machine}"):
            await _call(hub, f"CONSUMER.DELETE.{stream}.{machine}")
    await _call(hub, f"STREAM.DELETE.{wire.mailbox(machine)}")


async def _arrange(hub: Connection, wanted: Hub) -> None:
    for name, subjects in _SHARED_SUBJECTS.items():
        await _make_stream(hub, wanted, name, subjects=subjects, max_bytes=1 << 30, max_msgs_per_subject=1)
    for machine, member in wanted["members"].items():
        mailbox = await _found(hub, f"STREAM.INFO.{wire.mailbox(machine)}")
        if mailbox and (member["removed"] or not mailbox["description"].startswith(f"{member['number']} ")):
            await _forget(hub, machine)
        if not member["removed"]:
            await _provide_for(hub, wanted, machine)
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
                    hint = "The change is recorded. Run this again once all servers run, or see their logs."
                    raise DiaError("E_LINK", f"the hub's streams cannot be made: {why}", hint) from None
                await asyncio.sleep(1)


def arrange(wanted: Hub, urls: list[str]) -> None:
    # It would print a harmless warning as nats-py closes a TLS connection.
    logging.getLogger("asyncio").setLevel(logging.ERROR)
    asyncio.run(_arrange_at(wanted, urls))


if __name__ == "__main__":
    store, given_urls = background.given()
    try:
        arrange(record.required(store), given_urls)
    except DiaError as failure:
        sys.exit(failure.message)
