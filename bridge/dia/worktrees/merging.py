"""What git would make of merging two commits. It all happens in the shadow."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

from dia.core.base.errors import encodable
from dia.worktrees import hunks, staging
from dia.worktrees.hunks import Ranges
from dia.worktrees.shadow import Shadow

MOST_WITH_LINES = 30
# How many commits of the default branch are tried as the one that took a branch's work in.
MOST_CANDIDATES = 10

Kind = Literal["content", "binary", "added", "deleted", "renamed", "other"]
KINDS: dict[Kind, str] = {
    "content": "changed on both sides",
    "binary": "a binary file, changed on both sides",
    "added": "added on both sides",
    "deleted": "deleted on one side and changed on the other",
    "renamed": "renamed on one side, in a way that the other does not fit",
    "other": "a different kind of file on each side",
}


class Clash(TypedDict):
    path: str
    kind: Kind
    # In the first side's file, and in the second's.
    lines: Ranges
    other_lines: Ranges
    # Only its own filter or merge driver could say whether it conflicts.
    is_special: bool


class Merge(TypedDict):
    tree: str
    clashes: list[Clash]


class _Landing(TypedDict):
    commit: str | None


def _messages(fields: Sequence[str]) -> Iterator[tuple[list[str], str]]:
    """Each is a count, that many paths, a type, and a text."""
    position = 0
    while position < len(fields) and fields[position].isdecimal():
        end = position + 1 + int(fields[position])
        yield list(fields[position + 1 : end]), fields[end]
        position = end + 2


def _kind(stages: dict[str, str], types: str) -> Kind:
    if "rename" in types:
        return "renamed"
    if "modify/delete" in types:
        return "deleted"
    if stages.keys() == {"2", "3"}:
        return "added"
    if "binary" in types:
        return "binary"
    return "content" if len(stages) == 3 else "other"


def _clash_lines(shadow: Shadow, stages: dict[str, str]) -> tuple[Ranges, Ranges]:
    """For a file that was deleted on one side, all that the other changed."""

    def changed(stage: str) -> list[hunks.Hunk]:
        return shadow.hunks(stages["1"], stages[stage]) if stage in stages else []

    ours, theirs = changed("2"), changed("3")
    if len(stages) < 3:
        return hunks.ranges(ours), hunks.ranges(theirs)
    return hunks.ranges(hunks.colliding(ours, theirs)), hunks.ranges(hunks.colliding(theirs, ours))


def _merge(shadow: Shadow, worktree: str | None, ours: str, theirs: str) -> Merge:
    done = shadow.git("merge-tree", "--write-tree", "-z", ours, theirs, worktree=worktree, allowed=(0, 1))
    if not done.out:
        # An object is missing. Run so, git raises with its own words for that.
        shadow.git("merge-tree", "--write-tree", ours, theirs, worktree=worktree)
    tree, *fields = done.fields
    if done.code == 0:
        return Merge(tree=tree, clashes=[])

    def real(path: str) -> str:
        """git moves a file that is in the way to such a name."""
        return re.sub(f"~(?:{ours}|{theirs})(?:_\\d+)?$", "", path)

    end = fields.index("") if "" in fields else len(fields)
    stages: dict[str, dict[str, str]] = {}
    for entry, _, path in (field.partition("\t") for field in fields[:end]):
        stages.setdefault(real(path), {})[entry[-1]] = entry.split()[1]
    types: dict[str, str] = {}
    for paths, kind in _messages(fields[end + 1 :]):
        for path in map(real, paths) if kind.startswith("CONFLICT") else ():
            types[path] = types.get(path, "") + kind
    # A folder that was renamed in two ways conflicts, though no file does.
    stages = stages or {path: {} for path in types}
    special = staging.special_paths(shadow, worktree, stages) if worktree else set()
    clashes: list[Clash] = []
    for path, blobs in stages.items():
        kind = _kind(blobs, types.get(path, ""))
        has_lines = kind in ("content", "deleted") and "1" in blobs and len(clashes) < MOST_WITH_LINES
        lines, other_lines = _clash_lines(shadow, blobs) if has_lines else ([], [])
        clashes.append(
            Clash(
                path=encodable(path),
                kind=kind,
                lines=lines,
                other_lines=other_lines,
                is_special=path in special,
            )
        )
    return Merge(tree=tree, clashes=clashes)


def merge(shadow: Shadow, worktree: str | None, ours: str, theirs: str) -> Merge:
    """The attributes are those of `worktree`, as when one merges there."""
    return shadow.remembered(f"merge-{ours}-{theirs}", Merge, lambda: _merge(shadow, worktree, ours, theirs))


def changed_paths(shadow: Shadow, old: str, new: str) -> list[str]:
    return shadow.git("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new).fields


def _landing(shadow: Shadow, worktree: str | None, commit: str, default: str) -> str | None:
    fork = shadow.git("merge-base", commit, default, allowed=(0, 1)).text
    if fork in (commit, default, ""):
        return commit if fork == commit else None

    def has_it(candidate: str) -> bool:
        merged = merge(shadow, worktree, commit, candidate)
        return (
            not merged["clashes"] and merged["tree"] == shadow.git("rev-parse", f"{candidate}^{{tree}}").text
        )

    if has_it(default):
        return default
    # After a squash, later commits may have changed the same lines again. Some earlier state had them.
    paths = changed_paths(shadow, fork, commit)[:100]
    arguments = ("log", "--reverse", "--first-parent", "--no-renames", "--name-only", "-z", "--format=/%H")
    unseen, candidates = set(paths), []
    for entry in "\0".join(["", *shadow.git(*arguments, f"{fork}..{default}", "--", *paths).fields]).split(
        "\0/"
    )[1:]:
        candidate, *touched = entry.replace("\0\n", "\0").split("\0")
        unseen.difference_update(touched)
        if not unseen:
            candidates.append(candidate)
    return next(filter(has_it, candidates[:MOST_CANDIDATES]), None)


def landing_of(shadow: Shadow, worktree: str | None, commit: str, default: str) -> str | None:
    """A commit of the default branch that has all of this commit's work, by a merge, a squash or a rebase."""
    if commit == default:
        return commit
    key = f"landing-{commit}-{default}"
    return shadow.remembered(
        key, _Landing, lambda: _Landing(commit=_landing(shadow, worktree, commit, default))
    )["commit"]
