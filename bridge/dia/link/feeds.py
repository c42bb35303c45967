"""What one of the hub's streams brings this machine, with none of it missed.

A consumer of nats-server 2.10 cannot be taken at its word. It counts as acknowledged what it sent just as a
connection ended, and after a kill it waits for good for word of messages that are gone. So the machine
notes how far it has really come, and fetches what was passed over.
"""

import asyncio
import base64
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import batched, pairwise
from typing import NamedTuple, TypedDict

import orjson

from dia.core.base import times
from dia.link import wire
from dia.link.connection import Connection, Msg, Refused
from dia.link.view import Signal, View

_PLACES = ("places",)
_LONGEST_PAUSE = 0.25
_REST_SECONDS = 1
# Servers that lose sight of each other can pass over a message while this machine stays connected.
_CLUSTER_LOOK_SECONDS = 120


class Item(NamedTuple):
    # Its place in the stream.
    number: int
    subject: str
    data: bytes
    # By the hub's clock.
    stored_at: float


def _delivered(message: Msg) -> Item:
    facts = message.metadata
    return Item(facts.sequence.stream, message.subject, message.data, facts.timestamp.timestamp())


async def stored(hub: Connection, stream: str, **request: object) -> Item:
    found = (await hub.ask(wire.stored_message(stream), orjson.dumps(request)))["message"]
    data = base64.b64decode(found.get("data", ""))
    return Item(found["seq"], found["subject"], data, times.instant(found["time"]))


# Returns those that are dealt with for good. The rest come again.
type Take = Callable[[Sequence[Item]], Sequence[Item]]


class _Place(TypedDict):
    # The stream's description, which is new each time that it is made.
    stream: str
    # This machine has taken all up to here.
    through: int


