"""`dia wt list`, `status`, `check` and `diff`. They run nothing of the repository's, so the tool has them."""

import os
from collections.abc import Sequence
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.commands.worktrees import choosing
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import one_line, plural
from dia.core.sessions import addresses, sessions
from dia.core.work import tasks
from dia.worktrees import findings, hunks, repository, snapshots, survey, task_work, workplaces
from dia.worktrees.hunks import Ranges
from dia.worktrees.repository import Tree
from dia.worktrees.snapshots import Kind
from dia.worktrees.survey import Comparison, Conflict, Pairing, Survey

MOST_NAMED = 4


class Described(TypedDict):
    name: str
    path: str
    branch: str | None
    is_main: bool
    # Commits, compared with the default branch.
    ahead: int
    behind: int
    # Files that differ from where it left the default branch, and from its last commit.
    changes: int
    uncommitted: int
    sessions: list[str]
    tasks: list[str]
    conflicts: list[Conflict]
    landed: bool
    problem: str | None


class Checked(TypedDict):
    conflicts: list[Conflict]
    unchecked: list[Pairing]
    # What was not compared, or is unusual.
    notes: list[str]


class ChangedFile(TypedDict):
    path: str
    kind: Kind
    lines: Ranges


class Diff(TypedDict):
    branch: str
    path: str
    files: list[ChangedFile]
    # None in the tool.
    patch: str | None


def _compared(looking: Survey) -> Comparison:
    looking.look_at_all()
    task_work.notice_landings(looking)
    return findings.publish(looking)


def _of(tree: Tree, conflicts: Sequence[Conflict]) -> list[Conflict]:
    """Its conflicts, with itself as the first side."""
    own = (each for each in conflicts if tree.path in each["folders"])
    return [each if each["folders"][0] == tree.path else survey.turned(each) for each in own]


def _described(call: Call, looking: Survey, trees: Sequence[Tree]) -> list[Described]:
    conflicts, occupants = _compared(looking).conflicts, workplaces.occupants(call.store)
    current = tasks.current(call.store)

    def describe(tree: Tree) -> Described:
        snapshot, (ahead, behind) = looking.last(tree), looking.counts(tree)
        return {
            "name": tree.name,
            "path": encodable(tree.path),
            "branch": tree.label if tree.branch else None,
            "is_main": tree.is_main,
            "ahead": ahead,
            "behind": behind,
            "changes": len(snapshot["changes"]) if snapshot else 0,
            "uncommitted": snapshot["uncommitted"] if snapshot else 0,
            "sessions": occupants.get(tree.path, []),
            "tasks": [task["id"] for task in task_work.of_tree(call.store, tree, current)],
            "conflicts": _of(tree, conflicts),
            "landed": looking.has_landed(tree),
            "problem": looking.problems.get(tree.path),
        }

    return list(map(describe, trees))


def _state(each: Described) -> str:
    counted = [
        plural(len(each["conflicts"]), "conflict") if each["conflicts"] else None,
        f"{each['uncommitted']} uncommitted" if each["uncommitted"] else None,
    ]
    is_over = each["landed"] and not each["uncommitted"]
    return ", ".join(filter(None, [each["problem"], *counted, "landed" if is_over else None])) or "-"


def _addresses(call: Call, each: Described) -> str:
    """Only a few by name, since the longest cell sets the width of every row."""
    named = [display.address(call, session_id) for session_id in each["sessions"][:MOST_NAMED]]
    left = len(each["sessions"]) - len(named)
    return ", ".join([*named, f"{left} more"] if left else named) or "-"


def listing(call: Call) -> Output[list[Described]]:
    with choosing.surveying(call) as looking:
        found = _described(call, looking, looking.repository.trees)

    def row(each: Described) -> tuple[str, ...]:
        counts = (str(each["ahead"]), str(each["behind"]), str(each["changes"]))
        names = (_addresses(call, each), ", ".join(each["tasks"]) or "-")
        return each["name"], each["branch"] or "(detached)", *counts, *names, _state(each)

    header = ("NAME", "BRANCH", "AHEAD", "BEHIND", "FILES", "SESSIONS", "TASK", "STATE")
    return Output(found, lambda: "\n".join(display.columns([header, *map(row, found)])))


def status(call: Call, *, name: str | None = None) -> Output[Described]:
    with choosing.surveying(call) as looking:
        (found,) = _described(call, looking, [choosing.one(call, looking, name)])
        default = looking.repository.default

    def render() -> str:
        facts = {
            "branch": found["branch"] or "(detached)",
            "commits": default and f"{found['ahead']} ahead of {default.name}, {found['behind']} behind",
            "changed": plural(found["changes"], "file"),
            "sessions": _addresses(call, found),
            "tasks": ", ".join(f"{key} ({tasks.get(call.store, key)['status']})" for key in found["tasks"]),
            "state": _state(found),
        }
        lines = [
            f"{found['name']}: {found['path']}",
            *(f"{key}: {fact}" for key, fact in facts.items() if fact),
        ]
        return "\n".join(map(one_line, [*lines, *map(findings.describe, found["conflicts"])]))

    return Output(found, render)


