"""Moves the default branch and its checkout to a commit. A move that is cut short is taken back."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.worktrees import checkouts
from dia.worktrees.repository import Repository, Tree, as_input

# git takes its locks within this long of the note that announces a move.
LOCKING_SECONDS = 60


class Move(TypedDict):
    branch: str
    old: str
    new: str


def checkout_of(found: Repository) -> Tree | None:
    """Where the default branch is checked out."""
    name = found.need_default().name
    tree = next((tree for tree in found.trees if tree.branch == name and tree.git_folder), None)
    if tree and tree.problem:
        raise DiaError("E_GATE", f"{tree.path} {tree.problem}", "Nothing was changed. Finish that first.")
    return tree


def changes(folder: str, old: str, new: str) -> dict[str, str]:
    """Each path with git's letter for what happens to it."""
    fields = checkouts.run(folder, "diff-tree", "-r", "-z", "--name-status", "--no-renames", old, new).fields
    return dict(zip(fields[1::2], fields[::2], strict=True))


def _is_file(path: str) -> bool:
    return os.path.islink(path) or os.path.isfile(path)


def need_room(checkout: Tree, paths: dict[str, str]) -> None:
    """Raises if the move would touch a file that has an uncommitted change, even an ignored one."""
    status = (
        "--no-optional-locks",
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "-uno",
        "--ignore-submodules=all",
    )
    dirty = {line[3:] for line in checkouts.run(checkout.path, *status).fields}
    in_the_way = [
        path
        for path, letter in paths.items()
        if path in dirty or (letter == "A" and _is_file(os.path.join(checkout.path, path)))
    ]
    if in_the_way:
        problem = (
            f"{checkout.path} has uncommitted changes in {', '.join(in_the_way[:5])}, which would change"
        )
        raise DiaError("E_GATE", problem, "Nothing was changed. Commit or stash them there, and land again.")


def advance(found: Repository, checkout: Tree | None, move: Move, lock: int) -> None:
    """git inherits the queue's lock, so that nobody tidies up after it while it still runs."""
    if checkout:
        safely = (
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
        )
        checkouts.run(checkout.path, "merge", "-q", *safely, move["new"], keep_open=[lock])
    else:
        ref = f"refs/heads/{move['branch']}"
        checkouts.run(
            found.home, "update-ref", "-m", "dia wt land", ref, move["new"], move["old"], keep_open=[lock]
        )


def remove_locks(found: Repository, checkout: Tree | None, move: Move, since: float) -> None:
    """Those that a killed git left. One that a running git holds is newer, or goes in a moment."""
    folder = checkout.git_folder if checkout else found.common
    names = [f"{folder}/{name}.lock" for name in ("index", "HEAD", "ORIG_HEAD", "AUTO_MERGE")]
    names += [
        f"{found.common}/{name}.lock" for name in (f"refs/heads/{move['branch']}", "reftable/tables.list")
    ]
    if any(map(os.path.exists, names)):
        time.sleep(1)
    for name in names:
        with suppress(FileNotFoundError):
            if -1 < os.stat(name).st_mtime - since < LOCKING_SECONDS:
                os.unlink(name)


def _was_written_by_git(folder: str, path: str, letter: str, new: str) -> bool:
    """Whether it is gone, or is all or the start of its new version. Anything else is someone's work."""
    whole = os.path.join(folder, path)
    if not _is_file(whole):
        return True
    if letter == "D":
        return False
    content = checkouts.run(folder, "cat-file", "--filters", f"{new}:{path}", allowed=(0, 128)).out
    if os.path.islink(whole):
        return os.fsencode(os.readlink(whole)) == content
    with open(whole, "rb") as file:
        return content.startswith(file.read(len(content) + 1))


def _unstage(folder: str, move: Move, paths: Sequence[str]) -> None:
    listed = checkouts.run(
        folder, "diff-index", "-z", "--cached", "--name-only", "--no-renames", move["new"]
    ).fields
    if staged := set(paths).difference(listed):
        from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
        checkouts.run(
            folder, "--literal-pathspecs", "reset", "-q", *from_stdin, move["old"], stdin=as_input(staged)
        )


def take_back(checkout: Tree, move: Move) -> None:
    """git updates the files before the branch. `need_room` had shown that those files had no changes."""
    folder, paths = checkout.path, changes(checkout.path, move["old"], move["new"])
    written = [
        path for path, letter in paths.items() if _was_written_by_git(folder, path, letter, move["new"])
    ]
    _unstage(folder, move, list(paths))
    for whole in filter(_is_file, (os.path.join(folder, path) for path in written if paths[path] == "A")):
        os.unlink(whole)
        with suppress(OSError):
            os.removedirs(os.path.dirname(whole))
    restored = [
        path for path in written if paths[path] != "A" and not os.path.isdir(os.path.join(folder, path))
    ]
    checkouts.run(
        folder, "checkout-index", "-f", "-u", "-z", "--stdin", stdin=as_input(restored), allowed=(0, 1)
    )
