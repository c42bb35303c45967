"""Whether a worktree is ready to land. It is merged and checked in a scratch worktree."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypedDict

from dia.core.base import times
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import plural
from dia.worktrees import checkouts, findings, scratch
from dia.worktrees.repository import Branch, Tree
from dia.worktrees.survey import Conflict, Survey

TAIL_BYTES = 3000
TAIL_LINES = 30
PROGRESS_SECONDS = 15

Failure = Literal["unusable", "uncommitted", "nothing to land", "conflict", "merge", "check"]


class Verdict(TypedDict):
    branch: str
    onto: str
    ready: bool
    failure: Failure | None
    reason: str | None
    conflicts: list[Conflict]
    checks: list[str]
    tested: bool
    # The end of what the failed check or git printed.
    output: str | None
    # The merged result.
    commit: str | None


class Orders(NamedTuple):
    checks: Sequence[str]
    # Raises if the caller has given up.
    progress: Callable[[str | None], None]
    squash: bool = False


def _tail(data: bytes) -> str:
    return "\n".join(data[-TAIL_BYTES:].decode(errors="replace").rstrip().splitlines()[-TAIL_LINES:])


def _run_check(command: str, folder: str, progress: Callable[[str | None], None]) -> tuple[int, str]:
    """Its output goes to a file, since whatever it leaves running would hold a pipe open."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            ["sh", "-c", command], cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        started = reported = time.monotonic()
        try:
            while process.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
                is_due = time.monotonic() - reported > PROGRESS_SECONDS
                reported = time.monotonic() if is_due else reported
                progress(f"Still checking, after {times.span(reported - started)}." if is_due else None)
        finally:
            process.kill()
            process.wait()
        size = os.fstat(output.fileno()).st_size
        return process.returncode, _tail(os.pread(output.fileno(), TAIL_BYTES, max(0, size - TAIL_BYTES)))


def identity(folder: str, head: str) -> list[str]:
    """Where git knows no committer, the branch's last one stands in."""
    if checkouts.run(folder, "var", "GIT_COMMITTER_IDENT", allowed=(0, 128)).code == 0:
        return []
    name, email = checkouts.run(
        folder, "log", "-1", "--no-show-signature", "--format=%cn%x00%ce", head
    ).fields
    return ["-c", f"user.name={name}", "-c", f"user.email={email}"]


def _merge(folder: str, tree: Tree, onto: Branch, ahead: int, squash: bool) -> bytes | None:
    """What git said, if it failed. The default branch gains one commit, so each of its states was checked."""
    head, any_code = tree.head or "", range(256)
    committer = identity(folder, head)
    if squash:
        listed = ("log", "--reverse", "--no-merges", "--no-show-signature", f"{onto.commit}..{head}")
        subjects = checkouts.run(folder, *listed, "--format=%s").text.splitlines() or [tree.label]
        message = "\n".join(
            [subjects[0], "", f"Squashed from {tree.label}:", *(f"* {each}" for each in subjects)]
        )
        author = checkouts.run(folder, "log", "-1", "--no-show-signature", "--format=%an <%ae>", head).text
        steps = [
            ("merge", "--squash", "--ff", head),
            ("commit", "--allow-empty", f"--author={author}", "-m", message),
        ]
    else:
        message = f"Merge branch '{tree.label}' into {onto.name}"
        steps = [("merge", "--ff" if ahead == 1 else "--no-ff", "--no-edit", "-m", message, head)]
    for step in steps:
        done = checkouts.run(folder, *committer, "-c", "rerere.enabled=false", *step, allowed=any_code)
        if done.code:
            return done.out + done.errors
    return None


def _unready(looking: Survey, tree: Tree, onto: Branch) -> tuple[Failure, str] | None:
    if tree.branch == onto.name:
        return "nothing to land", f"{onto.name} is the default branch itself"
    if tree.problem and (tree.git_folder or not tree.head):
        return "unusable", f"{tree.label} {tree.problem}"
    arguments = ("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-unormal")
    if tree.git_folder and (dirty := [each[3:] for each in checkouts.run(tree.path, *arguments).fields]):
        named = encodable(", ".join(dirty[:5]))
        return "uncommitted", f"{tree.label} has {plural(len(dirty), 'uncommitted change')}: {named}"
    if looking.landing_of(tree, tree.head):
        return "nothing to land", f"{tree.label} has nothing that {onto.name} lacks"
    return None


def _conflicts(looking: Survey, tree: Tree, paths: Sequence[str], onto: Branch) -> list[Conflict]:
    """git's own merge has named the files. Foresight adds the lines, where it has them."""
    looking.look(tree)
    foreseen = {
        each["path"]: each for each in looking.compare([tree.path]).conflicts if each["folders"][1] is None
    }
    between, folders = [tree.label, onto.name], [encodable(tree.path), None]
    bare = Conflict(between=between, folders=folders, path="", kind="content", lines=[], other_lines=[])
    return [foreseen.get(path) or bare | {"path": path} for path in map(encodable, paths)]


def judge(looking: Survey, tree: Tree, orders: Orders) -> Verdict:
    """Changes no branch and no checkout."""
    onto = looking.repository.need_default()
    verdict = Verdict(
        branch=tree.label,
        onto=onto.name,
        ready=False,
        failure=None,
        reason=None,
        conflicts=[],
        checks=list(orders.checks),
        tested=False,
        output=None,
        commit=None,
    )
    if unready := _unready(looking, tree, onto):
        return verdict | {"failure": unready[0], "reason": unready[1]}
    orders.progress(f"Merging {tree.label} with {onto.name} in a scratch worktree.")
    with scratch.at(looking.repository, onto.commit) as folder:
        if (said := _merge(folder, tree, onto, looking.counts(tree)[0], orders.squash)) is not None:
            unmerged = checkouts.run(folder, "diff-files", "-z", "--name-only", "--diff-filter=U").fields
            if conflicts := _conflicts(looking, tree, list(dict.fromkeys(unmerged)), onto):
                reason = f"{tree.label} conflicts with {onto.name}"
                return verdict | {"failure": "conflict", "reason": reason, "conflicts": conflicts}
            return verdict | {
                "failure": "merge",
                "reason": f"git did not merge {tree.label}",
                "output": _tail(said),
            }
        verdict["commit"] = checkouts.run(folder, "rev-parse", "HEAD").text
        for command in orders.checks:
            orders.progress(f"Checking: {command}")
            code, output = _run_check(command, folder, orders.progress)
            verdict["tested"] = True
            if code:
                reason = f"`{command}` failed with exit code {code} on {tree.label} merged with {onto.name}"
                return verdict | {"failure": "check", "reason": reason, "output": output}
    return verdict | {"ready": True}


def details(verdict: Verdict) -> list[str]:
    """What its owner needs in order to mend it."""
    lines = list(map(findings.describe, verdict["conflicts"][:20]))
    if lines:
        lines.append(f"Run `git merge {verdict['onto']}` in its worktree, resolve, and commit.")
    return lines + [f"| {line}" for line in (verdict["output"] or "").splitlines()]


def refusal(verdict: Verdict, *more: str) -> DiaError:
    return DiaError(
        "E_GATE", verdict["reason"] or "", "\n".join([*details(verdict), "Nothing was changed.", *more])
    )