def _notes(looking: Survey) -> list[str]:
    found, notes = looking.repository, []
    for tree in found.trees:
        if problem := looking.problems.get(tree.path):
            notes.append(
                f"{tree.label} {problem}" + ("" if tree.path in looking.fresh else ", so it was not checked")
            )
        elif tree.branch is None:
            notes.append(f"{tree.label} is detached at {(tree.head or '')[:10]}, and was checked as it is")
    if found.is_shallow:
        notes.append(
            "this is a shallow clone, so branches that parted before its first commit cannot be checked"
        )
    if found.default is None:
        notes.append(f"there is no default branch to check against. {repository.NO_DEFAULT_CURE}")
    return [one_line(encodable(note)) for note in notes]


def check(call: Call, *, everything: bool = False) -> Output[Checked]:
    with choosing.surveying(call) as looking:
        conflicts, unchecked = _compared(looking)
        if not everything:
            here = looking.repository.at(call.cwd)
            # In the tool, the folder is where the session began, and it may be working elsewhere.
            own = (
                [here]
                if here and call.may("machine")
                else choosing.of_session(call, looking, call.onlooker, call.cwd)
            )
            by_pair = {(frozenset(c["between"]), c["path"]): c for tree in own for c in _of(tree, conflicts)}
            conflicts = list(by_pair.values())
            unchecked = [each for each in unchecked if any(tree.path in each["folders"] for tree in own)]
        checked = Checked(conflicts=conflicts, unchecked=unchecked, notes=_notes(looking))

    def render() -> str:
        verdict = list(map(findings.describe, conflicts)) or ["No conflicts."]
        notes = (f"Note: {note}." for note in checked["notes"])
        return "\n".join([*verdict, *map(findings.describe_unchecked, unchecked), *notes])

    return Output(checked, render, exit_code=1 if conflicts else 0)


def _diff_target(call: Call, looking: Survey, typed: str) -> Tree:
    if not typed.startswith("@") and (tree := choosing.find(call, looking, typed)):
        return tree
    try:
        session = sessions.forwarded(call.store, addresses.one(call.store, typed))
    except DiaError as error:
        raise error if typed.startswith("@") else choosing.not_found(typed) from None
    if not (trees := choosing.of_session(call, looking, session["session_id"], session["cwd"])):
        raise DiaError(
            "E_NOT_FOUND", f"{addresses.short(session)} works in no worktree of this repository", "dia who"
        )
    return next(
        (tree for tree in trees if (snapshot := looking.look(tree)) and snapshot["changes"]), trees[0]
    )


def _within(call: Call, looking: Survey, typed: str) -> str:
    """A path from the root, be it typed for this worktree or for that one."""
    whole = os.path.normpath(os.path.join(os.path.realpath(call.cwd), typed))
    holder = (
        None
        if "\0" in typed
        else looking.repository.at(os.path.dirname(whole)) or looking.repository.at(whole)
    )
    if holder is None:
        raise DiaError("E_USAGE", f"{typed} is outside this repository", "Give a path inside it.")
    return os.path.relpath(whole, holder.path)


def diff(call: Call, *, name: str, path: str | None = None) -> Output[Diff]:
    with choosing.surveying(call) as looking:
        tree = _diff_target(call, looking, name)
        if (snapshot := looking.look(tree)) is None:
            raise DiaError(
                "E_WORKTREE",
                f"{tree.label} {looking.problems.get(tree.path, 'has just moved')}",
                "dia wt list",
            )
        only = _within(call, looking, path) if path else "."
        files = [
            ChangedFile(path=each, **change)
            for each, change in snapshot["changes"].items()
            if only == "." or f"{each}/".startswith(f"{only}/")
        ]
        patch = (
            snapshots.patch(looking.shadow, tree, snapshot["fork"], [only]) if call.may("machine") else None
        )

    def render() -> str:
        lines = [
            one_line(f"{each['path']}: {each['kind']} {hunks.in_words(each['lines'], 20)}").rstrip()
            for each in files
        ]
        if not patch:
            return "\n".join(lines) or f"{tree.label} has changed nothing{'' if only == '.' else ' there'}."
        return patch.rstrip("\n")

    return Output(Diff(branch=tree.label, path=encodable(tree.path), files=files, patch=patch), render)
