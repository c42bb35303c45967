"""A journal's open records as of one place in its log. It is derived, and is read a record at a time.

The file has the length of its head, the `_Head`, and then a JSON list of the records.
"""

import os
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from itertools import accumulate
from typing import Any, TypedDict, TypeVar

import orjson

from dia.core.base.shapes import conform

R = TypeVar("R")

HEAD_LIMIT = 16 << 20
RECORDS_LIMIT = 128 << 20
_LENGTH_DIGITS = 10


class Place(TypedDict):
    """Where in which log the snapshot was taken."""

    inode: int
    modified: int
    offset: int
    last_bytes: str
    lines: int
    damaged_lines: list[int]


class _Head(TypedDict):
    place: Place
    # Three lists, each with an item for every record. Checking their items one by one would be slow.
    ids: Any
    briefs: Any
    ends: Any


class Records(MutableMapping[str, R]):
    """Records by id. `briefs` has a short text on each, by which to pick some without parsing all."""

    def __init__(
        self, shape: type[R], brief: Callable[[R], str], from_log: Callable[[], dict[str, R]] = dict
    ) -> None:
        """`from_log` gives the records anew if the snapshot turns out to be damaged."""
        self.briefs: dict[str, str] = {}
        self._shape, self._brief, self._from_log = shape, brief, from_log
        self._parsed: dict[str, R] = {}
        self._numbers: dict[str, int] = {}
        self._ends: list[int] = []
        self._fd = self._start = 0

    def attach(self, fd: int) -> Place:
        """Takes a snapshot's records, which can be read while `fd` is open. Raises ValueError."""
        length = int(os.pread(fd, _LENGTH_DIGITS, 0))
        if not 0 < length <= HEAD_LIMIT or os.fstat(fd).st_size > HEAD_LIMIT + RECORDS_LIMIT:
            raise ValueError("too large")
        head = conform(orjson.loads(os.pread(fd, length, _LENGTH_DIGITS)), _Head)
        ids, briefs, ends = head["ids"], head["briefs"], head["ends"]
        if not all(type(column) is list for column in (ids, briefs, ends)) or len(ids) != len(ends):
            raise ValueError("not three lists")
        if set(map(type, ids + briefs)) - {str} or set(map(type, ends)) - {int}:
            raise ValueError("an item of the wrong type")
        self.briefs = dict(zip(ids, briefs, strict=True))
        self._numbers = dict(zip(ids, range(len(ids)), strict=True))
        self._ends, self._fd, self._start = ends, fd, _LENGTH_DIGITS + length
        return head["place"]

    def _keep(self, record_id: str, found: Any) -> None:
        record = conform(found, self._shape)
        if found["id"] != record_id or self._brief(record) != self.briefs[record_id]:
            raise ValueError("not the record that the head names")
        self._parsed[record_id] = record

    def _read(self, start: int, end: int) -> Any:
        if not 0 <= start <= end <= RECORDS_LIMIT:
            raise ValueError("outside the file")
        return orjson.loads(os.pread(self._fd, end - start, self._start + start))

    def _replace_unparsed(self) -> None:
        unparsed, truth = self._numbers.keys() - self._parsed.keys(), self._from_log()
        self._parsed |= {record_id: truth[record_id] for record_id in unparsed & truth.keys()}
        self._numbers, self._ends = {}, []

    def __getitem__(self, record_id: str) -> R:
        if record_id not in self._parsed:
            number = self._numbers[record_id]
            try:
                # Each record has one character before it: a bracket or a comma.
                start = (self._ends[number - 1] if number else 0) + 1
                self._keep(record_id, self._read(start, self._ends[number]))
            except ValueError:
                self._replace_unparsed()
        return self._parsed[record_id]

    def whole(self) -> dict[str, R]:
        with suppress(ValueError, KeyError, TypeError):
            for found in self._read(0, self._ends[-1] + 1) if self._ends else ():
                if found["id"] in self._numbers and found["id"] not in self._parsed:
                    self._keep(found["id"], found)
        return {key: record for key in self.briefs if (record := self.get(key)) is not None}

    def __setitem__(self, record_id: str, record: R) -> None:
        self._parsed[record_id], self.briefs[record_id] = record, self._brief(record)

    def __delitem__(self, record_id: str) -> None:
        del self.briefs[record_id]
        self._parsed.pop(record_id, None)
        self._numbers.pop(record_id, None)

    def __contains__(self, record_id: object) -> bool:
        return record_id in self.briefs

    def __iter__(self) -> Iterator[str]:
        return iter(self.briefs)

    def __len__(self) -> int:
        return len(self.briefs)


def encode(place: Place, records: dict[str, R], brief: Callable[[R], str]) -> bytes:
    parts = [orjson.dumps(record) for record in records.values()]
    ends = list(accumulate(len(part) + 1 for part in parts))
    head = _Head(place=place, ids=list(records), briefs=list(map(brief, records.values())), ends=ends)
    line = orjson.dumps(head, option=orjson.OPT_APPEND_NEWLINE)
    return b"%*d%s[%s]\n" % (_LENGTH_DIGITS, len(line), line, b",".join(parts))
