"""Puts a worktree's present contents into a copy of its index, as `git add -A` would.

`git add` itself starts git inside each submodule, under that one's config, so only plumbing is used.
"""

import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from dia.core.base import git
from dia.core.base.errors import DiaError
from dia.core.store.files import open_regular
from dia.worktrees.repository import Tree, as_input
from dia.worktrees.shadow import Shadow

# A larger file counts as changed, and is not read.
LARGEST_FILE = 32 << 20
MOST_DIRTY = 20_000
_OWN_DRIVERS = ("unspecified", "unset", "set", "text", "binary", "union")
_STAT_IN_INDEX = r"([^\0]+)\0  ctime: .*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n"


def _copy(source: str, target: str) -> None:
    """With its time, by which git knows which entries it cannot trust."""
    with open(open_regular(source, os.O_RDONLY), "rb") as old, open(target, "wb") as new:
        while block := old.read(1 << 18):
            new.write(block)
        new.flush()
        os.utime(new.fileno(), ns=(os.fstat(old.fileno()).st_mtime_ns,) * 2)


def special_paths(shadow: Shadow, worktree: str, paths: Collection[str]) -> set[str]:
    """Those with a filter or a merge driver of their own."""
    if not paths:
        return set()
    arguments = ("check-attr", "-z", "--stdin", "filter", "merge")
    fields = shadow.git(*arguments, worktree=worktree, stdin=as_input(paths)).fields
    return {
        path
        for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        if value not in (_OWN_DRIVERS if attribute == "merge" else _OWN_DRIVERS[:3])
    }


