"""A file has one name, from wherever and however it is typed."""

import unicodedata
from itertools import permutations

import orjson
import pytest

from dia.core.base.errors import DiaError
from dia.core.sessions import paths, repo
from dia.core.work import claims, edits
from dia.live import file_warnings


def claimed(machine, *words, cwd=None):
    return [claim["path"] for claim in machine.json("api", "claim", *words, cwd=cwd)["claims"]]


def covered(machine, cwd, typed):
    place = paths.locate(machine.store, str(cwd), str(typed), anywhere=True)
    return bool(claims.covering(machine.store, "web", place))


@pytest.fixture
def api(peers):
    """A repository in a folder of repositories, with a worktree and another repository inside it."""
    root = peers.repository(peers.project / "api")
    peers.git("worktree", "add", root / ".claude/worktrees/x", cwd=root)
    peers.repository(root / "vendor/lib")
    (root / "src").mkdir()
    return root


def test_every_way_to_one_file_meets_every_other(peers, api):
    ways = [
        (api, "src/a.py"),
        (api / "src", "a.py"),
        (api, ".claude/worktrees/x/src/a.py"),
        (api / ".claude/worktrees/x", "src/a.py"),
        (api.parent, "api/src/a.py"),
        (api / "vendor/lib", "../../src/a.py"),
        (peers.home, str(api / "src/a.py")),
    ]
    for (here, typed), (there, other) in permutations(ways, 2):
        assert claimed(peers, typed, cwd=here) == ["src/a.py"]
        assert covered(peers, there, other)
        assert not covered(peers, api, "vendor/lib/src/a.py")
        assert len(peers.json("web", "claims", other, cwd=there)) == 1
        assert len(peers.json("api", "unclaim", other, cwd=there)) == 1


@pytest.mark.parametrize(
    ("here", "typed", "there", "edited"),
    [
        ("api", ".claude/worktrees/x/src/a.py", "api/.claude/worktrees/x", "src/a.py"),
        (".", "api/src/a.py", "api", "src/a.py"),
        ("api", "Src/A.py", ".", "api/src/a.py"),
    ],
)
def test_an_edit_of_that_very_file_is_warned_of(peers, api, here, typed, there, edited):
    peers.git("config", "core.ignorecase", "true", cwd=api)
    claimed(peers, typed, cwd=peers.project / here)
    warning = file_warnings.touched(peers.store, "web", str(peers.project / there), [edited], edited=True)
    assert "claimed by api" in warning


@pytest.mark.parametrize("typed", [".", "*/src", "**/*.py"])
def test_a_claim_on_a_folder_of_repositories_covers_their_files(peers, api, typed):
    claimed(peers, typed)
    assert covered(peers, api, "src/a.py")


def test_a_claim_on_a_repository_stops_at_one_inside_it(peers, api):
    claimed(peers, ".", cwd=api)
    assert not covered(peers, api, "vendor/lib/a.py")


def test_a_claim_from_before_a_worktree_was_made_covers_its_file(peers, api):
    claimed(peers, "trees/y/a.py", cwd=api)
    peers.git("worktree", "add", "trees/y", cwd=api)
    assert covered(peers, api / "trees/y", "a.py")
    assert len(peers.json("api", "unclaim", "trees/y/a.py", cwd=api)) == 1


def test_outside_git_claims_and_edits_meet_from_different_folders(peers):
    inner = peers.project / "notes"
    inner.mkdir()
    for here, typed, there, other in [
        (inner, "a.md", peers.project, "notes/a.md"),
        (peers.project, "notes/b.md", inner, "b.md"),
    ]:
        claimed(peers, typed, cwd=here)
        assert covered(peers, there, other)
        edits.editors(peers.store, "api", paths.locate(peers.store, str(here), typed))
        assert edits.editors(peers.store, "web", paths.locate(peers.store, str(there), other)) == ["api"]


def test_a_task_touches_only_its_own_repository(peers, api):
    def within(cwd, typed):
        return paths.within(peers.store, repo.find(peers.store, str(cwd)), str(cwd), [typed])

    assert within(api, ".claude/worktrees/x/a.py") == ["a.py"]
    assert within(api.parent, "api/a.py") == ["api/a.py"]
    with pytest.raises(DiaError, match="belongs to another repository"):
        within(api, "vendor/lib/a.py")


@pytest.mark.parametrize("is_set", [True, False])
@pytest.mark.parametrize(
    ("setting", "first", "second"),
    [
        ("ignorecase", "Src/API.py", "src/api.py"),
        ("ignorecase", "SRC/É*.PY", "src/été.py"),
        ("precomposeunicode", "café.py", unicodedata.normalize("NFD", "café.py")),
        ("precomposeunicode", unicodedata.normalize("NFD", "한글/"), "한글/a.py"),
    ],
)
def test_names_that_git_takes_for_one_file_meet(peers, setting, first, second, is_set):
    peers.repository(peers.project)
    peers.git("config", f"core.{setting}", str(is_set))
    claimed(peers, first)
    assert covered(peers, peers.project, second) == is_set
    assert bool(peers.json("web", "claim", second)["overlaps"]) == is_set
    assert len(list(claims.overlapping(peers.store, claims.read(peers.store)))) == is_set


