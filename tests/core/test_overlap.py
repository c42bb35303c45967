from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dia.core.work.overlap import overlap
from tests.faults.effort import effort

segments = st.sampled_from(["a", "b", "ab", "*", "a*", "*b", "?", "??", "**"])
patterns = st.builds(
    str.__add__, st.lists(segments, min_size=1, max_size=3).map("/".join), st.sampled_from(["", "/"])
)
files = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=4)


def covers(pattern, file):
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(covers(pattern[1:], file[skipped:]) for skipped in range(len(file) + 1))
    return bool(file) and fnmatchcase(file[0], pattern[0]) and covers(pattern[1:], file[1:])


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("src/a", "src/a/b.py", True),
        ("src/a", "src/ab", False),
        (".", "src/a", True),
        ("src/*.py", "src/", True),
        ("src/*.py", "src/a*", True),
        ("src/*.py", "src/*.js", False),
        ("src/*.py", "src/deep/a.py", False),
        ("**/*.py", "src/deep/", True),
        ("**/*.py", "README.md", False),
        ("app/[id].tsx", "app/i.tsx", False),
        ("app/[id].tsx", "app/*.tsx", True),
        ("src/" + "*a" * 200, "src/" + "*b" * 200, True),
        ("src/" + "*a" * 200, "lib/" + "*a" * 200, False),
    ],
    ids=lambda value: str(value)[:16],
)
def test_examples(a, b, expected):
    assert overlap(a, b) is overlap(b, a) is expected


@effort(300)
@given(patterns, patterns)
def test_overlap_is_symmetric(a, b):
    assert overlap(a, b) == overlap(b, a)


@effort(300)
@given(patterns, patterns, files)
def test_two_claims_on_one_file_overlap(a, b, file):
    a, b = a.rstrip("/"), b.rstrip("/")
    assert overlap(f"{a}/", f"{b}/") or not (covers(a.split("/"), file) and covers(b.split("/"), file))
