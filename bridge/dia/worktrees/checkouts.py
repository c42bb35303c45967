"""Making and removing worktrees. git runs here as it would for the caller, with hooks and filters."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from dia.core.base import git
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.worktrees.repository import INFIX, SCRATCH, Repository, Tree

INCLUDE = ".worktreeinclude"


def run(
    folder: str,
    *arguments: str,
    allowed: Collection[int] = (0,),
    stdin: bytes = b"",
    keep_open: Collection[int] = (),
) -> git.Done:
    # A collection in the background would outlive the command, and hold what it inherited.
    settings = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
    return git.run(
        folder,
        *settings,
        *arguments,
        allowed=allowed,
        stdin=stdin,
        seconds=None,
        trusted=True,
        keep_open=keep_open,
    )


def need_writable(folders: Iterable[str]) -> None:
    """By trying, since a sandbox's rules do not show in a folder's mode."""
    for folder in filter(os.path.isdir, folders):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            hint = "Nothing was changed. Run it outside the sandbox, or ask the person to."
            raise DiaError("E_READONLY", f"cannot write {folder}: {error.strerror}", hint) from None


def git_folders_of(common: str) -> list[str]:
    return [os.path.join(common, name) for name in ("", "objects", "refs/heads", "worktrees")]


def _included(source: str) -> Sequence[str]:
    if not os.path.isfile(os.path.join(source, INCLUDE)):
        return []
    named = run(source, "ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE}").out
    return run(source, "check-ignore", "-z", "--stdin", stdin=named, allowed=(0, 1)).fields if named else []


def copy_included(found: Repository, target: str) -> None:
    """The main checkout's ignored files that `.worktreeinclude` names, such as `.env`."""
    source = next((tree.path for tree in found.trees if tree.git_folder), None)
    for path in _included(source) if source else ():
        copy = os.path.join(target, path)
        # The branch may have a file or a link of its own there.
        if not path.endswith("/") and not os.path.lexists(copy) and os.path.realpath(copy) == copy:
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy2(os.path.join(source or "", path), copy, follow_symlinks=False)


def has_branch(found: Repository, name: str) -> bool:
    return git.run(found.home, "show-ref", "-q", "--verify", f"refs/heads/{name}", allowed=(0, 1)).code == 0


def path_for(found: Repository, name: str) -> str:
    """Raises if no worktree can be made under this name."""
    is_plain = "\0" not in name and not name.startswith(("-", SCRATCH)) and name not in ("HEAD", "@")
    if not is_plain or git.run(found.home, "check-ref-format", f"refs/heads/{name}", allowed=(0, 1)).code:
        raise DiaError("E_USAGE", f"{shorten(name, 60)!r} cannot name a branch", "Try one like fix-login.")
    path = f"{found.home.removesuffix('/.git').removesuffix('.git')}{INFIX}{name.replace('/', '-')}"
    if holder := next((tree for tree in found.trees if name == tree.branch or path == tree.path), None):
        raise DiaError("E_WORKTREE", f"{name} has a worktree already: {holder.path}", "Choose another name.")
    if os.path.lexists(path):
        raise DiaError("E_WORKTREE", f"{path} exists already", "Choose another name.")
    return path


def create(found: Repository, cwd: str, name: str, base: str | None) -> tuple[str, str]:
    """Returns its folder and its start. A branch that exists is checked out as it is."""
    path, is_new = path_for(found, name), not has_branch(found, name)
    if base is not None and not is_new:
        raise DiaError(
            "E_WORKTREE", f"the branch {name} exists already", "Leave out --base, or choose another name."
        )
    start = base if base is not None else found.default.commit if found.default else "HEAD"
    asked = ("rev-parse", "--verify", "-q", "--end-of-options", f"{start}^{{commit}}")
    if not (commit := git.run(cwd, *asked, allowed=(0, 1, 128)).text):
        problem = "this repository has no commit yet" if base is None else f"{shorten(base, 60)} is no commit"
        raise DiaError("E_WORKTREE", problem, "A worktree starts from a commit.")
    need_writable([os.path.dirname(path), *git_folders_of(found.common)])
    try:
        # Of two that want one name, this picks one, so a failure below takes back only what is ours.
        os.mkdir(path)
    except FileExistsError:
        raise DiaError("E_WORKTREE", f"{path} exists already", "Choose another name.") from None
    try:
        run(found.home, "worktree", "add", "-q", *(("-b", name, path, commit) if is_new else (path, name)))
        copy_included(found, path)
    except BaseException:
        undo(found, path, name if is_new else None, commit)
        raise
    return path, commit


def undo(found: Repository, path: str, branch: str | None, commit: str) -> None:
    """Takes a creation back."""
    run(found.home, "worktree", "remove", "--force", path, allowed=(0, 128))
    with suppress(OSError):
        os.rmdir(path)
    if branch:
        run(found.home, "update-ref", "-d", f"refs/heads/{branch}", commit, allowed=(0, 1, 128))


def remove(found: Repository, tree: Tree, *, force: bool) -> None:
    """The worktree, and its branch unless that is the default or has moved meanwhile."""
    need_writable([os.path.dirname(tree.path), tree.path, *git_folders_of(found.common)])
    home = next((each.path for each in found.trees if each.is_main and each.git_folder), found.common)
    run(home, "worktree", "remove", *(("--force", "--force") if force else ()), tree.path)
    is_shared = any(other.branch == tree.branch for other in found.trees if other.path != tree.path)
    if not (tree.branch and tree.head) or is_shared or (found.default and found.default.name == tree.branch):
        return
    if run(home, "update-ref", "-d", f"refs/heads/{tree.branch}", tree.head, allowed=(0, 1, 128)).code == 0:
        run(home, "config", "--remove-section", f"branch.{tree.branch}", allowed=(0, 1, 128))
