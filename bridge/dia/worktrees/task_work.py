"""Where in git a task's work is."""

from contextlib import suppress

from dia.core.base import git
from dia.core.base.errors import DiaError
from dia.core.sessions import repo
from dia.core.store.store import Store
from dia.core.work.ledger import Recorded
from dia.core.work.task_status import Work


def locate(store: Store, task: Recorded, cwd: str, session_id: str | None) -> Work | None:
    where = repo.find(store, cwd)
    with suppress(DiaError):
        if where.in_git:
            return Work(where.root, where.branch, git.run(where.root, "rev-parse", "HEAD").text, False)
    return None
