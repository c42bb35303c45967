"""Who is connected to the hub. Its servers know, so no machine sends heartbeats."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

import orjson

from dia.link import wire
from dia.link.connection import Connection, Msg

# How long the servers of a cluster have to answer.
_ANSWER_SECONDS = 0.5

type Logins = set[str | None]


def _answer(message: Msg) -> dict[str, Logins]:
    """The server's id with its logins, or nothing for what is no answer."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        answer = orjson.loads(message.data)
        return {
            answer["server"]["id"]: {each.get("authorized_user") for each in answer["data"]["connections"]}
        }
    return {}


async def connected(hub: Connection) -> AsyncIterator[Logins]:
    """Asks each server, and again whenever a machine comes or goes."""
    replies = wire.inbox(hub.machine, "census")
    heard = await hub.listen(replies, *wire.CONNECTION_EVENTS)
    by_server: dict[str, Logins] = {}
    while True:
        await hub.tell(wire.CONNECTIONS, orjson.dumps({"auth": True, "limit": 10_000}), replies)
        answered: dict[str, Logins] = {}
        is_stale, deadline = False, time.monotonic() + _ANSWER_SECONDS
        with suppress(TimeoutError):
            while True:
                message = await asyncio.wait_for(heard.get(), deadline - time.monotonic())
                is_stale |= message.subject != replies
                if answer := _answer(message):
                    answered |= answer
                    yield set().union(*(by_server | answered).values())
        if answered:
            by_server = answered
            yield set().union(*by_server.values())
        if answered and not is_stale:
            await heard.get()
