"""`dia wt create`, `clean`, `prune-merged` and `doctor`."""

from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.commands.work import task_text
from dia.commands.worktrees import choosing
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import one_line, plural
from dia.core.work import ledger, task_changes, tasks
from dia.worktrees import checkouts, findings, health, repository, survey, task_work, workplaces
from dia.worktrees.health import Fault
from dia.worktrees.repository import Tree
from dia.worktrees.survey import Survey


class Made(TypedDict):
    path: str
    branch: str


class Removed(TypedDict):
    name: str
    path: str
    branch: str | None
    # By which `git branch NAME COMMIT` brings its branch back.
    commit: str | None


class Kept(Removed):
    reason: str


class Pruned(TypedDict):
    applied: bool
    removed: list[Removed]
    kept: list[Kept]


class Examined(TypedDict):
    faults: list[Fault]


def _check_task(call: Call, typed: str) -> None:
    with task_text.editing(call) as editor:
        if editor.is_anothers(task := editor.find(typed)) and not editor.is_in_charge(task):
            raise editor.taken(task, "Its owner, its creator or the person makes its worktree.")
        editor.check(task, "assign")
    if task["scope"] and not call.repo.owns(task["scope"]):
        raise DiaError("E_TASK", f"{task['id']} belongs to another repository", "Run it there.")
    if task["worktree"] and workplaces.root_of(task["worktree"]) == task["worktree"]:
        raise DiaError("E_TASK", f"{task['id']} has a worktree already: {task['worktree']}", "Work there.")


def create(call: Call, *, name: str, task: str | None = None, base: str | None = None) -> Output[Made]:
    found = repository.read(call.cwd)
    if task is not None:
        checkouts.need_writable([call.store.root])
        _check_task(call, task)
    checkouts.path_for(found, name)
    is_new = not checkouts.has_branch(found, name)
    path, commit = checkouts.create(found, call.cwd, name, base)
    told: list[str] = []
    try:
        if task is not None:
            with task_text.editing(call) as editor:
                told = task_text.told_lines(
                    call, task_changes.give_worktree(editor, task, encodable(path))["told"]
                )
    except BaseException:
        checkouts.undo(found, path, name if is_new else None, commit)
        raise
    workplaces.forget(call.store, path)
    if me := call.onlooker:
        workplaces.note(call.store, me, path, "made")
    branch = f"the {'new' if is_new else 'existing'} branch {name}"
    if task is not None and call.may("oversight"):
        told.append("Start its agent in that folder, since a sandbox can write only where it started.")
    return Output(
        Made(path=encodable(path), branch=name),
        lambda: "\n".join([f"Made {encodable(path)} on {branch}.", *told]),
    )


def _reason_to_keep(call: Call, looking: Survey, tree: Tree) -> str | None:
    """What only --force overrules."""
    snapshot = looking.look(tree) if tree.git_folder else None
    if tree.git_folder and snapshot is None:
        return f"it {looking.problems.get(tree.path, 'has just moved')}"
    if snapshot and snapshot["uncommitted"]:
        return f"it has {plural(snapshot['uncommitted'], 'uncommitted change')}"
    if tree.head and not looking.landing_of(tree, tree.head):
        return "it has commits that have not landed"
    if tree.is_locked:
        return "it is locked"
    is_callers_folder = workplaces.root_of(call.cwd) == tree.path
    present = workplaces.occupants(call.store, with_makers=False).get(tree.path, [])
    if others := [each for each in present if each != call.onlooker or is_callers_folder]:
        return f"{display.address(call, others[0])} is working in it"
    return None


def _removed(tree: Tree) -> Removed:
    return Removed(
        name=tree.name, path=encodable(tree.path), branch=tree.branch and tree.label, commit=tree.head
    )


def _holds_another(looking: Survey, tree: Tree) -> Tree | None:
    return next(
        (
            each
            for each in looking.repository.trees
            if each.git_folder and each.path.startswith(f"{tree.path}/")
        ),
        None,
    )


def _remove(call: Call, looking: Survey, tree: Tree, force: bool) -> None:
    own = [task for task in tasks.current(call.store) if task["worktree"] == encodable(tree.path)]
    checkouts.remove(looking.repository, tree, force=force)
    workplaces.forget(call.store, tree.path)
    for task in own:
        if ledger.is_unfinished(task):
            with call.store.if_writable(), task_text.editing(call, force=True) as editor:
                task_changes.give_worktree(editor, task["id"], None)
        else:
            call.store.note(
                f"{task['id']} never landed. To have it done again: dia task release {task['id']}"
            )


def _look_again(call: Call, looking: Survey) -> None:
    with survey.of(call.store, looking.repository.home, is_callers_own=True) as after:
        findings.publish(after)
        task_work.notice_landings(after)


def clean(call: Call, *, name: str, force: bool = False) -> Output[Removed]:
    with choosing.surveying(call) as looking:
        tree = choosing.one(call, looking, name)
        if tree.is_main:
            raise DiaError(
                "E_WORKTREE", f"{tree.path} is the main checkout", "Name another; `dia wt list` lists them."
            )
        if inner := _holds_another(looking, tree):
            raise DiaError(
                "E_WORKTREE", f"{tree.name} holds the worktree {inner.path}", "Clean that one first."
            )
        task_work.notice_landings(looking)
        if not force and (reason := _reason_to_keep(call, looking, tree)):
            raise DiaError(
                "E_WORKTREE", f"{tree.name} stays, since {reason}", "To remove it all the same, add --force."
            )
        _remove(call, looking, tree, force)
        _look_again(call, looking)
    was = f" It was at {tree.head[:10]}." if tree.head else ""
    return Output(_removed(tree), lambda: one_line(f"Removed {encodable(tree.path)}.{was}"))


def prune_merged(call: Call, *, apply: bool = False) -> Output[Pruned]:
    pruned = Pruned(applied=apply, removed=[], kept=[])
    with choosing.surveying(call) as looking:
        looking.repository.need_default()
        task_work.notice_landings(looking)
        current = tasks.current(call.store)
        for tree in looking.repository.trees:
            if tree.is_main or not looking.has_landed(tree):
                continue
            reason = _reason_to_keep(call, looking, tree) or (
                _holds_another(looking, tree) and "it holds another worktree"
            )
            if not reason and (own := task_work.of_tree(call.store, tree, current)):
                reason = f"{own[0]['id']} is {own[0]['status']}"
            if apply and not reason:
                try:
                    _remove(call, looking, tree, force=False)
                except DiaError as error:
                    reason = error.message
            if reason:
                pruned["kept"].append({**_removed(tree), "reason": reason})
            else:
                pruned["removed"].append(_removed(tree))

    def render() -> str:
        lines = [f"{'Removed' if apply else 'Would remove'} {each['path']}" for each in pruned["removed"]]
        lines += [f"Kept {each['name']}: {each['reason']}." for each in pruned["kept"]]
        if pruned["removed"] and not apply:
            lines.append("To do it, add --apply.")
        return "\n".join(map(one_line, lines)) or "No worktree has landed."

    return Output(pruned, render)


def doctor(call: Call) -> Output[Examined]:
    faults = health.faults(call.store, repository.read(call.cwd))
    lines = [f"{one_line(fault['message'])}\n  {one_line(fault['cure'])}" for fault in faults]
    return Output(
        Examined(faults=faults), lambda: "\n".join(lines) or "All is well.", exit_code=1 if faults else 0
    )
