"""An append-only log of events about records. A snapshot of the open ones keeps reading it cheap."""

import errno
import os
import re
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Literal

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.store import layout, locks
from dia.core.store.files import damaged
from dia.core.store.layout import Folder
from dia.core.store.store import BOM, Store
from dia.core.work import snapshot
from dia.core.work.snapshot import Place, Records

Event = dict[str, Any]

LOG_LIMIT = 512 << 20
# Lines cost more than bytes. Past this many, they must on average be as long as an event.
MANY_LINES = 1_000_000
SHORTEST_EVENT = 64
BLOCK = 64 << 10
LONGEST_LINE = 4 << 20
# How far the log may run ahead of its snapshot.
LONGEST_TAIL = 8 << 10
MOST_NOTES = 20
# How many closed records a snapshot may carry.
MOST_CLOSED = 100
_CURES = {"claims": "`dia gc` compacts it.", "tasks": "Move it out of the store, which starts an empty one."}


def blocks_of(fd: int, start: int, end: int) -> Iterator[bytes]:
    """Runs of whole lines. It leaves the file's position alone, so one walk may run inside another."""
    lines, first = 0, start
    while block := os.pread(fd, min(BLOCK, end - start), start):
        if len(block) == BLOCK and b"\n" not in block:
            block = os.pread(fd, min(LONGEST_LINE, end - start), start)
        block = block[: block.rfind(b"\n") + 1] or block
        start, lines = start + len(block), lines + block.count(b"\n")
        if lines > max(MANY_LINES, (start - first) // SHORTEST_EVENT):
            raise OSError(errno.EINVAL, f"over {MANY_LINES} lines, too short to be events")
        yield block


def _lines(fd: int, end: int) -> Iterator[bytes]:
    for block in blocks_of(fd, 0, end):
        *whole, rest = block.split(b"\n")
        yield from (line + b"\n" for line in whole)
        if rest:
            yield rest


def event_of(line: bytes) -> Event | None:
    """None for a blank line and for an event about no record. Raises ValueError for a damaged line."""
    line = line.removeprefix(BOM)
    event = orjson.loads(line) if line.strip() else {}
    if not isinstance(event, dict):
        raise ValueError("not a JSON object")
    return event if isinstance(event.get("id"), str) else None


def _last_bytes(fd: int, offset: int) -> str:
    return os.pread(fd, min(offset, 64), max(0, offset - 64)).hex()


class Journal[R]:
    def __init__(
        self,
        action: Literal["claims", "tasks"],
        folder: Folder,
        name: str,
        shape: type[R],
        apply: Callable[[R | None, Event], R | None],
        is_open: Callable[[R, float], bool],
        needs_history: Callable[[Event], bool] = lambda event: False,
        refers_to: Callable[[R], list[str]] = lambda record: [],
        brief: Callable[[R], str] = lambda record: "",
    ) -> None:
        self.action, self.folder, self.name, self.shape = action, folder, name, shape
        # `apply` gives a record after an event. It returns the record itself for an unknown event.
        self.apply, self.is_open = apply, is_open
        # Whether an event can change a finished record, and which records an open one needs at hand.
        self.needs_history, self.refers_to = needs_history, refers_to
        self.brief, self._snapshot_name = brief, f"{action}.snapshot"

    @contextmanager
    def opened(self, store: Store) -> Iterator[tuple[int, os.stat_result]]:
        fd = store.open(self.folder, self.name, os.O_RDONLY)
        try:
            with store.explaining(self.folder, self.name):
                status = os.fstat(fd)
                if status.st_size > LOG_LIMIT:
                    raise damaged(store.path(self.folder, self.name), f"over {LOG_LIMIT >> 20} MiB")
                yield fd, status
        finally:
            os.close(fd)

    def _take(self, records: MutableMapping[str, R], event: Event) -> None:
        before = records.get(event["id"])
        try:
            after = self.apply(before, event)
        except (KeyError, TypeError) as error:
            raise ValueError(str(error)) from None
        if after is None:
            records.pop(event["id"], None)
        elif after is not before:
            records[event["id"]] = conform(after, self.shape)

    def _recall(self, fd: int, end: int, ids: set[str]) -> dict[str, R]:
        """Finished records, found by searching the log's bytes, which is far quicker than parsing them."""
        records: dict[str, R] = {}
        needles = [record_id.encode() for record_id in ids] if len(ids) < 50 else [b""]
        for block in blocks_of(fd, 0, end if ids else 0):
            if any(needle in block for needle in needles):
                for line in block.split(b"\n"):
                    with suppress(ValueError):
                        if (event := event_of(line)) and event["id"] in ids:
                            self._take(records, event)
        return records

    def _saved(self, store: Store, stack: ExitStack, fd: int) -> tuple[Records[R], Place] | None:
        def from_log() -> dict[str, R]:
            with store.if_writable():
                store.remove(layout.CACHE, self._snapshot_name)
            return self._recall(fd, place["offset"], set(records))

        status, records = os.fstat(fd), Records(self.shape, self.brief, from_log)
        try:
            saved = store.open(layout.CACHE, self._snapshot_name, os.O_RDONLY)
            stack.callback(os.close, saved)
            place = records.attach(saved)
        except OSError, ValueError, DiaError:
            return None
        fits = (
            place["inode"] == status.st_ino
            and 0 <= place["lines"] <= place["offset"] <= status.st_size
            and (place["offset"] < status.st_size or place["modified"] == status.st_mtime_ns)
            and place["last_bytes"] == _last_bytes(fd, place["offset"])
        )
        return (records, place) if fits else None

    def _fold(self, fd: int, end: int, records: Records[R], state: Place) -> bool:
        """Brings the records up to `end`. Returns whether that took a search of what came before."""
        start, searched = state["offset"], False
        changed: set[str] = set()
        for block in blocks_of(fd, start, end):
            events = []
            for line in block.removesuffix(b"\n").split(b"\n"):
                state["lines"] += 1
                try:
                    if event := event_of(line):
                        events.append((state["lines"], event))
                except ValueError:
                    state["damaged_lines"].append(state["lines"])
            if start:
                first_events = {event["id"]: event for _, event in reversed(events)}
                needed = {key for key, event in first_events.items() if self.needs_history(event)}
                if missing := {key for key in needed if key not in records}:
                    records.update(self._recall(fd, start, missing))
                    searched = True
                changed |= first_events.keys()
            for number, event in events:
                try:
                    self._take(records, event)
                except ValueError:
                    state["damaged_lines"].append(number)
            del state["damaged_lines"][MOST_NOTES:]
        if start:
            # A record that was opened again may refer to finished ones that are long out of sight.
            kept = filter(None, map(records.get, changed))
            if missing := {key for record in kept for key in self.refers_to(record) if key not in records}:
                records.update(self._recall(fd, end, missing))
                searched = True
        return searched

    def _still_needed(self, records: dict[str, R], now: float) -> dict[str, R]:
        needed = {record_id for record_id, record in records.items() if self.is_open(record, now)}
        needed |= {other for record_id in needed for other in self.refers_to(records[record_id])}
        return {record_id: record for record_id, record in records.items() if record_id in needed}

    @contextmanager
    def _folded(
        self, store: Store, history: bool
    ) -> Iterator[tuple[Records[R], int, Callable[[dict[str, R]], None]]]:
        """The records, the number of lines, and a function that saves those it is given as the snapshot."""
        with ExitStack() as stack:
            records = Records(self.shape, self.brief)
            try:
                fd, status = stack.enter_context(self.opened(store))
            except FileNotFoundError:
                yield records, 0, lambda needed: None
                return
            place = Place(inode=status.st_ino, modified=0, offset=0, last_bytes="", lines=0, damaged_lines=[])
            if not history and (saved := self._saved(store, stack, fd)):
                records, place = saved
            size = status.st_size

            def save(needed: dict[str, R]) -> None:
                if (last_bytes := _last_bytes(fd, size)).endswith("0a"):
                    end: Place = place | {
                        "offset": size,
                        "modified": status.st_mtime_ns,
                        "last_bytes": last_bytes,
                    }
                    with store.if_writable():
                        store.write(
                            layout.CACHE,
                            self._snapshot_name,
                            snapshot.encode(end, needed, self.brief),
                            sync=False,
                        )

            is_due = self._fold(fd, size, records, place) or size - place["offset"] > LONGEST_TAIL
            for number in place["damaged_lines"][:MOST_NOTES]:
                where = store.path(self.folder, self.name)
                store.note(f"{where} is damaged at line {number}, which is skipped")
            if is_due and not history:
                save(self._still_needed(records.whole(), store.now()))
            yield records, place["lines"], save

    def read(self, store: Store, *, history: bool = False) -> tuple[dict[str, R], int]:
        """The open records and those that they refer to, or with `history` all; and the number of lines."""
        with self._folded(store, history) as (records, lines, save):
            whole = records.whole()
            needed = whole if history else self._still_needed(whole, store.now())
            # Records also close by expiring, which adds nothing to the log.
            if len(whole) - len(needed) > MOST_CLOSED:
                save(needed)
        return needed, lines

    @contextmanager
    def browsing(self, store: Store) -> Iterator[Records[R]]:
        """At least what `read` gives. A record is parsed only when it is asked for."""
        with self._folded(store, False) as (records, _, _):
            yield records

    def ids_starting(self, store: Store, prefix: str) -> list[str]:
        """Of all records, open or not."""
        with suppress(FileNotFoundError), self.opened(store) as (fd, status):
            pattern = re.compile(re.escape(f'"{prefix}').encode() + rb'[\w.-]*(?=")')
            blocks = blocks_of(fd, 0, status.st_size)
            found = {match[1:].decode() for block in blocks for match in pattern.findall(block)}
            return sorted(self._recall(fd, status.st_size, found))
        return []

    def recall(self, store: Store, ids: Iterable[str]) -> dict[str, R]:
        with suppress(FileNotFoundError), self.opened(store) as (fd, status):
            return self._recall(fd, status.st_size, set(ids))
        return {}

    def has_op(self, store: Store, op: str) -> bool:
        with suppress(FileNotFoundError), self.opened(store) as (fd, status):
            ending = f'"op":"{op}"}}'.encode()
            return any(ending in block for block in blocks_of(fd, 0, status.st_size))
        return False

    @contextmanager
    def writing(self, store: Store) -> Iterator[Writer]:
        """Holds the log's lock, so that what is read inside is still true when it is appended to."""
        with locks.held(store, self.folder, self.name) as fd:
            yield Writer(store, self, fd)

    def compact(self, store: Store, keep: set[str], known_events: Sequence[str], *, dry_run: bool) -> int:
        """Leaves the last event of each record in `keep`, damaged lines and unknown events. Hold the lock."""
        dropped: set[int] = set()
        last: dict[str, int] = {}
        with suppress(FileNotFoundError), self.opened(store) as (fd, status):
            for number, line in enumerate(_lines(fd, status.st_size)):
                with suppress(ValueError):
                    if (event := event_of(line)) and event.get("event") in known_events:
                        self._take({}, event)
                        dropped.add(number)
                        if event["id"] in keep:
                            last[event["id"]] = number
            dropped -= set(last.values())
            if dropped and not dry_run:
                lines = enumerate(_lines(fd, status.st_size))
                store.write(self.folder, self.name, (line for number, line in lines if number not in dropped))
                store.sync(self.folder)
        return len(dropped)


class Writer:
    def __init__(self, store: Store, journal: Journal[Any], fd: int) -> None:
        self.store, self.journal, self._fd = store, journal, fd

    def append(self, events: Sequence[Event]) -> None:
        store, journal = self.store, self.journal
        size = os.fstat(self._fd).st_size
        stamped = ({"ts": store.stamp(), **event} for event in events)
        lines = b"".join(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE) for event in stamped)
        if size + len(lines) >= LOG_LIMIT:
            where = store.path(journal.folder, journal.name)
            raise DiaError("E_TOO_LARGE", f"{where} is full ({LOG_LIMIT >> 20} MiB)", _CURES[journal.action])
        store.append(self._fd, lines, journal.folder, journal.name)
        if size == 0:
            store.sync(journal.folder)
