"""Line ranges, from the patches that git prints with `-U0`. No I/O."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# The first and the last line of each.
Ranges = list[list[int]]

MOST_RANGES = 50
_HUNK = rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n((?:[-+\\].*\n)*)"


class Hunk(NamedTuple):
    # The old lines that it replaces. For an insertion both are the line that follows.
    start: int
    stop: int
    # Where its new lines are. A deletion has the line before it.
    first: int
    last: int
    text: bytes


def parse(patch: bytes) -> list[Hunk]:
    hunks = []
    for old, old_count, new, new_count, text in re.findall(_HUNK, patch):
        removed, added = int(old_count or 1), int(new_count or 1)
        start, first = int(old) + (removed == 0), max(1, int(new))
        hunks.append(Hunk(start, start + removed, first, first + max(0, added - 1), text))
    return hunks


def ranges(hunks: Iterable[Hunk]) -> Ranges:
    found: Ranges = []
    for hunk in hunks:
        if found and (hunk.first <= found[-1][1] + 1 or len(found) == MOST_RANGES):
            found[-1][1] = hunk.last
        else:
            found.append([hunk.first, hunk.last])
    return found


def colliding(ours: Sequence[Hunk], theirs: Sequence[Hunk]) -> Iterable[Hunk]:
    """Those of our hunks that git cannot merge: they touch one of theirs, and are not the same."""
    passed = 0
    for hunk in ours:
        while passed < len(theirs) and theirs[passed].stop < hunk.start:
            passed += 1
        if passed < len(theirs) and (other := theirs[passed]).start <= hunk.stop:
            is_same = (other.start, other.stop, other.text) == (hunk.start, hunk.stop, hunk.text)
            if not is_same:
                yield hunk


def in_words(found: Sequence[Sequence[int]], most: int = 5) -> str:
    """As in `lines 3, 10-12`."""
    parts = ["-".join(map(str, dict.fromkeys(each))) for each in found[:most]]
    noun = "line" if len(found) == 1 and len(set(found[0])) == 1 else "lines"
    return f"{noun} {', '.join(parts)}{', …' if len(found) > most else ''}" if found else ""
