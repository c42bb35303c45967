"""One look at a repository's worktrees: what each has changed, and which of them conflict."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations
from typing import NamedTuple, TypedDict

from dia.core.base.errors import DiaError, encodable
from dia.core.store.store import Store
from dia.worktrees import merging, repository, shadow, snapshots
from dia.worktrees.hunks import Ranges
from dia.worktrees.merging import Clash, Kind
from dia.worktrees.repository import Repository, Tree, first_line
from dia.worktrees.shadow import Shadow
from dia.worktrees.snapshots import Snapshot


class Pairing(TypedDict):
    """A file that two sides have changed."""

    # Their branches. A detached worktree has its name.
    between: list[str]
    # Their folders. The default branch has none.
    folders: list[str | None]
    path: str


class Conflict(Pairing):
    kind: Kind
    # In the first side's file, and in the second's.
    lines: Ranges
    other_lines: Ranges


class Comparison(NamedTuple):
    conflicts: list[Conflict]
    unchecked: list[Pairing]


class Side(NamedTuple):
    tree: Tree
    snapshot: Snapshot


def turned(conflict: Conflict) -> Conflict:
    """As the second side sees it."""
    return conflict | {
        "between": conflict["between"][::-1],
        "folders": conflict["folders"][::-1],
        "lines": conflict["other_lines"],
        "other_lines": conflict["lines"],
    }


def _only_edits_apart(first: Snapshot, second: Snapshot) -> bool:
    """Edits to different files of one commit never conflict, which spares most merges."""
    changes = (*first["changes"].values(), *second["changes"].values())
    return (
        first["head"] == first["fork"] == second["fork"]
        and first["changes"].keys().isdisjoint(second["changes"])
        and all(change["kind"] == "changed" for change in changes)
    )


class Survey:
    def __init__(self, store: Store, found: Repository, own: Shadow) -> None:
        self.store, self.repository, self.shadow = store, found, own
        self.default = found.default.commit if found.default else None
        # By folder: why a worktree could not be compared, or not with all.
        self.problems = {tree.path: tree.problem for tree in found.trees if tree.problem}
        # The folders that this survey has looked into.
        self.fresh: set[str] = set()

    def look(self, tree: Tree, *, anew: bool = False) -> Snapshot | None:
        """The worktree as it is now. None if it has a problem."""
        if tree.path not in self.problems and (anew or tree.path not in self.fresh):
            try:
                snapshots.take(self.shadow, tree, self.default, anew=anew)
                self.fresh.add(tree.path)
            except DiaError as error:
                self.problems[tree.path] = f"cannot be read: {error.message}"
        return self.last(tree)

    def look_at_all(self) -> None:
        for tree in self.repository.trees:
            self.look(tree)

    def last(self, tree: Tree) -> Snapshot | None:
        is_unread = tree.path in self.problems and tree.path not in self.fresh
        return None if is_unread else snapshots.last(self.shadow, tree)

    def landing_of(self, tree: Tree | None, commit: str | None) -> str | None:
        """The commit of the default branch that has this one's work."""
        with suppress(DiaError):
            if commit and self.default:
                folder = tree.path if tree and tree.git_folder else None
                return merging.landing_of(self.shadow, folder, commit, self.default)
        return None

    def has_landed(self, tree: Tree) -> bool:
        """Whether it made commits, and the default branch has them all."""
        default = self.repository.default
        if not (default and tree.branch != default.name and self.landing_of(tree, tree.head)):
            return False
        if tree.branch:
            first_entry = first_line(self.repository.common, f"logs/refs/heads/{tree.branch}")
        else:
            first_entry = first_line(tree.git_folder or "/", "logs/HEAD")
        return tree.head not in first_entry.split()[1:2] or self.counts(tree)[0] > 0

    def counts(self, tree: Tree) -> tuple[int, int]:
        """How many commits it is ahead of the default branch, and behind it."""
        if not (tree.head and self.default) or tree.head == self.default:
            return 0, 0
        ahead, behind = self.shadow.git(
            "rev-list", "--left-right", "--count", f"{tree.head}...{self.default}"
        ).text.split()
        return int(ahead), int(behind)

    def at_work(self) -> list[Side]:
        """The worktrees that held something which the default branch lacks, when they were last looked at."""
        sides = (Side(tree, found) for tree in self.repository.trees if (found := self.last(tree)))
        return [
            side
            for side in sides
            if side.snapshot["uncommitted"] or not self.landing_of(side.tree, side.tree.head)
        ]

    def _clashes(self, side: Side, other: str, other_label: str) -> list[Clash]:
        try:
            return merging.merge(self.shadow, side.tree.path, side.snapshot["commit"], other)["clashes"]
        except DiaError as error:
            why = error.message
            if "unrelated histories" in why:
                cure = ", in this shallow clone (git fetch --unshallow)" if self.repository.is_shallow else ""
                why = f"they share no commit{cure}"
            self.problems.setdefault(side.tree.path, f"cannot be compared with {other_label}: {why}")
            return []

    def _both_changed(self, side: Side, other: Side | None, commit: str) -> set[str]:
        """Of the files that are not checked."""
        paths = {*side.snapshot["unchecked"], *(other.snapshot["unchecked"] if other else ())}
        if paths:
            own = side.snapshot["commit"]
            base = snapshots.fork_of(self.shadow, own, commit)
            for old, new in ((base, own), (base, commit), (own, commit)):
                paths.intersection_update(map(encodable, merging.changed_paths(self.shadow, old, new)))
        return paths

    def _compare(self, side: Side, other: Side | None) -> Comparison:
        """With another worktree, or else with the default branch."""
        label, commit = (
            (other.tree.label, other.snapshot["commit"]) if other else self.repository.need_default()
        )
        folders = [encodable(side.tree.path), encodable(other.tree.path) if other else None]

        def pairing(path: str) -> Pairing:
            return Pairing(between=[side.tree.label, encodable(label)], folders=folders, path=path)

        def lines(clash: Clash, of: Side | None, found: Ranges) -> Ranges:
            change = of.snapshot["changes"].get(clash["path"]) if of else None
            return change["lines"] if change and clash["kind"] == "added" else found

        clashes = self._clashes(side, commit, label)
        unchecked = self._both_changed(side, other, commit) | {
            each["path"] for each in clashes if each["is_special"]
        }
        conflicts: list[Conflict] = [
            {
                **pairing(clash["path"]),
                "kind": clash["kind"],
                "lines": lines(clash, side, clash["lines"]),
                "other_lines": lines(clash, other, clash["other_lines"]),
            }
            for clash in clashes
            if clash["path"] not in unchecked
        ]
        return Comparison(conflicts, list(map(pairing, sorted(unchecked))))

    def compare(self, only: Collection[str] | None = None) -> Comparison:
        """Every pair as last looked at, or those with one of these folders."""
        sides = self.at_work()
        pairs: list[tuple[Side, Side | None]] = [
            (side, None)
            for side in sides
            if self.default and self.default not in (side.snapshot["fork"], side.tree.head)
        ]
        pairs += [
            pair
            for pair in combinations(sides, 2)
            if not _only_edits_apart(*(side.snapshot for side in pair))
        ]
        found = [
            self._compare(*pair)
            for pair in pairs
            if only is None or any(side and side.tree.path in only for side in pair)
        ]
        conflicts = _once(each for one in found for each in one.conflicts)
        return Comparison(conflicts, _once(each for one in found for each in one.unchecked))


def _once[P: Pairing](found: Iterable[P]) -> list[P]:
    """The default branch and its own checkout have one name."""
    by_key: dict[tuple[frozenset[str], str], P] = {}
    for each in found:
        by_key.setdefault((frozenset(each["between"]), each["path"]), each)
    return list(by_key.values())


@contextmanager
def of(store: Store, folder: str, *, is_callers_own: bool = False) -> Iterator[Survey]:
    """`is_callers_own` says that this process has no more rights than whoever asked."""
    found = repository.read(folder)
    with shadow.opened(store, found, is_callers_own=is_callers_own) as own:
        yield Survey(store, found, own)


def changed_files(store: Store, folder: str) -> list[str]:
    """What the worktree at a folder has changed, committed or not. Empty if git cannot say."""
    with suppress(DiaError), of(store, folder) as survey:
        if (tree := survey.repository.at(folder)) and (snapshot := survey.look(tree)):
            return list(snapshot["changes"])
    return []
