"""dia says "conflict" exactly when `git merge` does."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import event, given
from hypothesis import strategies as st

from tests.faults.effort import effort
from tests.support import Machine
from tests.worktrees.team import Team, change

TEXT = {
    name: [f"{name} says {n}" for n in range(12)] for name in ("a.txt", "dir/b.txt", "dir/c.txt", "crlf.txt")
}
NAMES = [*TEXT, "image.bin"]
NEW_NAMES = ["new.txt", "dir/new.txt", "other/a b.txt"]
name, new_name, word = st.sampled_from(NAMES), st.sampled_from(NEW_NAMES), st.sampled_from(["x", "y"])
edit = st.tuples(st.sampled_from(["replace", "insert", "cut"]), name, st.integers(0, 5), word)
action = st.one_of(
    edit,
    edit,
    st.tuples(
        st.just("add"),
        st.sampled_from([*NEW_NAMES, "other", "a.txt"]),
        st.sampled_from(["x\n", "y\r\n", "\0", ""]),
    ),
    st.tuples(st.just("rename"), st.sampled_from([*NAMES, "dir"]), st.sampled_from([*NEW_NAMES, "moved"])),
    st.tuples(st.sampled_from(["delete", "line ends", "executable"]), name),
    st.tuples(st.sampled_from(["commit", "stage"])),
)


def act(team, folder, verb, *arguments):
    if verb in ("commit", "stage"):
        team.commit(folder) if verb == "commit" else team.git(folder, "add", "-A")
        return
    path = folder / arguments[0]
    if verb in ("add", "rename"):
        target = path if verb == "add" else folder / arguments[1]
        if (
            target.exists()
            or target.parent.is_file()
            or path in target.parents
            or (verb == "rename" and not path.exists())
        ):
            return
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(arguments[1].encode()) if verb == "add" else path.rename(target)
    elif not path.is_file():
        return
    elif verb == "delete":
        path.unlink()
    elif verb == "executable":
        path.chmod(0o755)
    elif verb == "line ends":
        data = path.read_bytes()
        path.write_bytes(data.replace(b"\r\n", b"\n") if b"\r" in data else data.replace(b"\n", b"\r\n"))
    else:
        lines, (_, number, text) = path.read_bytes().splitlines(keepends=True), arguments
        new = text.encode() + (b"\r\n" if b"\r" in b"".join(lines) else b"\n")
        lines[number : number + (verb != "insert")] = [] if verb == "cut" else [new]
        path.write_bytes(b"".join(lines))


def by_git(team, first, second):
    """Whether a real merge fails, and its unmerged files."""
    team.commit(first)
    try:
        team.git(first, "merge", team.commit(second))
    except subprocess.CalledProcessError as error:
        assert "CONFLICT" in error.stdout
        unmerged = team.git(first, "diff", "--name-only", "--diff-filter=U").splitlines()
        return True, {re.sub("~.*", "", path) for path in unmerged}
    return False, set()


@effort(60)
@given(
    st.lists(action, min_size=1, max_size=5),
    st.lists(action, min_size=1, max_size=5),
    st.sampled_from(["false", "true", "input"]),
)
def test_check_agrees_with_git_merge(ours, theirs, autocrlf):
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, HOME=scratch):
        team = Team(Machine(Path(scratch).resolve()))
        team.git(team.main, "config", "core.autocrlf", autocrlf)
        (team.main / "dir").mkdir()
        for path, lines in TEXT.items():
            end = "\r\n" if path == "crlf.txt" else "\n"
            (team.main / path).write_bytes("".join(line + end for line in lines).encode())
        (team.main / "image.bin").write_bytes(b"".join(b"\0\xff%d\n" % n for n in range(40)))
        team.commit(team.main)
        folders = [team.worktree(side) for side in ("ours", "theirs")]
        for folder, actions in zip(folders, (ours, theirs), strict=True):
            for each in actions:
                act(team, folder, *each)
        foreseen = {each["path"] for each in team.check()["conflicts"]}
        fails, unmerged = by_git(team, *folders)
        event(f"conflict: {fails}")
        assert bool(foreseen) == fails
        assert foreseen == unmerged or not unmerged


def rename(folder, name):
    (folder / "a.txt").rename(folder / name)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        (
            lambda f: change(f, 5, "x"),
            lambda f: change(f, 6, "y"),
            [("a.txt", "content", [[5, 5]], [[6, 6]])],
        ),
        (lambda f: change(f, 5, "x"), lambda f: change(f, 5, "x"), []),
        (lambda f: change(f, 5, "x"), lambda f: (f / "a.txt").unlink(), [("a.txt", "deleted", [[5, 5]], [])]),
        (lambda f: change(f, 5, "x"), lambda f: rename(f, "c.txt"), []),
        (
            lambda f: change(f, 5, "x"),
            lambda f: (change(f, 5, "y"), rename(f, "c.txt")),
            [("c.txt", "content", [[5, 5]], [[5, 5]])],
        ),
        (
            lambda f: (f / "新 n").write_text("1\n2\n"),
            lambda f: (f / "新 n").write_text("3\n"),
            [("新 n", "added", [[1, 2]], [[1, 1]])],
        ),
        (lambda f: (f / "n").write_text("1\n"), lambda f: (f / "n").write_text("1\n"), []),
        (lambda f: (f / "n").symlink_to("a.txt"), lambda f: (f / "n").symlink_to("a.txt"), []),
        (
            lambda f: (f / "a.txt").write_text("\0"),
            lambda f: change(f, 5, "x"),
            [("a.txt", "binary", [], [[5, 5]])],
        ),
    ],
    ids=[
        "adjacent",
        "same",
        "deleted",
        "renamed",
        "renamed and changed",
        "added",
        "added alike",
        "links",
        "binary",
    ],
)
def test_the_kind_and_the_lines(team, ours, theirs, expected):
    ours(team.worktree("ours"))
    theirs(team.worktree("theirs"))
    found = [(c["path"], c["kind"], c["lines"], c["other_lines"]) for c in team.check()["conflicts"]]
    assert found == [(p, k, a, [] if k == "binary" else b) for p, k, a, b in expected]


def test_a_new_file_that_the_other_side_then_commits_alike_does_not_conflict(team):
    api, web = team.worktree("api"), team.worktree("web")
    (api / "n").write_text("same\n")
    team.step("api", api)
    (web / "n").write_text("same\n")
    team.commit(web)
    assert team.conflicts() == []


def test_a_new_text_merges_with_an_empty_file_of_that_name(team):
    (team.worktree("api") / "n").write_text("text\n")
    (team.worktree("web") / "n").touch()
    assert team.conflicts() == []


def test_a_file_that_was_removed_and_is_back_untracked_merges_by_its_lines(team):
    api = team.worktree("api")
    team.git(api, "rm", "--cached", "a.txt")
    team.git(api, "commit", "-m", "Stop tracking it")
    change(api, 5, "api")
    change(team.worktree("web"), 20, "web")
    assert team.conflicts() == []


def test_ignored_files_and_union_merges_do_not_conflict(team):
    (team.main / ".gitignore").write_text("*.log\n")
    (team.main / ".gitattributes").write_text("a.txt merge=union\n")
    (team.main / ".git/info/exclude").write_text("*.tmp\n")
    team.commit(team.main)
    for side in ("api", "web"):
        change(folder := team.worktree(side), 5, side)
        for ignored in ("x.log", "x.tmp"):
            (folder / ignored).write_text(side)
    assert team.check() == {"conflicts": [], "unchecked": [], "notes": []}


def test_check_exits_1_for_this_worktrees_conflicts_only(team, machine):
    _, web, docs = team.branch("api", 5), team.branch("web", 5), team.branch("docs", 20)
    assert [machine.run("wt", "check", cwd=folder).returncode for folder in (web, docs)] == [1, 0]
    assert machine.run("wt", "check", "--all", cwd=docs).returncode == 1
    assert machine.json(None, "wt", "check", cwd=web)["conflicts"][0]["between"] == ["web", "api"]
