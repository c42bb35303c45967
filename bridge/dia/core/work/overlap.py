"""Whether two claimed paths can cover one file. No I/O.

`*` and `?` stay inside one segment, `**` spans folders, and a path covers all that lies below it.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import takewhile

# The walk's cost is the product of the two lengths. Past this, only what precedes a wildcard is compared.
MOST_WORK = 200 * 200


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path


def _meet(a: Sequence[str], b: Sequence[str], steps: Callable[[int, int], list[tuple[int, int]]]) -> bool:
    """Walks both patterns at once, looking for a way to the end of both."""
    seen, pending = {(0, 0)}, [(0, 0)]
    while pending:
        place = pending.pop()
        if place == (len(a), len(b)):
            return True
        fresh = set(steps(*place)) - seen
        seen |= fresh
        pending.extend(fresh)
    return False


@lru_cache(4096)
def _segments_meet(a: str, b: str) -> bool:
    if not is_glob(a + b):
        return a == b

    def steps(i: int, j: int) -> list[tuple[int, int]]:
        x, y = a[i : i + 1], b[j : j + 1]
        if "*" in (x, y):
            return [move for move, can in (((i + 1, j), x), ((i, j + 1), y)) if can]
        return [(i + 1, j + 1)] if x and y and (x == y or "?" in (x, y)) else []

    return _meet(a, b, steps)


def overlap(a: str, b: str) -> bool:
    """A trailing slash says that a path may be a folder, so that the other's `**` can lead through it."""
    left, right = a.rstrip("/").split("/"), b.rstrip("/").split("/")
    if ["."] in (left, right):
        return True

    def steps(i: int, j: int) -> list[tuple[int, int]]:
        if i == len(left) or j == len(right):
            return [(len(left), len(right))]
        if "**" not in (left[i], right[j]):
            return [(i + 1, j + 1)] if _segments_meet(left[i], right[j]) else []
        left_moves = left[i] == "**" or i + 1 < len(left) or a.endswith("/")
        right_moves = right[j] == "**" or j + 1 < len(right) or b.endswith("/")
        return [move for move, can in (((i + 1, j), left_moves), ((i, j + 1), right_moves)) if can]

    if not is_glob(a + b) or len(a) * len(b) > MOST_WORK:
        plain = takewhile(lambda pair: not is_glob("".join(pair)), zip(left, right, strict=False))
        return all(x == y for x, y in plain)
    return _meet(left, right, steps)
