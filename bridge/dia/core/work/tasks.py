"""Reading tasks. `task_changes` changes them."""

import re
from collections.abc import Mapping, MutableMapping, Sequence

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.sessions import addresses, sessions
from dia.core.store.store import Store
from dia.core.work import ledger
from dia.core.work.ledger import JOURNAL, Recorded, Task


def _oldest_first(tasks: Sequence[Recorded], known: Mapping[str, Recorded]) -> list[Task]:
    derived = (ledger.derive(task, known) for task in tasks)
    return sorted(derived, key=lambda task: times.instant(task["created_at"]))


def listed(store: Store, *, finished: bool = False) -> list[Task]:
    """Oldest first."""
    known, _ = JOURNAL.read(store, history=finished)
    return _oldest_first([task for task in known.values() if finished or ledger.is_unfinished(task)], known)


def unlanded(store: Store) -> list[Task]:
    """Work that is done, and is not in the default branch yet."""
    with JOURNAL.browsing(store) as known:
        marked = [task_id for task_id, brief in known.briefs.items() if brief.endswith(ledger.UNLANDED)]
        waiting = [task for task in map(known.get, marked) if task]
    return _oldest_first(waiting, {})


def current(store: Store) -> list[Task]:
    """The unfinished tasks, and those that await landing."""
    known, _ = JOURNAL.read(store)
    return _oldest_first([task for task in known.values() if JOURNAL.is_open(task, store.now())], known)


def around(store: Store, typed: str) -> list[Task]:
    """This task, the open ones, and all that they depend on."""
    known, _ = JOURNAL.read(store)
    find(store, known, typed)
    return _oldest_first(list(known.values()), known)


def is_ready(task: Task, me: str | None) -> bool:
    is_mine = task["owner"] is not None and task["owner"] == me
    is_free = task["status"] == "todo" and task["owner"] is None
    return (is_free or (is_mine and task["status"] in ("todo", "rejected"))) and not task["blocked_by"]


def _whole_id(store: Store, typed: str) -> str:
    """An id's first characters will do, with or without `t-`. A small number is not taken for them."""
    prefix = f"t-{typed}" if re.fullmatch("[0-9a-f]{3,}", typed) else typed
    matches = JOURNAL.ids_starting(store, prefix) if len(prefix) > len("t-") else []
    if not matches:
        raise DiaError("E_NOT_FOUND", f"there is no task {shorten(typed, 60)}", "dia task list --all")
    if len(matches) > 1 and prefix not in matches:
        raise DiaError("E_AMBIGUOUS", f"{typed} matches {', '.join(matches[:10])}", "Give more of the id.")
    return matches[0]


def find(store: Store, known: MutableMapping[str, Recorded], typed: str) -> Recorded:
    """Adds the task and those that it depends on to `known`, if they finished long ago."""
    if not known.get(typed) and re.fullmatch("t-[0-9a-f]{10}", typed):
        known.update(JOURNAL.recall(store, [typed]))
    task_id = typed if known.get(typed) else _whole_id(store, typed)
    if not known.get(task_id):
        known.update(JOURNAL.recall(store, [task_id]))
    if missing := [dep for dep in known[task_id]["deps"] if dep not in known]:
        known.update(JOURNAL.recall(store, missing))
    return known[task_id]


def get(store: Store, typed: str) -> Task:
    with JOURNAL.browsing(store) as known:
        return ledger.derive(find(store, known, typed), known)


def transfer(store: Store, former: str, heir: str) -> list[str]:
    if not any(task["owner"] == former for task in listed(store)):
        return []
    with JOURNAL.writing(store) as log:
        owned = [task["id"] for task in listed(store) if task["owner"] == former]
        adoption = {"event": "assign", "owner": heir, "by": heir, "adopted": True}
        events = [adoption | {"id": task_id} for task_id in owned]
        if store.is_linked():
            from dia.core.work import sharing

            sharing.queue_adoption(store, events)
        log.append(events)
    return owned


def owner_for(store: Store, address: str) -> str:
    return sessions.forwarded(store, addresses.one(store, address))["session_id"]