class Feed:
    def __init__(self, view: View, stream: str, take: Take, start_over: Callable[[], None]) -> None:
        """`start_over` is for a stream that is new to this machine, as when the hub has lost its data."""
        self._view, self._stream, self._take_items, self._start_over = view, stream, take, start_over
        self._place = view.folder.load_derived(_PLACES, stream, _Place) or _Place(stream="", through=0)
        # The numbers beyond that place which it has taken too.
        self._taken: set[int] = set()
        self._has_taken, self._is_looking = Signal(), asyncio.Lock()
        self._fetches = asyncio.Semaphore(wire.IN_FLIGHT)
        self._stuck_at, self._stuck_since = (0, 0), 0.0

    async def open(self, hub: Connection) -> None:
        info = await hub.ask(wire.stream_info(self._stream))
        description, last = info["config"]["description"], info["state"]["last_seq"]
        if description != self._place["stream"] or last < max(self._taken, default=self._place["through"]):
            self._start_over()
            self._move_to(_Place(stream=description, through=0))
            self._taken.clear()

    def _move_to(self, place: _Place) -> None:
        self._place = place
        self._view.folder.save_derived(_PLACES, self._stream, place)

    async def _acknowledge(self, hub: Connection, numbers: Sequence[int]) -> None:
        for number in numbers:
            await hub.tell(wire.acknowledgement(self._stream, hub.machine, number), b"")

    def _take(self, items: Sequence[Item]) -> list[int]:
        numbers = [item.number for item in self._take_items(items)]
        self._taken.update(numbers)
        self._has_taken.set()
        return numbers

    async def _receive(self, hub: Connection) -> None:
        async for batch in hub.batches(self._stream):
            taken = set(self._take(list(map(_delivered, batch))))
            await hub.acknowledge([each for each in batch if each.metadata.sequence.stream in taken])

    async def _next_stored(self, hub: Connection, start: int) -> Item:
        """With none, it is Refused. The newest is always kept, so that server is behind."""
        async with self._fetches:
            return await stored(hub, self._stream, seq=start, next_by_subj=">")

    async def _fill(self, hub: Connection, gap: range) -> bool:
        """Most gaps are empty: what lay there was replaced before it was delivered."""
        if not gap:
            return True
        try:
            item = await self._next_stored(hub, gap.start)
        except Refused:
            return False
        if item.number not in gap:
            return True
        if not (taken := self._take([item])):
            return False
        await self._acknowledge(hub, taken)
        # In halves, or a long run would take a round trip for each message.
        rest = range(item.number + 1, gap.stop)
        halves = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        return all(await asyncio.gather(*(self._fill(hub, half) for half in halves)))

    async def _take_passed_over(self, hub: Connection, end: int) -> None:
        if (through := self._place["through"]) >= end:
            return
        marks = sorted({through, *(number for number in self._taken if through < number <= end), end + 1})
        gaps = [range(before + 1, after) for before, after in pairwise(marks) if after > before + 1]
        if all(await asyncio.gather(*(self._fill(hub, gap) for gap in gaps))):
            self._move_to(self._place | {"through": end})
            self._taken = {number for number in self._taken if number > end}

    async def _free_if_stuck(self, hub: Connection, acknowledged: int, delivered: int) -> None:
        """Acknowledges what the consumer may be waiting for, and the stream no longer has."""
        if (acknowledged, delivered) != self._stuck_at:
            self._stuck_at, self._stuck_since = (acknowledged, delivered), time.monotonic()
        if time.monotonic() - self._stuck_since < 2 * _REST_SECONDS:
            return
        with suppress(Refused):
            while acknowledged < delivered:
                kept = (await self._next_stored(hub, acknowledged + 1)).number
                await self._acknowledge(hub, range(acknowledged + 1, min(kept, delivered + 1)))
                acknowledged = kept
        self._stuck_since = time.monotonic()

    async def _look(self, hub: Connection) -> tuple[int, bool]:
        """How far all is taken, and whether that is all that there is."""
        async with self._is_looking:
            info = await hub.ask(wire.consumer_info(self._stream, hub.machine))
            acknowledged, delivered = info["ack_floor"]["stream_seq"], info["delivered"]["stream_seq"]
            if is_awaited := info["num_ack_pending"] > 0:
                await self._free_if_stuck(hub, acknowledged, delivered)
            await self._take_passed_over(hub, end := acknowledged if is_awaited else delivered)
            through = min(end, self._place["through"])
            return through, not (is_awaited or info["num_pending"] or through < end)

    async def catch_up(self, hub: Connection) -> None:
        """Waits until this machine has taken all that the stream holds for it."""
        pause = 0.005
        while not (await self._look(hub))[1]:
            await asyncio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    async def _delete(self, hub: Connection, number: int) -> None:
        with suppress(Refused):
            await hub.ask(
                wire.message_deletion(self._stream), orjson.dumps({"seq": number, "no_erase": True})
            )

    async def _clear_before(self, hub: Connection, newest: int) -> None:
        """The newest stays, which is why a mailbox is no work queue.

        A server that is killed as a stream runs empty starts its numbers again, and then loses new mail.
        A purge would not outlast a kill.
        """
        oldest = (await hub.ask(wire.stream_info(self._stream)))["state"]["first_seq"]
        for numbers in batched(range(oldest, newest), wire.IN_FLIGHT, strict=False):
            await asyncio.gather(*(self._delete(hub, number) for number in numbers))

    async def _tend(self, hub: Connection) -> None:
        is_cluster = len(self._view.settings["urls"]) > 1
        while True:
            await asyncio.sleep(_REST_SECONDS)
            through, is_all = await self._look(hub)
            if self._stream == wire.mailbox(hub.machine):
                await self._clear_before(hub, through)
            if is_all:
                await self._has_taken.wait(_CLUSTER_LOOK_SECONDS if is_cluster else None)

    async def run(self, hub: Connection) -> None:
        """Call `open` first."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._receive(hub))
            group.create_task(self._tend(hub))
