"""A repository's worktrees and its default branch, as git lists them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from dia.core.base import git
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import shorten
from dia.core.sessions import git_folders
from dia.core.store.files import read_regular

# `git merge-tree --write-tree` came with it.
OLDEST_GIT = (2, 38)
INFIX = "-worktree--"
# How the name of a landing's scratch worktree begins.
SCRATCH = "dia-landing-"
NO_DEFAULT_CURE = "Commit on `main`, or name another: git config dia.defaultBranch NAME"

_HEADS = "refs/heads/"
_OPERATIONS = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "BISECT_LOG": "a bisection",
}


class Tree(NamedTuple):
    """A worktree."""

    path: str
    # Its own part of the repository, with its index. None if the folder is gone.
    git_folder: str | None
    # Also while a rebase of it is under way.
    branch: str | None
    head: str | None
    is_main: bool
    is_locked: bool
    # Why its contents cannot be compared now, as in "is in the middle of a rebase".
    problem: str | None

    @property
    def name(self) -> str:
        folder = os.path.basename(self.path)
        return encodable(folder.partition(INFIX)[2] or folder)

    @property
    def label(self) -> str:
        return encodable(self.branch) if self.branch else self.name


class Branch(NamedTuple):
    name: str
    commit: str


class Repository(NamedTuple):
    common: str
    trees: list[Tree]
    default: Branch | None
    # git's settings, with lower-case keys.
    config: dict[str, str]

    @property
    def is_shallow(self) -> bool:
        return os.path.exists(os.path.join(self.common, "shallow"))

    @property
    def home(self) -> str:
        """The main checkout, or the bare repository."""
        return next((tree.path for tree in self.trees if tree.is_main), self.common)

    def need_default(self) -> Branch:
        if self.default is None:
            raise DiaError("E_WORKTREE", "this repository has no default branch", NO_DEFAULT_CURE)
        return self.default

    def at(self, folder: str) -> Tree | None:
        """The worktree that holds a folder."""
        found = git_folders.enclosing(os.path.realpath(folder))
        return next((tree for tree in self.trees if found and tree.path == found.root), None)

    def named(self, typed: str, cwd: str) -> Tree | None:
        """By its branch, its name or its path."""
        path = "" if "\0" in typed else os.path.realpath(os.path.join(cwd, typed))
        by_name = [
            tree for tree in self.trees if typed in (tree.branch, tree.name, os.path.basename(tree.path))
        ]
        found = by_name or [tree for tree in self.trees if tree.path == path]
        if len(found) > 1:
            paths = ", ".join(tree.path for tree in found)
            raise DiaError("E_AMBIGUOUS", f"{shorten(typed, 60)} may mean {paths}", "Give its path.")
        return found[0] if found else None


@cache
def check_git() -> None:
    version = git.run("/", "version").text
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        oldest = ".".join(map(str, OLDEST_GIT))
        raise DiaError(
            "E_GIT",
            f"{shorten(version, 60)} is too old for worktrees and conflicts",
            f"Install git {oldest} or newer.",
        )


def as_input(fields: Iterable[str]) -> bytes:
    """For a git command that was given `-z --stdin`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def first_line(folder: str, name: str) -> str:
    """Of one of git's small files. Empty if there is none."""
    with suppress(OSError, ValueError):
        return os.fsdecode(read_regular(os.path.join(folder, name))).partition("\n")[0].strip()
    return ""


def _git_folder(path: str, common: str) -> str | None:
    """Only if the folder agrees that it belongs to this repository."""
    if (found := git_folders.opened(path)) is None or found.common != common:
        return None
    link = first_line(path, ".git").removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(path, link or ".git"))


def _tree(facts: dict[str, str], common: str, is_main: bool) -> Tree:
    path = os.path.realpath(facts["worktree"])
    head = facts["HEAD"] if facts.get("HEAD", "").strip("0") else None
    branch, problem = facts.get("branch", ""), None if head else "has no commit yet"
    if (git_folder := _git_folder(path, common)) is None:
        problem = f"has lost its folder, {encodable(path)}"
    elif marker := next((each for each in _OPERATIONS if os.path.lexists(f"{git_folder}/{each}")), None):
        problem = f"is in the middle of {_OPERATIONS[marker]}"
        branch = branch or first_line(git_folder, f"{marker}/head-name")
    name = branch.removeprefix(_HEADS) if branch.startswith(_HEADS) else None
    return Tree(path, git_folder, name, head, is_main, "locked" in facts, problem)


def _trees(here: git_folders.Worktree, config: dict[str, str]) -> list[Tree]:
    listing = git.run(here.root, "worktree", "list", "--porcelain", "-z").out
    trees = []
    for number, entry in enumerate(os.fsdecode(listing).removesuffix("\0\0").split("\0\0")):
        facts = dict(line.partition(" ")[::2] for line in entry.split("\0"))
        if "bare" in facts or os.path.basename(facts["worktree"]).startswith(SCRATCH):
            continue
        if number == 0 and os.path.realpath(facts["worktree"]) == here.common:
            # For a submodule, or after --separate-git-dir, git names the git folder here.
            is_here = _git_folder(here.root, here.common) == here.common
            facts["worktree"] = (
                here.root if is_here else os.path.join(here.common, config.get("core.worktree", ""))
            )
        trees.append(_tree(facts, here.common, number == 0))
    return trees


def _default(folder: str, config: dict[str, str]) -> Branch | None:
    form = "--format=%(refname) %(objectname) %(symref)"
    lines = git.run(folder, "for-each-ref", form, _HEADS, "refs/remotes/*/HEAD").text.splitlines()
    refs = {fields[0]: fields[1:] for fields in (line.split(" ") for line in lines)}
    remotes = sorted(
        (ref for ref in refs if not ref.startswith(_HEADS)), key=lambda ref: "/origin/" not in ref
    )
    of_remotes = [refs[ref][1].removeprefix(ref.removesuffix("HEAD")) for ref in remotes]
    usual = [*of_remotes, config.get("init.defaultbranch"), "main", "master", "trunk"]
    for name in [config["dia.defaultbranch"]] if "dia.defaultbranch" in config else usual:
        if name and _HEADS + name in refs:
            return Branch(name, refs[_HEADS + name][0])
    return None


def enclosing(folder: str) -> git_folders.Worktree:
    folder = os.path.realpath(folder)
    if here := git_folders.enclosing(folder) or git_folders.opened(folder, ""):
        return here
    raise DiaError("E_GIT", f"{folder} is not in a git repository", "Run it in one.")


def read(folder: str) -> Repository:
    here = enclosing(folder)
    check_git()
    settings = (field.partition("\n") for field in git.run(here.root, "config", "--list", "-z").fields)
    # A key with no value is true.
    config = {key.lower(): value if has_value else "true" for key, has_value, value in settings}
    return Repository(here.common, _trees(here, config), _default(here.root, config), config)
