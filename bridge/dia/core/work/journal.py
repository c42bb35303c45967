"""An append-only log of events about records. A snapshot of the open ones keeps reading it cheap."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Generic, Literal, TypedDict, TypeVar

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.store import layout, locks
from dia.core.store.files import damaged
from dia.core.store.layout import Folder
from dia.core.store.store import BOM, Store

R = TypeVar("R")
Event = dict[str, Any]

LOG_LIMIT = 512 << 20
# Lines cost more than bytes. Past this many, they must on average be as long as an event.
MANY_LINES = 1_000_000
SHORTEST_EVENT = 64
SNAPSHOT_LIMIT = 16 << 20
BLOCK = 64 << 10
LONGEST_LINE = 4 << 20
# How far the log may run ahead of its snapshot.
LONGEST_TAIL = 8 << 10
MOST_NOTES = 20
_CURES = {"claims": "`dia gc` compacts it.", "tasks": "Move it out of the store, which starts an empty one."}


class _Snapshot(TypedDict):
    inode: int
    modified: int
    offset: int
    last_bytes: str
    lines: int
    damaged_lines: list[int]
    records: dict[str, Any]


def _blocks(fd: int, start: int, end: int) -> Iterator[bytes]:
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
    for block in _blocks(fd, 0, end):
        *whole, rest = block.split(b"\n")
        yield from (line + b"\n" for line in whole)
        if rest:
            yield rest


def _event(line: bytes) -> Event | None:
    """None for a blank line and for an event about no record. Raises ValueError for a damaged line."""
    line = line.removeprefix(BOM)
    event = orjson.loads(line) if line.strip() else {}
    if not isinstance(event, dict):
        raise ValueError("not a JSON object")
    return event if isinstance(event.get("id"), str) else None


def _last_bytes(fd: int, offset: int) -> str:
    return os.pread(fd, min(offset, 64), max(0, offset - 64)).hex()


class Journal(Generic[R]):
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
    ) -> None:
        self.action, self.folder, self.name, self.shape = action, folder, name, shape
        # `apply` gives a record after an event. It returns the record itself for an unknown event.
        self.apply, self.is_open = apply, is_open
        # Whether an event can change a finished record, and which records an open one needs at hand.
        self.needs_history, self.refers_to = needs_history, refers_to

    @contextmanager
    def _opened(self, store: Store) -> Iterator[tuple[int, os.stat_result]]:
        fd = store.open(self.folder, self.name, os.O_RDONLY)
        try:
            with store.explaining(self.folder, self.name):
                status = os.fstat(fd)
                if status.st_size > LOG_LIMIT:
                    raise damaged(store.path(self.folder, self.name), f"over {LOG_LIMIT >> 20} MiB")
                yield fd, status
        finally:
            os.close(fd)

    def _take(self, records: dict[str, R], event: Event) -> None:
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
        for block in _blocks(fd, 0, end if ids else 0):
            if any(needle in block for needle in needles):
                for line in block.split(b"\n"):
                    with suppress(ValueError):
                        if (event := _event(line)) and event["id"] in ids:
                            self._take(records, event)
        return records

    def _saved(self, store: Store, fd: int, status: os.stat_result) -> _Snapshot | None:
        saved = store.load_derived(layout.CACHE, self.action, _Snapshot, SNAPSHOT_LIMIT)
        if not saved or saved["inode"] != status.st_ino:
            return None
        if not 0 <= saved["lines"] <= saved["offset"] <= status.st_size:
            return None
        if saved["offset"] == status.st_size and saved["modified"] != status.st_mtime_ns:
            return None
        with suppress(ValueError):
            for record_id, record in saved["records"].items():
                conform(record, self.shape)
                if record["id"] != record_id:
                    return None
            return saved if saved["last_bytes"] == _last_bytes(fd, saved["offset"]) else None
        return None

    def _fold(self, fd: int, end: int, state: _Snapshot) -> bool:
        """Brings `state` up to `end`. Returns whether that took a search of what came before."""
        start, records, searched = state["offset"], state["records"], False
        changed: set[str] = set()
        for block in _blocks(fd, start, end):
            events = []
            for line in block.removesuffix(b"\n").split(b"\n"):
                state["lines"] += 1
                try:
                    if event := _event(line):
                        events.append((state["lines"], event))
                except ValueError:
                    state["damaged_lines"].append(state["lines"])
            if start:
                first_events = {event["id"]: event for _, event in reversed(events)}
                needed = {key for key, event in first_events.items() if self.needs_history(event)}
                if missing := needed - records.keys():
                    records |= self._recall(fd, start, missing)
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
            needed = {other for key in changed & records.keys() for other in self.refers_to(records[key])}
            if missing := needed - records.keys():
                records |= self._recall(fd, end, missing)
                searched = True
        state["offset"] = end
        return searched

    def _still_needed(self, records: dict[str, R], now: float) -> dict[str, R]:
        needed = {record_id for record_id, record in records.items() if self.is_open(record, now)}
        needed |= {other for record_id in needed for other in self.refers_to(records[record_id])}
        return {record_id: record for record_id, record in records.items() if record_id in needed}

    def read(self, store: Store, *, history: bool = False) -> tuple[dict[str, R], int]:
        """The open records and those that they refer to, or with `history` all; and the number of lines."""
        with suppress(FileNotFoundError), self._opened(store) as (fd, status):
            size = status.st_size
            state = (None if history else self._saved(store, fd, status)) or {
                "inode": status.st_ino,
                "modified": 0,
                "offset": 0,
                "last_bytes": "",
                "lines": 0,
                "damaged_lines": [],
                "records": {},
            }
            tail = size - state["offset"]
            searched = self._fold(fd, size, state)
            for number in state["damaged_lines"][:MOST_NOTES]:
                store.note(
                    f"{store.path(self.folder, self.name)} is damaged at line {number}, which is skipped"
                )
            if not history:
                state["records"] = self._still_needed(state["records"], store.now())
                state["modified"], state["last_bytes"] = status.st_mtime_ns, _last_bytes(fd, size)
                if (searched or tail > LONGEST_TAIL) and state["last_bytes"].endswith("0a"):
                    with store.if_writable():
                        store.save_derived(layout.CACHE, self.action, state)
            return state["records"], state["lines"]
        return {}, 0

    def recall(self, store: Store, ids: Iterable[str]) -> dict[str, R]:
        with suppress(FileNotFoundError), self._opened(store) as (fd, status):
            return self._recall(fd, status.st_size, set(ids))
        return {}

    def has_op(self, store: Store, op: str) -> bool:
        with suppress(FileNotFoundError), self._opened(store) as (fd, status):
            ending = f'"op":"{op}"}}'.encode()
            return any(ending in block for block in _blocks(fd, 0, status.st_size))
        return False

    @contextmanager
    def writing(self, store: Store) -> Iterator["Writer"]:
        """Holds the log's lock, so that what is read inside is still true when it is appended to."""
        with locks.held(store, self.folder, self.name) as fd:
            yield Writer(store, self, fd)

    def compact(self, store: Store, keep: set[str], known_events: Sequence[str], *, dry_run: bool) -> int:
        """Leaves the last event of each record in `keep`, damaged lines and unknown events. Hold the lock."""
        dropped: set[int] = set()
        last: dict[str, int] = {}
        with suppress(FileNotFoundError), self._opened(store) as (fd, status):
            for number, line in enumerate(_lines(fd, status.st_size)):
                with suppress(ValueError):
                    if (event := _event(line)) and event.get("event") in known_events:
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
        self._store, self._journal, self._fd = store, journal, fd

    def _write(self, events: Sequence[Event]) -> None:
        store, journal = self._store, self._journal
        size = os.fstat(self._fd).st_size
        lines = b"".join(orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE) for event in events)
        if size + len(lines) >= LOG_LIMIT:
            where = store.path(journal.folder, journal.name)
            raise DiaError("E_TOO_LARGE", f"{where} is full ({LOG_LIMIT >> 20} MiB)", _CURES[journal.action])
        store.append(self._fd, lines, journal.folder, journal.name)
        if size == 0:
            store.sync(journal.folder)

    def append(self, events: Sequence[Event], letters: Sequence[Letter] = ()) -> None:
        """The letters are sent if and only if the events land, even across a crash."""
        store = self._store
        events = [{"ts": store.stamp(), **event} for event in events]
        if not letters:
            self._write(events)
            return
        from dia.core.mail import sending

        op = events[-1]["op"] = os.urandom(6).hex()
        keyed: list[Letter] = [letter | {"key": f"{op}:{letter['key']}"} for letter in letters]
        with intents.noted(store, {"action": self._journal.action, "subject": op, "letters": keyed}):
            self._write(events)
            for letter in keyed:
                sending.post(store, letter)
