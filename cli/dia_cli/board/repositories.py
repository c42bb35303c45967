"""Which repository the person means. The board shows all of them, and may have been started in none."""

import os
from collections.abc import Sequence

from dia.commands.sessions.who import Listed
from dia.core.sessions import families, sessions
from dia.core.work.ledger import Task
from dia_cli.board.backend import Backend


def folder_for(backend: Backend, session: Listed | None, live: Sequence[Listed]) -> str:
    """The chosen session's; or else the board's own, if that is a repository or no session is in one."""
    if session and session["cwd"] and os.path.isdir(session["cwd"]):
        return session["cwd"]
    in_git = (each["cwd"] for each in live if each["cwd"] and each["branch"] and os.path.isdir(each["cwd"]))
    return backend.cwd if backend.call().repo.in_git else next(in_git, backend.cwd)


def folder_of_task(backend: Backend, task: Task, live: Sequence[Listed]) -> str:
    """A folder in the task's repository: its worktree, or one where its owner or another session works."""
    store = backend.store()
    known, owner = families.load(store), sessions.get(store, task["owner"] or "")
    near = [each["cwd"] for each in (owner, *live) if each and known.meet(each["project"], task["scope"])]
    return next((each for each in (task["worktree"], *near) if each and os.path.isdir(each)), backend.cwd)
