"""Finds the overlapping paths among thousands, without trying each pair. No I/O.

A set of paths is an integer with one bit for each, so a glob walks through all paths at once. That walk
may find too many but never too few, and `overlap` has the last word.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import and_, or_

from dia.core.work.overlap import is_glob, overlap

# Up to this many pairs, all are given.
ALL_PAIRS = 1000
# The index ignores deeper segments, and characters further from a segment's ends.
_DEPTH = 12
_EDGE = 32


def _pieces(segment: str) -> list[str]:
    """The text between its wildcards, with a slash for its start and its end."""
    return re.split(r"[*?]", f"/{segment}/")


def _trigrams(segment: str) -> set[str]:
    return {piece[start : start + 3] for piece in _pieces(segment) for start in range(len(piece) - 2)}


def _edges(segment: str) -> tuple[str, str]:
    """What precedes its first wildcard, and backwards what follows its last."""
    pieces = _pieces(segment)
    return pieces[0][:_EDGE], pieces[-1][::-1][:_EDGE]


class _Edges:
    """Two segments can meet only if the edge of one begins with the other's."""

    def __init__(self) -> None:
        self._exactly: dict[str, int] = defaultdict(int)
        self._beginning: dict[str, int] = defaultdict(int)

    def add(self, edge: str, members: int) -> None:
        self._exactly[edge] |= members
        for length in range(1, len(edge) + 1):
            self._beginning[edge[:length]] |= members

    def agreeing(self, edge: str) -> int:
        shorter = (self._exactly.get(edge[:length], 0) for length in range(1, len(edge)))
        return reduce(or_, shorter, self._beginning.get(edge, 0))


class _Level:
    """The segments that the paths have at one depth."""

    def __init__(self, segments: dict[str, int], passable: int) -> None:
        self.members = reduce(or_, segments.values(), 0)
        self.spanning = segments.pop("**", 0)
        # Those that another path's `**` can lead through.
        self.passable = passable | self.spanning
        self._segments, self._plain = segments, 0
        self._by_trigram: dict[str, int] = defaultdict(int)
        self._edges = _Edges(), _Edges()
        for segment, members in segments.items():
            if is_glob(segment):
                for edges, edge in zip(self._edges, _edges(segment), strict=True):
                    edges.add(edge, members)
            else:
                self._plain |= members
                for trigram in _trigrams(segment):
                    self._by_trigram[trigram] |= members
        self.meeting = cache(self._meeting)

    def _meeting(self, segment: str) -> int:
        start, end = map(_Edges.agreeing, self._edges, _edges(segment), strict=True)
        if not is_glob(segment):
            return self._segments.get(segment, 0) | (start & end)
        needed = (self._by_trigram.get(trigram, 0) for trigram in _trigrams(segment))
        return reduce(and_, needed, self._plain) | (start & end)


def _split(path: str) -> tuple[list[str], bool]:
    """Its segments, and whether it may be a folder."""
    segments = ["**"] if path.rstrip("/") == "." else path.rstrip("/").split("/")
    return segments[:_DEPTH], path.endswith("/") or len(segments) > _DEPTH


class Index:
    def __init__(self, paths: Sequence[str]) -> None:
        self._all = (1 << len(paths)) - 1
        segments: list[dict[str, int]] = [defaultdict(int) for _ in range(_DEPTH)]
        passable = [0] * _DEPTH
        for number, (parts, is_folder) in enumerate(map(_split, paths)):
            for depth, part in enumerate(parts):
                segments[depth][part] |= 1 << number
                if is_folder or depth + 1 < len(parts):
                    passable[depth] |= 1 << number
        self._levels = [_Level(*each) for each in zip(segments, passable, strict=True) if each[0]]

    def candidates(self, path: str) -> int:
        """The walk of `overlap`, for all paths at once. `here[depth]` holds those that can be that far."""
        parts, is_folder = _split(path)
        found, here = 0, [self._all] + [0] * len(self._levels)
        for number, part in enumerate(parts):
            ahead = [0] * len(here)
            for depth, level in enumerate(self._levels):
                found |= here[depth] & ~level.members
                if not (going := here[depth] & level.members):
                    continue
                if part == "**":
                    ahead[depth] |= going
                    here[depth + 1] |= going & level.passable
                    continue
                here[depth + 1] |= going & level.spanning
                ahead[depth + 1] |= going & level.meeting(part)
                if is_folder or number + 1 < len(parts):
                    ahead[depth] |= going & level.spanning
            found |= here[-1]
            here = ahead
        return reduce(or_, here, found)

    def near(self, path: str) -> Iterator[int]:
        """The positions of the candidates."""
        return (one.start() for one in re.finditer("1", f"{self.candidates(path):b}"[::-1]))


def _plain_candidates(paths: dict[int, str]) -> Iterator[tuple[int, int]]:
    """Each path without wildcards, and the set of those that it equals or lies below."""
    by_path: dict[str, int] = defaultdict(int)
    for number, path in paths.items():
        by_path[path] |= 1 << number
    for number, path in paths.items():
        above = (by_path.get(path[: slash.start()], 0) for slash in re.finditer("/", path))
        yield number, reduce(or_, above, by_path[path])


def pairs(paths: Sequence[str], holders: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The positions of overlapping paths with different holders.

    After `ALL_PAIRS`, a pair is given only if one of its paths has been in none so far.
    """
    held_by: dict[str, int] = defaultdict(int)
    for number, holder in enumerate(holders):
        held_by[holder] |= 1 << number
    bare = (path.rstrip("/") for path in paths)
    plain = {number: path for number, path in enumerate(bare) if not is_glob(path) and path != "."}
    candidates = dict(_plain_candidates(plain))
    if len(plain) < len(paths):
        index = Index(paths)
        candidates |= {
            number: index.candidates(path) for number, path in enumerate(paths) if number not in plain
        }
    given: set[tuple[int, int]] = set()
    named = 0
    for number, others in candidates.items():
        others &= ~held_by[holders[number]]
        while others:
            if len(given) >= ALL_PAIRS and named >> number & 1 and not (others := others & ~named):
                break
            other = (others & -others).bit_length() - 1
            others ^= 1 << other
            pair = (min(number, other), max(number, other))
            # Each of two globs has to have found the other.
            if pair in given or (other not in plain and not candidates[other] >> number & 1):
                continue
            if overlap(paths[number], paths[other]):
                given.add(pair)
                named |= 1 << number | 1 << other
                yield pair
