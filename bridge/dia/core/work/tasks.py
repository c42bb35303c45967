"""Reading and changing tasks."""

import os
from collections.abc import Mapping, Sequence

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, check_length, shorten
from dia.core.base.vocabulary import CLOSE_REASONS
from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.core.work import ledger
from dia.core.work.journal import Event, Writer
from dia.core.work.ledger import JOURNAL, Recorded, Task

EVIDENCE_LIMIT = 4000
MOST_LINKS = 500


def listed(store: Store, *, finished: bool = False) -> list[Task]:
    """Oldest first."""
    known, _ = JOURNAL.read(store, history=finished)
    return _oldest_first(known, finished=finished)


def around(store: Store, task_id: str) -> list[Task]:
    """This task, the open ones, and all that they depend on."""
    return _oldest_first(_with(store, [task_id]), finished=True)


def _oldest_first(known: Mapping[str, Recorded], *, finished: bool) -> list[Task]:
    tasks = [ledger.derive(task, known) for task in known.values() if finished or ledger.is_unfinished(task)]
    return sorted(tasks, key=lambda task: times.instant(task["created_at"]))


def is_in(task: Task, scope: str | None) -> bool:
    return scope is None or task["scope"] in (None, scope)


def is_ready(task: Task, me: str | None) -> bool:
    return task["status"] == "todo" and task["owner"] in (None, me) and not task["blocked_by"]


def _with(store: Store, ids: Sequence[str], known: dict[str, Recorded] | None = None) -> dict[str, Recorded]:
    """The open tasks, these too, and all that they depend on. `known` is an earlier result, to add to."""
    known = known or JOURNAL.read(store)[0]
    known |= JOURNAL.recall(store, set(ids) - known.keys())
    for task_id in ids:
        if task_id not in known:
            raise DiaError("E_NOT_FOUND", f"there is no task {shorten(task_id, 60)}", "dia task list --all")
    return known | JOURNAL.recall(
        store, {dep for task_id in ids for dep in known[task_id]["deps"]} - known.keys()
    )


def get(store: Store, task_id: str) -> Task:
    known = _with(store, [task_id])
    return ledger.derive(known[task_id], known)


def _unblocked(before: Mapping[str, Recorded], after: Mapping[str, Recorded], task_id: str) -> list[Recorded]:
    return [
        task
        for task in after.values()
        if (task_id in task["deps"] or task_id == task["id"])
        and task["id"] in before
        and ledger.is_unfinished(task)
        and ledger.derive(before[task["id"]], before)["blocked_by"]
        and not ledger.derive(task, after)["blocked_by"]
    ]


def _commit(
    store: Store, log: Writer, known: dict[str, Recorded], me: str | None, event: Event, *letters: Letter
) -> Task:
    """Appends the event, and tells the owners of the tasks that it unblocks."""
    event = {"ts": store.stamp(), **event, "by": me}
    changed = ledger.apply(known.get(event["id"]), event)
    assert changed
    after = known | {changed["id"]: changed}
    news = [
        intents.telling(
            task["owner"],
            f"Unblocked: {task['title']}",
            f"Nothing blocks {task['id']} any more. See `dia task show {task['id']}`.",
            task["id"],
            wake=True,
            task=task["id"],
        )
        for task in _unblocked(known, after, changed["id"])
        if task["owner"] and task["owner"] != me
    ]
    log.append([event], [*letters, *news])
    return ledger.derive(changed, after)


def _check_links(deps: Sequence[str], touches: Sequence[str]) -> None:
    if len(deps) + len(touches) > MOST_LINKS:
        raise DiaError("E_TOO_LARGE", f"the limit is {MOST_LINKS} links at once", "Add them in parts.")


def add(
    store: Store,
    me: str | None,
    title: str,
    *,
    scope: str | None,
    owner: str | None = None,
    deps: Sequence[str] = (),
    touches: Sequence[str] = (),
    judge: str | None = None,
    role: str | None = None,
) -> Task:
    check_filled("title", title)
    for field, text in (("title", title), ("judge", judge), ("role", role)):
        check_length(field, text)
    _check_links(deps, touches)
    task_id = f"t-{os.urandom(5).hex()}"
    event: Event = {"event": "add", "id": task_id, "title": title, "role": role, "judge": judge}
    event |= {"status": "todo", "owner": owner, "deps": list(deps), "touches": list(touches), "scope": scope}
    letters = []
    if owner and owner != me:
        body = f"You own {task_id}. See `dia task show {task_id}`."
        letters.append(intents.telling(owner, f"New task: {title}", body, "owner", task=task_id))
    with JOURNAL.writing(store) as log:
        return _commit(store, log, _with(store, deps), me, event, *letters)