def test_another_case_renews_and_releases_the_same_claim(peers):
    peers.repository(peers.project)
    peers.git("config", "core.ignorecase", "true")
    assert claimed(peers, "A.py", "a.PY") == ["a.PY"]
    claimed(peers, "a.py")
    assert len(peers.json("api", "unclaim", "A.PY")) == 1
    assert peers.json("api", "claims") == []
    edits.editors(peers.store, "api", paths.locate(peers.store, str(peers.project), "A.py"))
    assert edits.editors(peers.store, "web", paths.locate(peers.store, str(peers.project), "a.py")) == ["api"]


def test_outside_git_the_file_system_says_whether_case_counts(peers):
    claimed(peers, "A.md")
    other_case = peers.project.with_name("PROJECT")
    if not other_case.exists():
        assert not covered(peers, peers.project, "a.md")
        other_case.symlink_to(peers.project)
    assert covered(peers, peers.project, "a.md")


@pytest.fixture
def files(peers):
    peers.repository(peers.project)
    for name in (
        "a.py",
        "b.py",
        "src/c.py",
        "src/d.py",
        "my notes.md",
        "x,y.csv",
        "app/[id].tsx",
        "Makefile",
    ):
        (peers.project / name).parent.mkdir(exist_ok=True)
        (peers.project / name).touch()
    return peers


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[
            (typed, ["a.py", "b.py"])
            for typed in ("a.py,b.py", "a.py, b.py", "a.py b.py", "a.py\nb.py\n", "a.py;b.py", "{a,b}.py")
        ],
        *[(typed, ["a.py", "b.py"]) for typed in ("[ab].py", '["a.py", "b.py"]', "./a.py,./b.py")],
        *[
            (typed, ["src/c.py"])
            for typed in ("src/c.py,", " src/c.py", "src/c.py\r", "@src/c.py", "`src/c.py`", "src\\c.py")
        ],
        *[
            (f"src/c.py{at}", ["src/c.py"])
            for at in (":12", ":12-20", ":12:4:", "#L3-L9", "::test_it", ":main")
        ],
        ("a.py,new.py", ["a.py", "new.py"]),
        ("new.py,newer.py", ["new.py", "newer.py"]),
        ("Makefile,src", ["Makefile", "src"]),
        ("a.py,src/{c,d}.py", ["a.py", "src/c.py", "src/d.py"]),
        ("src/*.{js,ts}", ["src/*.js", "src/*.ts"]),
        ("src/*.py,*.md", ["src/*.py", "*.md"]),
        ("my notes.md,a.py", ["my notes.md", "a.py"]),
        ("my\\ notes.md", ["my notes.md"]),
        *[
            (typed, [typed])
            for typed in (
                "x,y.csv",
                "p,q.csv",
                "new notes.md",
                "copy of a.py",
                "app/[id].tsx",
                "app/[new].tsx",
            )
        ],
    ],
)
def test_a_word_is_read_as_it_was_meant(files, typed, meant):
    assert claimed(files, typed) == meant
    assert {claim["path"] for claim in files.json("web", "claims", typed)} == set(meant)
    assert [claim["path"] for claim in files.json("api", "unclaim", typed)] == meant


def test_a_home_or_a_url_is_read_as_a_path(files, monkeypatch):
    monkeypatch.setenv("HOME", str(files.project.parent))
    assert claimed(files, "~/project/a.py", (files.project / "my notes.md").as_uri()) == [
        "a.py",
        "my notes.md",
    ]


@pytest.mark.parametrize("typed", ["src/c.py", "/src/c.py"])
def test_a_path_from_the_root_typed_elsewhere_is_refused_with_the_right_one(files, typed):
    refusal = files.refusal("api", "claim", typed, cwd=files.project / "src")
    assert (refusal.code, "give c.py instead" in refusal.hint) == ("E_CLAIM_PATH", True)
    assert claimed(files, "./src/c.py", cwd=files.project / "src") == ["src/src/c.py"]


def test_braces_without_end_are_refused(files):
    assert files.outcome("api", "claim", "{a,b}" * 100) == "E_TOO_LARGE"


def test_a_stored_claim_on_the_word_itself_can_be_released(files):
    (claim,) = files.json("api", "claim", "a.py")["claims"]
    with (files.root / "collab/claims.jsonl").open("ab") as log:
        log.write(orjson.dumps({"event": "claim", **claim, "path": "a.py,b.py"}) + b"\n")
    assert len(files.json("api", "unclaim", "a.py,b.py")) == 1
