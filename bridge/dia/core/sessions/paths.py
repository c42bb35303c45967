"""The one way from a path as it was typed to the repository that holds it, and its place there."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import check_filled, check_length
from dia.core.sessions import git_folders, repo
from dia.core.sessions.repo import Repo
from dia.core.store.store import Store

PATH_LIMIT = 1000
MOST_PATHS = 500


class Located(NamedTuple):
    repo: Repo
    # From the repository's root.
    path: str
    # False when it is known, or likely, to be a file.
    folder: bool = False

    @property
    def absolute(self) -> str:
        return os.path.normpath(os.path.join(self.repo.root, self.path))

    @property
    def outer_folder(self) -> str:
        """From this folder upwards, sessions know the path by other names."""
        if self.repo.in_git:
            return os.path.dirname(self.repo.root)
        return self.absolute if self.folder else os.path.dirname(self.absolute)

    def seen_from(self, outer: Repo) -> Located:
        return Located(outer, encodable(os.path.relpath(self.absolute, outer.root)), self.folder)


def _is_below(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def _check(typed: str) -> None:
    check_filled("path", typed)
    check_length("path", typed, PATH_LIMIT)
    if "\0" in typed:
        raise DiaError("E_CLAIM_PATH", "a path cannot hold a NUL character")


def _outside(typed: str, root: str) -> DiaError:
    return DiaError("E_CLAIM_PATH", f"{typed} is outside {root}", "Give a path in this repository.")


def locate(
    store: Store, cwd: str, typed: str, *, near: Repo | None = None, anywhere: bool = False
) -> Located:
    """A path in no repository belongs to the working folder, and is refused outside it unless `anywhere`.

    `near` is the working folder's repository, if that is at hand.
    """
    _check(typed)
    absolute = os.path.realpath(os.path.join(cwd, typed))
    if worktree := git_folders.enclosing(absolute):
        holder = near if near and near.root == worktree.root else repo.of_worktree(store, worktree)
    elif _is_below(absolute, folder := os.path.realpath(cwd)):
        holder = repo.of_plain_folder(folder)
    elif anywhere:
        holder = repo.of_plain_folder(os.path.dirname(absolute))
    else:
        raise _outside(typed, near.root if near else folder)
    path = encodable(os.path.relpath(absolute, holder.root))
    if os.path.lexists(absolute):
        return Located(holder, path, os.path.isdir(absolute))
    return Located(holder, path, typed.endswith("/") or not os.path.splitext(path)[1])


def _check_count(count: int) -> None:
    if count > MOST_PATHS:
        raise DiaError("E_TOO_LARGE", f"the limit is {MOST_PATHS} paths at once", "Give their folder.")


def locate_all(store: Store, where: Repo, cwd: str, words: Iterable[str]) -> list[Located]:
    """For words that someone typed, each of which may stand for several paths."""
    meant: list[str] = []
    for word in dict.fromkeys(words):
        _check(word)
        if os.path.lexists(os.path.join(cwd, word)):
            meant.append(word)
        else:
            from dia.core.sessions import readings

            meant += readings.meant(word, cwd, where.root)
        _check_count(len(meant))
    found = (locate(store, cwd, typed, near=where) for typed in meant)
    return list({(each.repo.scope, each.repo.fold(each.path)): each for each in found}.values())


def within(store: Store, where: Repo, cwd: str, words: Iterable[str]) -> list[str]:
    """Paths from the root of `where`, for records that belong to one repository."""

    def path(each: Located) -> str:
        if where.owns(each.repo.scope):
            return each.path
        if where.in_git or not _is_below(each.absolute, where.root):
            hint = f"Run the command in {each.repo.root}."
            raise DiaError("E_CLAIM_PATH", f"{each.absolute} belongs to another repository", hint)
        return each.seen_from(where).path

    return list(dict.fromkeys(map(path, locate_all(store, where, cwd, words))))


def holders_of(store: Store, folder: str) -> list[Repo]:
    """A real path and each folder above it, as the root that it is to a session which works there."""
    return [
        repo.of_worktree(store, worktree)
        if (worktree := git_folders.opened(each))
        else repo.of_plain_folder(each)
        for each in git_folders.upwards(folder)
    ]
