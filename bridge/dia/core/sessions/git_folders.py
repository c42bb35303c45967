"""What git's own files say about a folder, read without starting git."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from dia.core.base.errors import encodable
from dia.core.store.files import read_regular


class Worktree(NamedTuple):
    root: str
    # The git folder that all worktrees of one checkout share.
    common: str
    head: str


def _first_line(path: str) -> str:
    with suppress(OSError):
        return os.fsdecode(read_regular(path, limit=4096)).partition("\n")[0].replace("\0", "").strip()
    return ""


def upwards(folder: str) -> Iterator[str]:
    """An absolute path, and each folder above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def opened(root: str, name: str = ".git") -> Worktree | None:
    """The worktree whose root this is. With an empty `name`, the folder is itself a git folder."""
    git_folder = os.path.join(root, name)
    if os.path.isfile(git_folder):
        git_folder = os.path.join(root, _first_line(git_folder).removeprefix("gitdir: "))
    if not (head := _first_line(os.path.join(git_folder, "HEAD"))):
        return None
    common = os.path.join(git_folder, _first_line(os.path.join(git_folder, "commondir")))
    return Worktree(root, os.path.realpath(common), head)


def enclosing(path: str) -> Worktree | None:
    """The innermost worktree that holds a real path, which need not exist."""
    return next(filter(None, map(opened, upwards(path))), None)


def checksum(text: str) -> str:
    return f"{zlib.crc32(os.fsencode(text)):08x}"


def local_scope(folder: str) -> str:
    """The scope that a real path gives, which shows only its last name."""
    folder = folder.removesuffix("/.git")
    return f"local:{encodable(os.path.basename(folder)).removesuffix('.git')}-{checksum(folder)}"


def _status(folder: str, name: str) -> os.stat_result | None:
    with suppress(OSError, ValueError):
        return os.stat(os.path.join(folder, name))
    return None


def key(common: str) -> str | None:
    """Names a git folder. It stays when the folder is moved, and differs for a new one in its place."""
    if not (folder := _status(common, "")):
        return None
    # Inode numbers are used again at once. git writes `description` only when it makes a repository.
    made = _status(common, "description")
    return f"{folder.st_ino}-{made.st_mtime_ns if made else checksum(common)}"


def stamp(common: str, *, is_empty: bool) -> str:
    """Changes with the repository's config and, while it `is_empty`, with its first commit."""
    names = ("config", "refs/heads", "reftable") if is_empty else ("config",)
    found = (_status(common, name) for name in names)
    return " ".join(f"{each.st_ino}:{each.st_ctime_ns}" for each in found if each)
