"""Which repository a folder is in. git runs only when the repository is new or its config has changed."""

import os
from contextlib import suppress
from typing import NamedTuple

from dia.core.base.errors import DiaError, encodable
from dia.core.sessions import families, git_folders
from dia.core.sessions.families import Kin
from dia.core.sessions.git_folders import Worktree
from dia.core.store.store import Store


class Repo(NamedTuple):
    root: str
    # What to store. To compare a stored one, use `owns`.
    scope: str
    branch: str | None
    in_git: bool
    kin: Kin

    @property
    def names(self) -> frozenset[str]:
        return self.kin.names

    def owns(self, scope: str | None) -> bool:
        return scope in self.kin.names

    def fold(self, path: str) -> str:
        return self.kin.fold(path)

    def lies_in(self, scope: str) -> bool:
        """Whether that is the scope of this folder, or of one above it."""
        return scope in map(git_folders.local_scope, git_folders.upwards(self.root))


def _branch(worktree: Worktree) -> str | None:
    head = worktree.head
    if head != "ref: refs/heads/.invalid":
        return encodable(head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:8])
    # The refs are in a reftable, which only git reads.
    from dia.core.base import git

    with suppress(DiaError):
        return encodable(git.run(worktree.root, "rev-parse", "--abbrev-ref", "HEAD", seconds=1.5).text)
    return None


def of_worktree(store: Store, worktree: Worktree) -> Repo:
    key = git_folders.key(worktree.common)
    known = store.load_derived(families.CHECKOUTS, key, families.Checkout) if key else None
    if known and families.is_fresh(known, worktree.common):
        scope, related = families.scope_of(known), families.load(store)
    elif key:
        from dia.core.sessions import checkouts

        scope, related = checkouts.examine(store, key, worktree.common)
    else:
        scope, related = git_folders.local_scope(worktree.common), families.load(store)
    return Repo(worktree.root, scope, _branch(worktree), True, related.kin(scope))


def _ignores_case(folder: str) -> bool:
    parent, name = os.path.split(folder)
    with suppress(OSError):
        return name != name.swapcase() and os.path.samefile(folder, os.path.join(parent, name.swapcase()))
    return False


def of_plain_folder(folder: str) -> Repo:
    """With no git config to say so, the file system is asked whether it folds names, as macOS does."""
    scope, folds = git_folders.local_scope(folder), _ignores_case(folder)
    return Repo(folder, scope, None, False, Kin(scope, frozenset([scope]), folds, folds))


def find(store: Store, folder: str) -> Repo:
    """Outside git, the folder is its own root."""
    folder = os.path.realpath(folder)
    worktree = git_folders.enclosing(folder)
    return of_worktree(store, worktree) if worktree else of_plain_folder(folder)
