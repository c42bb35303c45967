"""Where in git a task's work is, and whether the default branch has it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from dia.core.base import git
from dia.core.base.errors import DiaError, encodable
from dia.core.sessions import repo, sessions
from dia.core.store.store import Store
from dia.core.work import ledger, task_changes, tasks
from dia.core.work.ledger import Recorded, Task
from dia.core.work.task_changes import Editor
from dia.core.work.task_status import Work
from dia.worktrees import survey, workplaces
from dia.worktrees.repository import Tree
from dia.worktrees.survey import Survey


def _is_unlanded(looking: Survey, tree: Tree) -> bool:
    default = looking.repository.default
    if default is None or tree.branch == default.name:
        return False
    snapshot = looking.look(tree)
    return snapshot is None or snapshot["uncommitted"] > 0 or not looking.landing_of(tree, tree.head)


def _by_survey(looking: Survey, task: Recorded, folders: Sequence[str]) -> Work | None:
    trees = [tree for tree in map(looking.repository.at, folders) if tree]
    # A task's own worktree is the answer, unless it is empty and the work was done elsewhere.
    with_work = next((tree for tree in trees if _is_unlanded(looking, tree)), None)
    if tree := with_work or next(iter(trees), None):
        branch = encodable(tree.branch) if tree.branch else None
        return Work(encodable(tree.path), branch, tree.head, with_work is not None)
    return None


def locate(store: Store, task: Recorded, cwd: str, session_id: str | None) -> Work | None:
    """In the task's own worktree, else in the caller's folder, else in one that the caller has edited."""
    noted = workplaces.of_session(store, session_id) if session_id else {}
    edited = [folder for folder, tie in reversed(noted.items()) if tie == "edited"]
    own = [task["worktree"]] if task["worktree"] and "\0" not in task["worktree"] else []
    places = [repo.find(store, folder) for folder in (*own, cwd, *edited)]
    roots = [where.root for where in places if where.in_git and _is_here(task, where)]
    if not roots:
        return None
    with suppress(DiaError), survey.of(store, roots[0]) as looking:
        return _by_survey(looking, task, roots)
    # An old git, or a cache that cannot be written, still gives the commit.
    with suppress(DiaError):
        commit = git.run(roots[0], "rev-parse", "HEAD").text
        return Work(encodable(roots[0]), repo.find(store, roots[0]).branch, commit, bool(own))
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


def _landed_since(looking: Survey, waiting: Iterable[Recorded]) -> dict[str, str]:
    """Those whose work reached the default branch without dia, each with a commit that has it."""
    where, found = repo.find(looking.store, looking.repository.home), {}
    for task in waiting:
        if not _is_here(task, where):
            continue
        trees = (tree for tree in looking.repository.trees if tree.git_folder)
        tree = next(
            (t for t in trees if t.path == task["worktree"] or (t.branch and t.branch == task["branch"])),
            None,
        )
        commit = tree.head if tree else _tip(looking, task)
        if (landing := looking.landing_of(tree, commit)) and not (tree and _is_unlanded(looking, tree)):
            found[task["id"]] = landing
    return found


def _tip(looking: Survey, task: Recorded) -> str | None:
    """Of a task whose worktree is gone: its branch, or else the commit that was handed in."""
    for name in (task["branch"] and f"refs/heads/{task['branch']}", task["commit"]):
        if name and "\0" not in name:
            arguments = ("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
            if commit := git.run(looking.repository.home, *arguments, allowed=(0, 1, 128)).text:
                return commit
    return None


def _record(editor: Editor, landed: Mapping[str, str]) -> None:
    for task_id, commit in landed.items():
        if ledger.awaits_landing(editor.find(task_id)):
            task_changes.note_landed(editor, task_id, commit)


def notice_landings(looking: Survey) -> None:
    """A task that was merged without dia unblocks others as soon as anyone looks."""
    with looking.store.if_writable():
        if landed := _landed_since(looking, tasks.unlanded(looking.store)):
            with task_changes.editing(looking.store, sessions.SYSTEM) as editor:
                _record(editor, landed)


def notice_landings_in(editor: Editor, cwd: str) -> None:
    """The same, for one who holds the ledger."""
    with suppress(DiaError), survey.of(editor.store, cwd) as looking:
        _record(editor, _landed_since(looking, tasks.unlanded(editor.store)))
