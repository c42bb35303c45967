"""Where in git the work is that a task hands in. With no worktree to look into, this starts no process."""

import os
import re
from contextlib import suppress

from dia.core.base import git
from dia.core.base.errors import DiaError, encodable
from dia.core.sessions import git_folders, repo
from dia.core.store.store import Store
from dia.core.work.ledger import Recorded
from dia.core.work.task_status import Work
from dia.worktrees import workplaces
from dia.worktrees.repository import first_line


def _commit_of(here: git_folders.Worktree) -> str | None:
    loose = (
        first_line(here.common, here.head.removeprefix("ref: "))
        if here.head.startswith("ref: refs/")
        else here.head
    )
    if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", loose) and ".." not in here.head:
        return loose
    with suppress(DiaError):
        return git.run(here.root, "rev-parse", "--verify", "HEAD").text
    return None


def locate(store: Store, task: Recorded, cwd: str, session_id: str | None) -> Work | None:
    """In the task's own worktree, else in the caller's folder, else in one that the caller has edited."""
    noted = workplaces.of_session(store, session_id) if session_id else {}
    edited = [folder for folder, tie in reversed(noted.items()) if tie == "edited"]
    own = [task["worktree"]] if task["worktree"] and "\0" not in task["worktree"] else []
    # One on another machine starts with that machine's name.
    own = list(filter(os.path.isabs, own))
    places = (repo.find(store, folder) for folder in (*own, cwd, *edited))
    found = [where for where in places if where.in_git and (not task["scope"] or where.owns(task["scope"]))]
    if not found or (here := git_folders.opened(found[0].root)) is None:
        return None
    if os.path.isdir(os.path.join(here.common, "worktrees")):
        from dia.worktrees import survey, task_work

        with suppress(DiaError), survey.of(store, here.root) as looking:
            return task_work.among(looking, [where.root for where in found])
    return Work(encodable(here.root), found[0].branch, _commit_of(here), is_unlanded=bool(own))
