"""The `dia task` commands that change a task."""

from collections.abc import Sequence

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.work import task_text
from dia.commands.work.task_text import changed, editing
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.sessions import paths, presence
from dia.core.work import ledger, ready, sleepers, statuses, task_changes, task_news, tasks
from dia.core.work.ledger import Recorded
from dia.core.work.ready import Taker
from dia.core.work.task_changes import Changed, Editor
from dia.live.framing import inline

MOST_AWAITED = 5


def _paths(call: Call, typed: Sequence[str]) -> list[str]:
    return paths.within(call.store, call.repo, call.cwd, typed)


def add(
    call: Call,
    *,
    title: str,
    body: str | None = None,
    priority: str = str(ledger.DEFAULT_PRIORITY),
    owner: str | None = None,
    depends: Sequence[str] = (),
    touches: Sequence[str] = (),
    judge: str | None = None,
    role: str | None = None,
    idempotency_key: str | None = None,
) -> Output[Changed]:
    fields = {
        "title": title,
        "body": body,
        "priority": int(priority),
        "role": role,
        "judge": judge,
        "owner": tasks.owner_for(call.store, owner) if owner else None,
        "deps": depends,
        "touches": _paths(call, touches),
        **ready.origin(call.repo),
    }
    with editing(call) as editor:
        return changed(call, task_changes.add(editor, fields, idempotency_key))


def edit(call: Call, *, task_id: str, force: bool = False, **given: str | None) -> Output[Changed]:
    fields = {
        name: int(text) if name == "priority" else text for name, text in given.items() if text is not None
    }
    with editing(call, force) as editor:
        return changed(call, task_changes.edit(editor, task_id, fields))


def _relink(
    call: Call, task_id: str, depends: Sequence[str], touches: Sequence[str], force: bool, *, undo: bool
) -> Changed:
    if not depends and not touches:
        raise DiaError("E_USAGE", "there is nothing to link or unlink", "Give --depends or --touches.")
    with editing(call, force) as editor:
        return task_changes.link(editor, task_id, depends, _paths(call, touches), undo=undo)


def link(
    call: Call, *, task_id: str, depends: Sequence[str] = (), touches: Sequence[str] = (), force: bool = False
) -> Output[Changed]:
    from dia.core.work.graph import task_cycles

    task = _relink(call, task_id, depends, touches, force, undo=False)
    for cycle in task_cycles(tasks.listed(call.store)) if depends else ():
        if task["id"] in cycle:
            cure = f"dia task unlink {task['id']} --depends {','.join(d for d in task['deps'] if d in cycle)}"
            call.store.note(f"⚠ cycle: {', '.join(cycle)} wait on each other. To undo it: {cure}")
    return changed(call, task)


def unlink(
    call: Call, *, task_id: str, depends: Sequence[str] = (), touches: Sequence[str] = (), force: bool = False
) -> Output[Changed]:
    return changed(call, _relink(call, task_id, depends, touches, force, undo=True))


def assign(call: Call, *, task_id: str, to: str, force: bool = False) -> Output[Changed]:
    owner = tasks.owner_for(call.store, to)
    with editing(call, force) as editor:
        return changed(call, task_changes.assign(editor, task_id, owner))


def set_status(
    call: Call,
    *,
    task_id: str,
    status: str,
    evidence: str | None = None,
    judge: str | None = None,
    reason: str | None = None,
    force: bool = False,
) -> Output[Changed]:
    from dia.core.work import claims, task_status

    report = task_status.report(evidence, judge, reason)
    if statuses.MOVE_TO[status] in statuses.HANDING_IN:
        from dia.commands.work import next_steps

        report = report._replace(work=next_steps.work_of(call, task_id, status))
    with editing(call, force) as editor:
        task = task_status.set_status(editor, task_id, status, report)
        spent = [] if ledger.is_unfinished(task) else task_status.claims_for(editor, task)
    lines = []
    if spent:
        claims.release(call.store, spent)
        named = ", ".join(inline(claim["path"], 80) for claim in spent[:10])
        lines.append(f"Released {plural(len(spent), 'claim')}: {named}.")
    if report.work and report.work.lands_by_itself:
        lines.append("dia commits it, checks it and lands it. You get mail if that fails.")
    elif report.work and report.work.uncommitted:
        lines.append(f"Commit before it can land: {plural(report.work.uncommitted, 'uncommitted change')}.")
    if status == "accepted" and ledger.awaits_landing(task):
        from dia.commands.work import next_steps

        lines.append(next_steps.towards_landing(call, task))
    return changed(call, task, *lines)


