"""Where in git a task's work is, and whether the default branch has it."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from dia.core.base import git
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import one_line
from dia.core.sessions import repo, sessions
from dia.core.store.store import Store
from dia.core.work import ledger, task_changes, tasks
from dia.core.work.ledger import Recorded, Task
from dia.core.work.task_changes import Editor
from dia.core.work.task_status import Work
from dia.worktrees import survey
from dia.worktrees.repository import Tree
from dia.worktrees.survey import Survey


def _is_unlanded(looking: Survey, tree: Tree) -> bool:
    default = looking.repository.default
    # What is done in the main checkout is no worktree's work, and reaches others in the user's own way.
    if default is None or tree.is_main or tree.branch == default.name:
        return False
    snapshot = looking.look(tree)
    return snapshot is None or snapshot["uncommitted"] > 0 or not looking.landing_of(tree, tree.head)


def among(looking: Survey, folders: Sequence[str]) -> Work | None:
    """The first that has something to land, or else the first."""
    trees = [tree for tree in map(looking.repository.at, folders) if tree]
    with_work = next((tree for tree in trees if _is_unlanded(looking, tree)), None)
    if tree := with_work or next(iter(trees), None):
        branch = encodable(tree.branch) if tree.branch else None
        snapshot = looking.last(tree) if with_work else None
        uncommitted = snapshot["uncommitted"] if snapshot else 0
        return Work(encodable(tree.path), branch, tree.head, with_work is not None, uncommitted)
    return None


def of_tree(store: Store, tree: Tree, current: Iterable[Task]) -> list[Task]:
    """The tasks that it was made for, and those that were handed in from its branch."""
    where = repo.find(store, tree.path)
    return [
        task
        for task in current
        if task["worktree"] == encodable(tree.path)
        or (tree.branch and task["branch"] == tree.branch and _is_here(task, where))
    ]


def _is_here(task: Recorded, where: repo.Repo) -> bool:
    return not (task["scope"] and where.in_git) or where.owns(task["scope"])


def _landed_since(looking: Survey, waiting: Iterable[Recorded]) -> dict[str, str | None]:
    """Those with nothing left to land, each with the commit that has its work, if any has."""
    where, found = repo.find(looking.store, looking.repository.home), dict[str, str | None]()
    for task in filter(lambda task: _is_here(task, where), waiting):
        trees = (tree for tree in looking.repository.trees if tree.git_folder)
        tree = next(
            (t for t in trees if t.path == task["worktree"] or (t.branch and t.branch == task["branch"])),
            None,
        )
        tip = tree.head if tree else _commit(looking, task["branch"] and f"refs/heads/{task['branch']}")
        commit = tip or _commit(looking, task["commit"])
        if (landing := looking.landing_of(tree, commit)) and not (tree and _is_unlanded(looking, tree)):
            found[task["id"]] = landing
        elif commit and not tip and not task["worktree"]:
            # Its branch was deleted. Nothing waits for such a task, so it is only struck from the list.
            found[task["id"]] = None
    return found


def _commit(looking: Survey, name: str | None) -> str | None:
    if not name or "\0" in name:
        return None
    arguments = ("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
    return git.run(looking.repository.home, *arguments, allowed=(0, 1, 128)).text or None


def missing_code(store: Store, folder: str, landed: Mapping[str, str]) -> list[str]:
    """A line that names those of the landed tasks whose commit the worktree at `folder` lacks."""
    with suppress(DiaError), survey.of(store, folder) as looking:
        tree, default = looking.repository.at(folder), looking.repository.default
        if tree and tree.head and default:
            is_ancestor = ("merge-base", "--is-ancestor", "--end-of-options")
            lacking = [
                task_id
                for task_id, commit in landed.items()
                if "\0" not in commit
                and looking.shadow.git(*is_ancestor, commit, tree.head, allowed=(0, 1, 128)).code == 1
            ]
            if lacking:
                cure = f"git merge {shlex.quote(default.name)}"
                return [
                    one_line(f"{tree.label} lacks the code of {', '.join(lacking)}. First run there: {cure}")
                ]
    return []


def _record(editor: Editor, landed: Mapping[str, str | None]) -> None:
    for task_id, commit in landed.items():
        if ledger.awaits_landing(editor.find(task_id)):
            task_changes.note_landed(editor, task_id, commit)


def notice_landings(looking: Survey) -> None:
    """A task that was merged without dia unblocks others as soon as anyone looks."""
    with looking.store.if_writable():
        if landed := _landed_since(looking, tasks.unlanded(looking.store)):
            with task_changes.editing(looking.store, sessions.SYSTEM) as editor:
                _record(editor, landed)


def notice_landings_at(store: Store, cwd: str) -> None:
    with suppress(DiaError), survey.of(store, cwd) as looking:
        notice_landings(looking)


def notice_landings_in(editor: Editor, cwd: str) -> None:
    """For one who holds the ledger."""
    with suppress(DiaError), survey.of(editor.store, cwd) as looking:
        _record(editor, _landed_since(looking, tasks.unlanded(editor.store)))
