from fnmatch import fnmatchcase
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dia.core.work import overlap_index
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


wide_segments = segments | st.sampled_from(["abc", "abcd", "*bc*", "a?c", "ab*", "*.py", "a.py"])
wide_patterns = st.just("./") | st.builds(
    str.__add__, st.lists(wide_segments, min_size=1, max_size=14).map("/".join), st.sampled_from(["", "/"])
)


@effort(300)
@given(st.lists(st.tuples(patterns | wide_patterns, st.sampled_from("xyz")), max_size=12), st.booleans())
def test_the_index_finds_what_trying_each_pair_finds(held, gives_all):
    paths, holders = [path for path, _ in held], [holder for _, holder in held]
    tried = combinations(range(len(held)), 2)
    expected = {(i, j) for i, j in tried if holders[i] != holders[j] and overlap(paths[i], paths[j])}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlap_index, "ALL_PAIRS", 1000 if gives_all else 0)
        found = list(overlap_index.pairs(paths, holders))
    if gives_all:
        assert sorted(found) == sorted(expected)
    assert set(found) <= expected
    assert set().union(*found) == set().union(*expected)


@pytest.mark.parametrize("plain", ["src/m{0}/f{0}.py", "src/m{0}/", "same.py"])
@pytest.mark.parametrize(
    "glob",
    ["**/g{}.py", "*/m{}x/*.py", "**/g{}/*.py", "*.e{}", "*gen{}x*", "**/*_{}_*.py", "**", "src/*/g{}.*"],
)
def test_the_work_grows_with_the_claims_and_not_with_their_pairs(monkeypatch, plain, glob):
    tried = []
    monkeypatch.setattr(overlap_index, "overlap", lambda a, b: tried.append(a) or overlap(a, b))
    paths = [(plain if number % 4 else glob).format(number) for number in range(2000)]
    found = list(overlap_index.pairs(paths, [f"s{number % 50}" for number in range(2000)]))
    assert len(found) <= len(tried) <= 2 * 2000 + overlap_index.ALL_PAIRS
