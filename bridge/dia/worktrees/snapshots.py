"""A worktree's present contents, committed or not, as a commit in the shadow; and what it has changed."""

import os
import time
import zlib
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from dia.core.base.errors import encodable
from dia.core.sessions import git_folders
from dia.core.store import locks
from dia.worktrees import hunks, staging
from dia.worktrees.hunks import Ranges
from dia.worktrees.repository import Tree
from dia.worktrees.shadow import RECORD_LIMIT, Shadow
from dia.worktrees.staging import Stage

SNAPSHOTS = ("snapshots",)
# Beyond so many changed files, the rest are named without their lines.
MOST_WITH_LINES = 300
# A file's time moves in ticks, so a second change within one may not show.
_TICK = 0.01

Kind = Literal["changed", "added", "deleted"]


class Change(TypedDict):
    kind: Kind
    lines: Ranges


class Snapshot(TypedDict):
    # Stays the same for as long as nothing has changed.
    signature: int | None
    taken_at: float
    head: str
    commit: str
    # Where its branch left the default branch, or else its head.
    fork: str
    changes: dict[str, Change]
    uncommitted: int
    # The changed files whose merge only their own filter or driver could judge.
    unchecked: list[str]


def _key(tree: Tree) -> str:
    return git_folders.checksum(tree.path)


def last(shadow: Shadow, tree: Tree) -> Snapshot | None:
    """The one that any process took last, unless the worktree has moved to another commit since."""
    found = shadow.files.load_derived(SNAPSHOTS, _key(tree), Snapshot, RECORD_LIMIT)
    return found if found and found["head"] == tree.head else None


def fork_of(shadow: Shadow, commit: str, default: str | None) -> str:
    if default in (None, commit):
        return commit
    return shadow.git("merge-base", commit, default or "", allowed=(0, 1)).text or commit


def _lines(shadow: Shadow, tree: Tree, fork: str, commit: str, paths: Sequence[str]) -> dict[str, Ranges]:
    if not paths:
        return {}
    # git takes a larger file for binary, which keeps the patch small.
    arguments = (
        "-c",
        "core.bigFileThreshold=1m",
        "diff-tree",
        "-r",
        "-p",
        "-U0",
        "--no-renames",
        fork,
        commit,
    )
    patches = shadow.git(*arguments, "--", *paths, worktree=tree.path).out.split(b"\ndiff --git ")
    # They come in the order of the paths.
    return {
        path: hunks.ranges(hunks.parse(patch + b"\n")) for path, patch in zip(paths, patches, strict=False)
    }


def _changes(
    shadow: Shadow, tree: Tree, fork: str, commit: str, lengths: Mapping[str, int]
) -> dict[str, Change]:
    fields = shadow.git("diff-tree", "-r", "-z", "--name-status", "--no-renames", fork, commit).fields
    letters = dict(zip(fields[1::2], fields[::2], strict=True))
    modified = [path for path, letter in letters.items() if letter == "M"]
    lines = _lines(shadow, tree, fork, commit, modified[:MOST_WITH_LINES])
    if any(letter == "A" and path not in lengths for path, letter in letters.items()):
        counted = shadow.git(
            "diff-tree", "-r", "-z", "--numstat", "--no-renames", "--diff-filter=A", fork, commit
        )
        counts = (field.split("\t", 2) for field in counted.fields)
        lengths = {**{path: int(added) for added, _, path in counts if added.isdecimal()}, **lengths}
    lines |= {path: [[1, length]] for path, length in lengths.items() if length and letters.get(path) == "A"}
    kinds: dict[str, Kind] = {"A": "added", "D": "deleted"}
    return {
        path: Change(kind=kinds.get(letter, "changed"), lines=lines.get(path, []))
        for path, letter in letters.items()
    }


def _commit(stage: Stage, default: str | None, signature: int | None, started: float) -> Snapshot:
    shadow, tree, head = stage.shadow, stage.tree, stage.tree.head or ""
    fork = fork_of(shadow, head, default)
    new, unread = stage.add_tracked()
    lengths = stage.add_new(new, dict.fromkeys((head, fork)))
    contents = stage.git("write-tree", "--missing-ok").text
    uncommitted = len(
        shadow.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", head, contents).fields
    )
    commit = (
        shadow.git("commit-tree", "-p", head, "-m", "Uncommitted", contents).text if uncommitted else head
    )
    changes = {} if commit == fork else _changes(shadow, tree, fork, commit, lengths)
    unchecked = unread | staging.special_paths(shadow, tree.path, changes)
    return Snapshot(
        signature=signature,
        taken_at=started,
        head=head,
        commit=commit,
        fork=fork,
        changes={encodable(path): change for path, change in changes.items()},
        uncommitted=uncommitted,
        unchecked=sorted(map(encodable, unchecked)),
    )


def _stamp(status: os.stat_result | None) -> tuple[int, ...]:
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else ()


def take(shadow: Shadow, tree: Tree, default: str | None, *, anew: bool = False) -> Snapshot:
    """If nothing has changed since the last one, this costs one listing by git, unless it is taken `anew`."""
    with locks.held(shadow.files, SNAPSHOTS, f"{_key(tree)}.lock"):
        started, earlier, index = time.time(), last(shadow, tree), f"{tree.git_folder}/index"
        stamps = [_stamp(os.lstat(index) if os.path.lexists(index) else None)]
        with staging.staged(shadow, tree) as stage:
            stamps += map(_stamp, stage.dirty.values())
            signature = zlib.crc32(ascii((default, list(stage.dirty), stamps)).encode())
            is_settled = all(
                abs(time.time() - each.st_ctime) > _TICK for each in stage.dirty.values() if each
            )
            if earlier and earlier["signature"] == signature and not anew:
                snapshot: Snapshot = earlier | {"taken_at": started}
            else:
                snapshot = _commit(stage, default, signature if is_settled else None, started)
        shadow.files.save_derived(SNAPSHOTS, _key(tree), snapshot)
    return snapshot


def patch(shadow: Shadow, tree: Tree, fork: str, paths: Sequence[str]) -> str:
    with staging.staged(shadow, tree) as stage:
        stage.add_tracked()
        return stage.git("diff-index", "-p", "-M", fork, "--", *paths).out.decode(errors="replace")
