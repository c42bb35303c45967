"""What a launch holds until its session registers, and how that is given back.

Meanwhile the task is the person's, so that nobody else takes it.
"""

import os
from contextlib import suppress

from dia.agents import launches
from dia.agents.launches import Launch
from dia.core.base.errors import DiaError
from dia.core.sessions import addresses, presence, sessions
from dia.core.store.store import Store
from dia.core.work import ledger, task_changes, tasks
from dia_cli.agents import planning, processes, prompts, windows


def _check_handle(store: Store, handle: str) -> None:
    if holder := addresses.holder_of(store, handle):
        # With its end on record, the new session need not wait to make sure of it.
        presence.retire(store, holder["session_id"])
        if not presence.confirm_gone(store, [holder["session_id"]]):
            problem = f"@{handle} belongs to {addresses.short_id(holder['session_id'])}, which is live"
            raise DiaError("E_HANDLE_TAKEN", problem, "Choose another handle.")


def _check_rivals(launch: Launch, rivals: list[Launch]) -> None:
    for rival in rivals:
        hint = f"To call that off: dia stop @{rival['handle']}"
        if launch["task"] and rival["task"] == launch["task"]:
            raise DiaError("E_TAKEN", f"@{rival['handle']} is being started for {launch['task']}", hint)
        if rival["handle"].lower() == launch["handle"].lower():
            raise DiaError("E_HANDLE_TAKEN", f"@{rival['handle']} is being started already", hint)


def _hold_task(store: Store, launch: Launch, task_id: str) -> None:
    with task_changes.editing(store, sessions.HUMAN) as editor:
        task = ledger.derive(editor.find(task_id), editor.known)
        planning.check_free(store, task)
        launch["former_owner"] = task["owner"]
        launches.save(store, launch)
        editor.commit("assign", {"event": "assign", "id": task_id, "owner": sessions.HUMAN}, quietly=True)


def _set_worktree(store: Store, task_id: str, folder: str | None) -> None:
    with task_changes.editing(store, sessions.HUMAN) as editor:
        editor.commit("amend", {"event": "worktree", "id": task_id, "worktree": folder}, quietly=True)


def _make_worktree(store: Store, launch: Launch, cwd: str) -> None:
    from dia.worktrees import checkouts, repository, workplaces

    assert launch["worktree"]
    path, launch["worktree"]["commit"] = checkouts.create(
        repository.read(cwd), cwd, launch["worktree"]["name"], None
    )
    with launches.locked(store):
        launches.save(store, launch)
    workplaces.forget(store, path)
    if launch["task"]:
        _set_worktree(store, launch["task"], path)


def _bring_dependencies(store: Store, launch: Launch, task_id: str) -> None:
    """A task's worktree may be older than the code that it needs."""
    task = tasks.get(store, task_id)
    landed = {dep: commit for dep in task["deps"] if (commit := tasks.get(store, dep)["landed"])}
    if not (landed and task["worktree"] == launch["cwd"]):
        return
    from dia.worktrees import checkouts, repository, task_work

    if task_work.missing_code(store, launch["cwd"], landed):
        newest = repository.read(launch["cwd"]).need_default().commit
        checkouts.run(launch["cwd"], "merge", "--ff-only", newest, allowed=range(256))
        launch["advice"] = "\n".join(task_work.missing_code(store, launch["cwd"], landed))
        with launches.locked(store):
            launches.save(store, launch)


def hold(store: Store, launch: Launch, cwd: str) -> Launch:
    """`cwd` is the caller's folder. If this raises, nothing is held."""
    sweep(store)
    if not launch["resumes"]:
        _check_handle(store, launch["handle"])
    with launches.locked(store):
        rivals = launches.pending(store)
        _check_rivals(launch, rivals)
        if launch["cue"] and not launch["resumes"] and any(each["cue"] == launch["cue"] for each in rivals):
            launch = planning.with_prompt(store, launch, prompts.name(launch), launch["prompt"])
        if launch["task"] and not launch["resumes"]:
            _hold_task(store, launch, launch["task"])
        else:
            launches.save(store, launch)
    try:
        if launch["worktree"]:
            _make_worktree(store, launch, cwd)
        elif launch["task"] and not launch["resumes"]:
            _bring_dependencies(store, launch, launch["task"])
    except BaseException:
        give_back(store, launch)
        raise
    return launch


def _remove_worktree(store: Store, launch: Launch) -> None:
    """Not by force: an agent whose session never registered may have worked all the same."""
    from dia.worktrees import checkouts, repository

    made, found = launch["worktree"], repository.read(launch["cwd"])
    tree = found.at(launch["cwd"])
    if not (made and tree and os.path.realpath(tree.path) == launch["cwd"]):
        return
    if made["is_new_branch"] and tree.head != made["commit"]:
        raise DiaError("E_WORKTREE", "it has commits")
    checkouts.remove(found, tree if made["is_new_branch"] else tree._replace(branch=None), force=False)
    if launch["task"]:
        _set_worktree(store, launch["task"], None)


def give_back(store: Store, launch: Launch) -> None:
    """For a launch whose host is not running. One that has a session by now keeps everything."""
    with launches.locked(store):
        if (current := launches.starting(store, launch["id"])) and not current["session_id"]:
            if current["worktree"] and current["worktree"]["commit"] and os.path.isdir(current["cwd"]):
                try:
                    _remove_worktree(store, current)
                except DiaError as error:
                    store.note(f"{current['cwd']} stays: {error.message}")
            if current["task"] and not current["resumes"]:
                with suppress(DiaError), task_changes.editing(store, sessions.HUMAN) as editor:
                    if editor.find(current["task"])["owner"] == sessions.HUMAN:
                        event = {"event": "assign", "id": current["task"], "owner": current["former_owner"]}
                        editor.commit("assign", event, quietly=True)
        launches.forget(store, launch)
    windows.let_go(store, current or launch)


def sweep(store: Store) -> None:
    """Tidies up after starts that were killed together with whoever waited for them."""
    launches.forget_old(store)
    for launch in launches.all_starting(store):
        # One that has only just failed is left to its own command, which says why.
        if store.now() - launch["running_at"] > 2 * launch["patience"] and not processes.is_running(launch):
            give_back(store, launch)
