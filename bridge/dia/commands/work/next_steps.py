"""What stands between work that was handed in and its landing."""

from collections.abc import Sequence

from dia.agents import launches
from dia.commands.engine.call import Call
from dia.core.base.text import plural
from dia.core.sessions import git_folders
from dia.core.store import layout
from dia.core.work import tasks
from dia.core.work.ledger import Recorded
from dia.core.work.task_status import Work
from dia.worktrees import handing_in


def work_of(call: Call, task_id: str, status: str) -> Work | None:
    work = handing_in.locate(call.store, tasks.get(call.store, task_id), call.cwd, call.my_id)
    if not (work and work.is_unlanded and status == "done" and call.my_id):
        return work
    here = git_folders.opened(work.folder)
    return work._replace(
        lands_by_itself=bool(here and launches.is_landed_for(call.store, call.my_id, here.common))
    )


def _sending_back(task: Recorded, problem: str, reason: str) -> str:
    cure = f'dia task reject {task["id"]} --reason "{reason}"'
    return f"{task['id']} cannot land yet: {problem}. To send it back: {cure}"


def in_conflict(call: Call, waiting: Sequence[Recorded]) -> list[str]:
    """A line for each of these tasks whose worktree conflicts with the default branch."""
    if not (waiting and call.store.keys(layout.CONFLICTS)):
        return []
    from dia.worktrees import findings

    folders = {each["folders"][0] for each in findings.standing(call.store) if each["folders"][1] is None}
    return [
        _sending_back(task, "it conflicts with the default branch", "Merge the default branch.")
        for task in waiting
        if task["worktree"] in folders
    ]


def towards_landing(call: Call, task: Recorded) -> str:
    work = handing_in.locate(call.store, task, call.cwd, None) if task["worktree"] else None
    if work and work.uncommitted:
        return _sending_back(task, f"it has {plural(work.uncommitted, 'uncommitted change')}", "Commit it.")
    return next(iter(in_conflict(call, [task])), f"To land it, run in a shell: dia wt land {task['id']}")
