"""Which worktree a command means."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dia.commands.engine.call import Call
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.work import tasks
from dia.worktrees import survey, task_work, workplaces
from dia.worktrees.repository import Tree
from dia.worktrees.survey import Survey


@contextmanager
def surveying(call: Call, folder: str | None = None) -> Iterator[Survey]:
    with survey.of(call.store, folder or call.cwd, is_callers_own=call.may("machine")) as looking:
        yield looking


def of_session(call: Call, looking: Survey, session_id: str | None, folder: str | None) -> list[Tree]:
    """The worktrees that it has edited from elsewhere, the latest first, and then that of its folder."""
    noted = workplaces.of_session(call.store, session_id) if session_id else {}
    taken = workplaces.occupants(call.store, with_makers=False) if "made" in noted.values() else {}
    roots = [root for root, tie in reversed(noted.items()) if tie == "edited" or root not in taken]
    by_path = {tree.path: tree for tree in looking.repository.trees}
    return [by_path[root] for root in dict.fromkeys([*roots, workplaces.root_of(folder)]) if root in by_path]


def find(call: Call, looking: Survey, typed: str) -> Tree | None:
    if tree := looking.repository.named(typed, call.cwd):
        return tree
    with suppress(DiaError):
        task = tasks.get(call.store, typed)
        return next(
            (tree for tree in looking.repository.trees if task_work.of_tree(call.store, tree, [task])), None
        )
    return None


def not_found(typed: str) -> DiaError:
    return DiaError("E_NOT_FOUND", f"there is no worktree {shorten(typed, 60)}", "`dia wt list` lists them.")


def one(call: Call, looking: Survey, typed: str | None) -> Tree:
    tree = looking.repository.at(call.cwd) if typed is None else find(call, looking, typed)
    if tree is None:
        raise not_found(typed or "here")
    return tree