def done(call: Call, *, task_id: str, force: bool = False, **proof: str | None) -> Output[Changed]:
    return set_status(call, task_id=task_id, status="done", force=force, **proof)


def release(call: Call, *, task_id: str, force: bool = False) -> Output[Changed]:
    return set_status(call, task_id=task_id, status="todo", force=force)


def accept(call: Call, *, task_id: str, force: bool = False) -> Output[Changed]:
    return set_status(call, task_id=task_id, status="accepted", force=force)


def reject(call: Call, *, task_id: str, reason: str, force: bool = False) -> Output[Changed]:
    return set_status(call, task_id=task_id, status="rejected", reason=reason, force=force)


def _nothing_ready(call: Call, editor: Editor, taker: Taker) -> DiaError:
    """Also lays the caller down to sleep."""

    def describe(task_id: str) -> str:
        if (task := editor.known.get(task_id)) is None:
            return f"{task_id}, which does not exist"
        return task_text.headline(call, ledger.derive(task, editor.known))

    awaited = ready.awaited(editor.known, taker)
    lines = [f"Waiting for {describe(task_id)}" for task_id in awaited[:MOST_AWAITED]]
    if len(awaited) > MOST_AWAITED:
        lines.append(f"and for {len(awaited) - MOST_AWAITED} more: dia task list")
    sleepers.lie_down(call.store, editor.me, taker)
    if presence.of(call.store, editor.me) == "manual":
        lines.append("You get mail when one is ready; `dia wait` waits for it.")
    else:
        lines.append("You will be woken when one is ready, so end your turn and do not ask again.")
    role = f" for the role {inline(taker.role, 60)}" if taker.role else ""
    where = "in this repository" if taker.where.in_git else "outside a repository"
    return DiaError("E_NOT_FOUND", f"no task is ready{role} {where}", "\n".join(lines))


def _left_here(editor: Editor, taker: Taker) -> Recorded | None:
    """Whoever is started in the worktree of an owner that has ended is meant to go on with its task."""
    for task in ready.made_for(editor.known, taker.where.root):
        is_left = task["owner"] and not editor.is_me(task["owner"]) and not editor.is_anothers(task)
        if is_left and task["status"] in ("todo", "doing", "rejected"):
            return None if ledger.derive(task, editor.known)["blocked_by"] else task
    return None


def _first_ready(call: Call, editor: Editor, taker: Taker) -> str:
    first = _left_here(editor, taker) or next(ready.for_taker(editor.known, taker), None)
    if first is None and ledger.UNLANDED in editor.known.briefs.values():
        from dia.worktrees import task_work

        # What it waits for may have been merged without dia.
        task_work.notice_landings_in(editor, call.cwd)
        first = next(ready.for_taker(editor.known, taker), None)
    if first is None:
        raise _nothing_ready(call, editor, taker)
    return first["id"]


def take(
    call: Call, *, task_id: str | None = None, role: str | None = None, force: bool = False
) -> Output[Changed]:
    taker = Taker(call.me["session_id"], call.repo, role)
    with editing(call, force) as editor:
        if task_id is None:
            task = task_changes.take_first(editor, lambda: _first_ready(call, editor, taker))
        else:
            task = task_changes.take(editor, task_id)
        landed = {
            dep: commit
            for dep in task["deps"]
            if (each := editor.known.get(dep)) and (commit := each["landed"])
        }
    lines = task_text.details(call, task)
    if landed:
        from dia.worktrees import task_work

        lines += task_work.missing_code(call.store, task["worktree"] or call.cwd, landed)
    return changed(call, task, *lines, f"When it is done: {task_news.finishing(task)}")
