"""What `dia wt doctor` looks for."""

import os
import shlex
import time
from collections.abc import Iterator
from typing import TypedDict

from dia.core.base import git, times
from dia.core.base.errors import DiaError, encodable
from dia.core.store.files import read_regular
from dia.core.store.store import Store
from dia.worktrees import landing, repository, scratch, settings
from dia.worktrees.repository import Repository

# No git command holds a lock for this long, unless its editor is open.
STALE_LOCK = 5 * times.MINUTE


class Fault(TypedDict):
    kind: str
    message: str
    cure: str


def hook_path(found: Repository) -> str:
    """Of the main checkout's pre-commit hook, wherever `core.hooksPath` puts it."""
    asked = git.run(found.home, "rev-parse", "--git-path", "hooks/pre-commit", trusted=True).text
    return os.path.normpath(os.path.join(found.home, asked))


def _guard_fires(found: Repository) -> bool:
    hook = os.path.realpath(hook_path(found))
    # When the pre-commit framework installs itself, it moves the hook there and goes on running it.
    for path in (hook, f"{hook}.legacy"):
        if os.access(hook, os.X_OK) and os.path.isfile(path) and os.access(path, os.X_OK):
            lines = read_regular(path, limit=64 << 20).splitlines()
            if len(lines) > 1 and lines[1].decode(errors="replace") == settings.GUARD_LINE:
                return True
    return False


def _stale_locks(found: Repository) -> Iterator[str]:
    folders = {found.common, *(tree.git_folder for tree in found.trees if tree.git_folder)}
    folders |= {folder for folder, _, _ in os.walk(os.path.join(found.common, "refs"))}
    for folder in sorted(folders):
        for entry in os.scandir(folder):
            if (
                entry.name.endswith(".lock")
                and time.time() - entry.stat(follow_symlinks=False).st_mtime > STALE_LOCK
            ):
                yield entry.path


def _faults(store: Store, found: Repository) -> Iterator[tuple[str, str, str]]:
    if found.default is None:
        yield "no-default-branch", "this repository has no default branch", repository.NO_DEFAULT_CURE
    for tree in found.trees:
        if tree.git_folder is None:
            cure = f"If it moved: git worktree repair PATH. If not: dia wt clean {shlex.quote(tree.name)}"
            yield "missing-folder", f"{tree.label} {tree.problem}", cure
    for path in _stale_locks(found):
        yield "stale-lock", f"{path} is old, and stops git", f"If no git is running: rm {shlex.quote(path)}"
    if landing.is_interrupted(found.common) or scratch.left_over(found.common):
        yield "interrupted", "a landing was cut short", "The next `dia wt land` tidies up after it."
    if os.path.exists(os.path.join(found.common, settings.GUARD)) and not _guard_fires(found):
        yield "guard", f"the guard does not fire: {hook_path(found)} does not run it", "dia wt adopt --guard"
    try:
        settings.recorded_check(store, found.common)
    except DiaError as error:
        yield "check", error.message, error.hint or ""


def faults(store: Store, found: Repository) -> list[Fault]:
    return [
        Fault(kind=kind, message=encodable(text), cure=encodable(cure))
        for kind, text, cure in _faults(store, found)
    ]