def link(
    store: Store, me: str | None, task_id: str, deps: Sequence[str], touches: Sequence[str], *, undo: bool
) -> Task:
    if not deps and not touches:
        raise DiaError("E_USAGE", "there is nothing to link or unlink", "Give --depends or --touches.")
    _check_links(deps, touches)
    with JOURNAL.writing(store) as log:
        known = _with(store, [task_id])
        known = _with(store, [dep for dep in deps if not undo or dep not in known[task_id]["deps"]], known)
        if undo:
            # Older ledgers end a folder with a slash.
            spelt = [path for path in known[task_id]["touches"] if path.rstrip("/") in touches]
            touches = list(dict.fromkeys([*touches, *spelt]))
        event = {
            "event": "unlink" if undo else "link",
            "id": task_id,
            "deps": list(deps),
            "touches": list(touches),
        }
        return _commit(store, log, known, me, event)


def set_status(
    store: Store,
    me: str | None,
    task_id: str,
    status: str,
    *,
    evidence: str | None = None,
    judge: str | None = None,
    reason: str | None = None,
) -> Task:
    check_length("evidence", evidence, EVIDENCE_LIMIT)
    check_length("judge", judge)
    check_length("reason", reason)
    event = {"event": "status", "id": task_id, "status": status, "evidence": evidence, "judge": judge}
    if status == "blocked":
        event["blocked_reason"] = reason
    elif status in ledger.FINISHED and reason in (None, *CLOSE_REASONS):
        event["closure_reason"] = reason
    elif reason is not None:
        hint = f"It is free text for blocked, and for a finished task one of {', '.join(CLOSE_REASONS)}."
        raise DiaError("E_USAGE", f"that --reason does not go with {status}", hint)
    with JOURNAL.writing(store) as log:
        known = _with(store, [task_id])
        proof = {
            "judge": judge or known[task_id]["judge"],
            "evidence": evidence or known[task_id]["evidence"],
        }
        if status == "done" and (
            missing := [name for name, text in proof.items() if not (text or "").strip()]
        ):
            raise DiaError(
                "E_TASK",
                f"{task_id} cannot be done with no {' and no '.join(missing)}",
                "--judge says how to tell that it is done; --evidence says what you ran and saw.",
            )
        return _commit(store, log, known, me, event)


def _check_unfinished(task: Recorded) -> None:
    if not ledger.is_unfinished(task):
        hint = f"To open it again: dia task status {task['id']} todo"
        raise DiaError("E_TASK", f"{task['id']} is already {task['status']}", hint)


def take(store: Store, me: str, task_id: str | None, scope: str | None) -> Task:
    with JOURNAL.writing(store) as log:
        if task_id is None:
            task_id = next((t["id"] for t in listed(store) if is_in(t, scope) and is_ready(t, me)), None)
        if task_id is None:
            raise DiaError("E_NOT_FOUND", "no task is ready in this repository", "dia task list")
        known = _with(store, [task_id])
        _check_unfinished(known[task_id])
        if (owner := known[task_id]["owner"]) not in (None, me):
            hint = (
                "Take another with `dia task take`. If its owner has ended, `dia adopt` takes over its work."
            )
            raise DiaError("E_TAKEN", f"{task_id} belongs to {owner}", hint)
        return _commit(
            store, log, known, me, {"event": "status", "id": task_id, "status": "doing", "owner": me}
        )


def assign(store: Store, me: Session, task_id: str, owner: str) -> Task:
    with JOURNAL.writing(store) as log:
        known = _with(store, [task_id])
        task = known[task_id]
        _check_unfinished(task)
        judge = f" It is done when: {task['judge']}" if task["judge"] else ""
        body = f"{addresses.short(me)} made you the owner of {task_id} (`dia task show {task_id}`).{judge}"
        handoff = intents.telling(owner, task["title"], body, "handoff", wake=True, task=task_id)
        handoff.update({"sender": me["session_id"], "kind": "handoff"})
        letters = [] if owner == me["session_id"] else [handoff]
        event = {"event": "assign", "id": task_id, "owner": owner}
        return _commit(store, log, known, me["session_id"], event, *letters)


def transfer(store: Store, former: str, heir: str) -> list[str]:
    if not any(task["owner"] == former for task in listed(store)):
        return []
    with JOURNAL.writing(store) as log:
        owned = [task["id"] for task in listed(store) if task["owner"] == former]
        log.append([{"event": "assign", "id": task_id, "owner": heir, "by": heir} for task_id in owned])
    return owned


def owner_for(store: Store, address: str) -> str:
    return sessions.forwarded(store, addresses.one(store, address))["session_id"]
