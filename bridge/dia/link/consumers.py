"""Where this machine's consumers stand on the hub, and keeping them sound when a server is killed."""

import asyncio
import itertools
import time
from contextlib import suppress
from typing import NamedTuple

import orjson

from dia.link import wire
from dia.link.connection import Connection, Refused

_LONGEST_PAUSE = 0.25
_STUCK_SECONDS = 1


class _Position(NamedTuple):
    # The stream's numbers, up to which all is acknowledged, and all is delivered.
    acknowledged: int
    delivered: int
    outstanding: int


async def _position(hub: Connection, stream: str) -> _Position:
    info = await hub.ask(wire.consumer_info(stream, hub.machine))
    outstanding = info["num_pending"] + info["num_ack_pending"]
    return _Position(info["ack_floor"]["stream_seq"], info["delivered"]["stream_seq"], outstanding)


async def _acknowledge_vanished(hub: Connection, stream: str, position: _Position) -> None:
    """A killed server can come back waiting, for good, for word of messages that it no longer has.

    Only a gap before a later message counts, since a server that has just taken over may be behind.
    """
    reached = position.acknowledged
    while reached < position.delivered:
        try:
            request = orjson.dumps({"seq": reached + 1, "next_by_subj": "dia.>"})
            stored = (await hub.ask(wire.stored_message(stream), request))["message"]["seq"]
        except Refused:
            return
        for number in range(reached + 1, min(stored, position.delivered + 1)):
            await hub.tell(f"$JS.ACK.{stream}.{hub.machine}.1.{number}.1.0.0", b"")
        reached = stored


async def catch_up(hub: Connection, *streams: str) -> None:
    """Waits until this machine has taken all that the streams hold for it."""
    for stream in streams:
        pause, last, swept, moved_at = 0.005, None, None, 0.0
        while (position := await _position(hub, stream)).outstanding:
            if position[:2] != last:
                last, moved_at = position[:2], time.monotonic()
            elif last != swept and time.monotonic() - moved_at > _STUCK_SECONDS:
                await _acknowledge_vanished(hub, stream, position)
                swept = last
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))


async def _delete(hub: Connection, stream: str, number: int) -> None:
    with suppress(Refused):
        await hub.ask(wire.message_deletion(stream), orjson.dumps({"seq": number, "no_erase": True}))


async def clear_taken_mail(hub: Connection) -> None:
    """The newest stays, which is why a mailbox is no work queue.

    A server that is killed as a stream runs empty starts its numbers again. Its consumer then passes over
    new mail, and the server deletes that as if it had been taken. A purge would not outlast a kill.
    """
    mailbox = wire.mailbox(hub.machine)
    newest = (await _position(hub, mailbox)).acknowledged
    oldest = (await hub.ask(wire.stream_info(mailbox)))["state"]["first_seq"]
    for numbers in itertools.batched(range(oldest, newest), wire.IN_FLIGHT, strict=False):
        await asyncio.gather(*(_delete(hub, mailbox, number) for number in numbers))
