"""A journal's open records as of one place in its log. It is derived, and is read a record at a time.

The file has the length of its head, the `_Head`, and then a JSON list of the records.
"""

import os
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from itertools import accumulate
from typing import Any, TypedDict

import orjson

from dia.core.base.shapes import conform

HEAD_LIMIT = 16 << 20
RECORDS_LIMIT = 128 << 20
_LENGTH_DIGITS = 10
_FEW = 100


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
    # Each record's brief by its id, and where each ends. `conform` would be slow on so many items.
    briefs: Any
    ends: Any


class Records[R](MutableMapping[str, R]):
    """Records by id. `briefs` has a short text on each, by which to pick some without parsing all."""

    def __init__(
        self, shape: type[R], brief: Callable[[R], str], from_log: Callable[[], dict[str, R]] = dict
    ) -> None:
        """`from_log` gives the records anew if the snapshot turns out to be damaged."""
        self.briefs: dict[str, str] = {}
        self._shape, self._brief, self._from_log = shape, brief, from_log
        self._parsed: dict[str, R] = {}
        # Of the records in the file, in its order.
        self._ids: list[str] = []
        self._numbers: dict[str, int] = {}
        self._ends: list[int] = []
        self._fd = self._start = 0

    def attach(self, fd: int) -> Place:
        """Takes a snapshot's records, which can be read while `fd` is open. Raises ValueError."""
        length = int(os.pread(fd, _LENGTH_DIGITS, 0))
        if not 0 < length <= HEAD_LIMIT or os.fstat(fd).st_size > HEAD_LIMIT + RECORDS_LIMIT:
            raise ValueError("too large")
        head = conform(orjson.loads(os.pread(fd, length, _LENGTH_DIGITS)), _Head)
        briefs, ends = head["briefs"], head["ends"]
        if type(briefs) is not dict or type(ends) is not list or len(briefs) != len(ends):
            raise ValueError("no end for each brief")
        if set(map(type, briefs.values())) - {str}:
            raise ValueError("a brief is no text")
        self.briefs, self._ids, self._ends = briefs, list(briefs), ends
        self._fd, self._start = fd, _LENGTH_DIGITS + length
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

    def _number(self, record_id: str) -> int:
        """For a few records, searching the list is quicker than indexing it."""
        if not self._numbers and len(self._parsed) > _FEW:
            self._numbers = {key: number for number, key in enumerate(self._ids)}
        return self._numbers[record_id] if self._numbers else self._ids.index(record_id)

    def __getitem__(self, record_id: str) -> R:
        if record_id not in self._parsed and record_id in self.briefs and self._ids:
            try:
                number = self._number(record_id)
                # Each record has one character before it: a bracket or a comma.
                start = (self._ends[number - 1] if number else 0) + 1
                self._keep(record_id, self._read(start, self._ends[number]))
            except ValueError, TypeError:
                truth, self._ids = self._from_log(), []
                self._parsed = {key: truth[key] for key in self.briefs if key in truth} | self._parsed
        return self._parsed[record_id]

    def whole(self) -> dict[str, R]:
        with suppress(ValueError, KeyError, TypeError):
            is_needed = self._ids and len(self._parsed) < len(self.briefs)
            for found in self._read(0, self._ends[-1] + 1) if is_needed else ():
                if found["id"] in self.briefs and found["id"] not in self._parsed:
                    self._keep(found["id"], found)
        return {key: record for key in self.briefs if (record := self.get(key)) is not None}

    def __setitem__(self, record_id: str, record: R) -> None:
        self._parsed[record_id], self.briefs[record_id] = record, self._brief(record)

    def __delitem__(self, record_id: str) -> None:
        del self.briefs[record_id]
        self._parsed.pop(record_id, None)

    def __contains__(self, record_id: object) -> bool:
        return record_id in self.briefs

    def __iter__(self) -> Iterator[str]:
        return iter(self.briefs)

    def __len__(self) -> int:
        return len(self.briefs)


def encode[R](place: Place, records: dict[str, R], brief: Callable[[R], str]) -> bytes:
    parts = [orjson.dumps(record) for record in records.values()]
    ends = list(accumulate(len(part) + 1 for part in parts))
    head = _Head(place=place, briefs={key: brief(record) for key, record in records.items()}, ends=ends)
    line = orjson.dumps(head, option=orjson.OPT_APPEND_NEWLINE)
    return b"%*d%s[%s]\n" % (_LENGTH_DIGITS, len(line), line, b",".join(parts))
