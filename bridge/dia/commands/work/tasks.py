"""`dia task …`."""

from collections.abc import Sequence

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import one_line
from dia.core.sessions import repo
from dia.core.work import tasks
from dia.core.work.ledger import Task
from dia.live.framing import inline, quoted


def _scope(call: Call) -> str | None:
    return call.repo.scope if call.repo.in_git else None


def _items(typed: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(typed))


def _paths(call: Call, typed: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(repo.relative_path(call.repo, call.cwd, path) for path in _items(typed)))


def _changed(call: Call, task: Task) -> Output[Task]:
    def render() -> str:
        owner = f", owner {display.address(call, task['owner'])}" if task["owner"] else ""
        waits = f", blocked by {', '.join(task['blocked_by'])}" if task["blocked_by"] else ""
        return f"{task['id']} {inline(task['title'], 300)}: {task['status']}{owner}{waits}"

    return Output(task, render)


def add(
    call: Call,
    *,
    title: str,
    owner: str | None = None,
    depends: Sequence[str] = (),
    touches: Sequence[str] = (),
    judge: str | None = None,
    role: str | None = None,
) -> Output[Task]:
    task = tasks.add(
        call.store,
        call.my_id,
        title,
        scope=_scope(call),
        owner=tasks.owner_for(call.store, owner) if owner else None,
        deps=_items(depends),
        touches=_paths(call, touches),
        judge=judge,
        role=role,
    )
    return _changed(call, task)


def link(
    call: Call, *, task_id: str, depends: Sequence[str] = (), touches: Sequence[str] = ()
) -> Output[Task]:
    from dia.core.work.graph import task_cycles

    task = tasks.link(call.store, call.my_id, task_id, _items(depends), _paths(call, touches), undo=False)
    for cycle in task_cycles(tasks.listed(call.store)) if depends else ():
        if task_id in cycle:
            cure = (
                f"dia task unlink {task_id} --depends {','.join(dep for dep in task['deps'] if dep in cycle)}"
            )
            call.store.note(f"⚠ cycle: {', '.join(cycle)} wait on each other. To undo it: {cure}")
    return _changed(call, task)


def unlink(
    call: Call, *, task_id: str, depends: Sequence[str] = (), touches: Sequence[str] = ()
) -> Output[Task]:
    paths = _paths(call, touches)
    return _changed(call, tasks.link(call.store, call.my_id, task_id, _items(depends), paths, undo=True))


def set_status(
    call: Call,
    *,
    task_id: str,
    status: str,
    evidence: str | None = None,
    judge: str | None = None,
    reason: str | None = None,
) -> Output[Task]:
    task = tasks.set_status(
        call.store, call.my_id, task_id, status, evidence=evidence, judge=judge, reason=reason
    )
    return _changed(call, task)


def done(
    call: Call,
    *,
    task_id: str,
    evidence: str | None = None,
    judge: str | None = None,
    reason: str | None = None,
) -> Output[Task]:
    return set_status(call, task_id=task_id, status="done", evidence=evidence, judge=judge, reason=reason)


def take(call: Call, *, task_id: str | None = None) -> Output[Task]:
    task = tasks.take(call.store, call.me["session_id"], task_id, _scope(call))
    return Output(task, lambda: _details(call, task))


def assign(call: Call, *, task_id: str, to: str) -> Output[Task]:
    return _changed(call, tasks.assign(call.store, call.me, task_id, tasks.owner_for(call.store, to)))


def _details(call: Call, task: Task) -> str:
    facts = {
        "role": task["role"],
        "judge": task["judge"],
        "depends on": ", ".join(task["deps"]),
        "touches": ", ".join(task["touches"]),
        "blocked": task["blocked_reason"],
        "closed as": task["closure_reason"],
        "scope": task["scope"],
        "added": times.age(task["created_at"], call.store.now()),
        "changed": times.age(task["updated_at"], call.store.now()),
    }
    lines = [
        _changed(call, task).render(),
        *(f"{key}: {one_line(fact)}" for key, fact in facts.items() if fact),
    ]
    return "\n".join(lines + (["evidence:", quoted(task["evidence"])] if task["evidence"] else []))


def show(call: Call, *, task_id: str) -> Output[Task]:
    task = tasks.get(call.store, task_id)
    return Output(task, lambda: _details(call, task))


def listing(
    call: Call, *, mine: bool = False, ready: bool = False, everything: bool = False, limit: str | None = None
) -> Output[list[Task]]:
    me = call.me["session_id"] if mine else call.onlooker
    scope = None if everything else _scope(call)
    found = [
        task
        for task in tasks.listed(call.store, finished=everything)
        if tasks.is_in(task, scope)
        and (not mine or task["owner"] == me)
        and (not ready or tasks.is_ready(task, me))
    ]
    chosen, more = display.cut(call, found, limit)

    def row(task: Task) -> tuple[str, ...]:
        deps = f"{len(task['deps'])}" + (f" ({len(task['blocked_by'])} open)" if task["blocked_by"] else "")
        return (
            task["id"],
            task["status"],
            display.address(call, task["owner"]),
            deps,
            inline(task["title"], 100),
        )

    header = ("ID", "STATUS", "OWNER", "DEPS", "TITLE")
    return Output(
        chosen,
        lambda: "\n".join(display.columns([header, *map(row, chosen)]) + more) if chosen else "No tasks.",
    )