class Stage:
    def __init__(self, shadow: Shadow, tree: Tree, index: str) -> None:
        self.shadow, self.tree, self._index = shadow, tree, index
        # A repository inside it is listed with a slash, and is no part of it.
        listed = self.git("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard").fields
        if len(listed) > MOST_DIRTY:
            raise DiaError("E_TOO_LARGE", f"over {MOST_DIRTY} files are changed or untracked")
        self._untracked = {line[2:] for line in listed if line[0] == "?"}
        # None for a file that is gone.
        self.dirty = {line[2:]: self._status(line[2:]) for line in listed if not line.endswith("/")}

    def git(self, *arguments: str, stdin: bytes = b"") -> git.Done:
        return self.shadow.git(*arguments, worktree=self.tree.path, index=self._index, stdin=stdin)

    def _status(self, path: str) -> os.stat_result | None:
        whole = os.path.join(self.tree.path, path)
        with suppress(OSError):
            status, folder = os.lstat(whole), os.path.dirname(whole)
            is_submodule = stat.S_ISDIR(status.st_mode) and os.path.lexists(os.path.join(whole, ".git"))
            is_content = is_submodule or stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
            return status if is_content and os.path.realpath(folder) == folder else None
        return None

    def _untouched(self, paths: Collection[str]) -> set[str]:
        """Without its filter, such a file seems changed whenever git looks inside it. Its time tells."""
        listing = self.git("ls-files", "-z", "--debug").text + "\n" if paths else ""
        return {
            path
            for path, seconds, nanoseconds, size in re.findall(_STAT_IN_INDEX, listing)
            if path in paths
            and (status := self.dirty[path])
            and (status.st_mtime_ns, status.st_size) == (int(seconds) * 10**9 + int(nanoseconds), int(size))
        }

    def _enter(self, entries: Mapping[str, str]) -> None:
        """Each entry is a mode and an object."""
        if entries:
            lines = as_input(f"{entry}\t{path}" for path, entry in entries.items())
            self.git("update-index", "-z", "--replace", "--index-info", stdin=lines)

    def _update(self, paths: Collection[str], *flags: str) -> None:
        if paths:
            self.git(
                "update-index",
                "--add",
                "--remove",
                "--replace",
                *flags,
                "-z",
                "--stdin",
                stdin=as_input(paths),
            )

    def _stand_in(self, notes: Mapping[str, str]) -> None:
        """Gives each path a blob with only this note. To git, one that starts with NUL is binary."""
        if not notes:
            return
        blobs = map(os.fsencode, notes.values())
        script = b"".join(b"blob\nmark :1\ndata %d\n%s\nget-mark :1\n" % (len(blob), blob) for blob in blobs)
        names = self.shadow.git("fast-import", "--quiet", stdin=script).text.split()
        self._enter({path: f"{self._mode(path)} {name}" for path, name in zip(notes, names, strict=True)})

    def _mode(self, path: str) -> str:
        mode = status.st_mode if (status := self.dirty[path]) else 0
        return "120000" if stat.S_ISLNK(mode) else "100755" if mode & stat.S_IXUSR else "100644"

    def add_tracked(self) -> tuple[list[str], set[str]]:
        """Returns the new files, which are only announced so far, and the files that were not read."""
        present = {path: status for path, status in self.dirty.items() if status}
        special = special_paths(self.shadow, self.tree.path, present)
        unread = special | {path for path, status in present.items() if status.st_size > LARGEST_FILE}
        new = [path for path in present if path in self._untracked and path not in unread]
        self._update(self.dirty.keys() - present.keys(), "--force-remove")
        self._update(present.keys() - self._untracked - unread)
        unread -= self._untouched(special - self._untracked)
        self._stand_in(dict.fromkeys(unread, f"\0{self.tree.path}"))
        # An entry with no times makes git look at the file itself.
        self._stand_in(dict.fromkeys(new, "new"))
        return new, unread

    def _hide(self, paths: Collection[str], texts: Collection[str]) -> None:
        """Stores no text that the repository does not have already."""
        self._update(paths, "--info-only")
        entries = self.git("diff-index", "-z", "--cached", "--no-renames", self.tree.head or "").fields
        listed = zip(entries[::2], entries[1::2], strict=True)
        names = {path: raw.split()[3] for raw, path in listed if path in paths}
        asked = "".join(f"{name}\n" for name in names.values()).encode()
        found = self.shadow.git("cat-file", "--batch-check", stdin=asked).text.splitlines()
        missing = {line.split()[0] for line in found if line.endswith(" missing")}
        self._stand_in(
            {path: name if path in texts else f"\0{name}" for path, name in names.items() if name in missing}
        )

    def add_new(self, new: Sequence[str], bases: Collection[str]) -> dict[str, int]:
        """Returns how many lines each has.

        A new file may be a secret that an agent is denied, so the cache must get no copy of it. A merge
        needs its text only if an older file became it, so the others get a stand-in that names their hash.
        """
        lengths: dict[str, int] = {}
        hidden = {path for path in new if (status := self.dirty[path]) and status.st_size}
        for base in bases if new else ():
            fields = self.git("diff-index", "-z", "--numstat", "-M", "--diff-filter=A", base).fields
            added = {path: count for count, _, path in (field.split("\t", 2) for field in fields)}
            lengths |= {path: int(count) for path, count in added.items() if count.isdecimal()}
            hidden &= added.keys()
        self._update(set(new) - hidden)
        if hidden:
            self._hide(hidden, lengths)
        return lengths


@contextmanager
def staged(shadow: Shadow, tree: Tree) -> Iterator[Stage]:
    assert tree.git_folder
    index = os.path.join(shadow.folder, f"index-{os.urandom(6).hex()}")
    try:
        for name in os.listdir(tree.git_folder):
            # A split index has its other half beside it.
            if name.startswith("sharedindex.") and not os.path.exists(
                target := os.path.join(shadow.folder, name)
            ):
                _copy(os.path.join(tree.git_folder, name), f"{index}.part")
                os.replace(f"{index}.part", target)
        with suppress(FileNotFoundError):
            _copy(os.path.join(tree.git_folder, "index"), index)
        yield Stage(shadow, tree, index)
    except OSError as error:
        raise DiaError("E_IO", f"{error.filename or tree.path}: {error.strerror}") from None
    finally:
        with suppress(FileNotFoundError):
            os.unlink(index)
