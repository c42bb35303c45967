"""The landing queue: one at a time, each checked on top of the last."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypedDict

from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import Name, plural
from dia.core.mail import intents, sending
from dia.core.sessions import sessions
from dia.core.store import locks
from dia.core.store.store import Store
from dia.core.work import ledger, task_changes, task_news, tasks
from dia.core.work.ledger import Task
from dia.core.work.task_changes import Told
from dia.worktrees import (
    advancing,
    checkouts,
    findings,
    gate,
    repository,
    scratch,
    survey,
    task_work,
    workplaces,
)
from dia.worktrees.advancing import Move
from dia.worktrees.gate import Orders, Verdict
from dia.worktrees.repository import Repository, Tree
from dia.worktrees.survey import Survey

QUEUE, NOTE = "queue", "landing"
# How often it starts again when someone commits on the default branch during the check.
MOST_ATTEMPTS = 3


class Landed(TypedDict):
    branch: str
    onto: str
    commit: str
    # It was there before this run, which then only settled its tasks.
    was_landed: bool
    checks: list[str]
    tested: bool
    tasks: list[str]
    told: list[Told]


class _Note(TypedDict):
    """Written before the default branch moves, and removed once all that follows from it is done."""

    move: Move
    at: float
    by: Name
    label: str
    folder: str
    tasks: list[Name]


@contextmanager
def _turn(common: str, progress: Callable[[str | None], None]) -> Iterator[int]:
    files = scratch.own_files(common)
    if locks.is_held(files, (), QUEUE):
        progress("Waiting for another landing to finish.")
    while (lock := locks.acquire(files, (), QUEUE, 0)) is None:
        progress(None)
        time.sleep(0.05)
    try:
        yield lock
    finally:
        # What a hook has left running shares the lock, and would keep it.
        fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)


def is_interrupted(common: str) -> bool:
    files = scratch.own_files(common)
    return files.stat((), f"{NOTE}.json") is not None and not locks.is_held(files, (), QUEUE)


def _settle(store: Store, me: str, task_ids: Sequence[str], commit: str) -> list[Told]:
    told: list[Told] = []
    for task_id in task_ids:
        with task_changes.editing(store, me) as editor:
            try:
                told += task_changes.land(editor, task_id, commit)["told"]
            except DiaError as error:
                if error.code not in ("E_TASK", "E_NOT_FOUND"):
                    raise
                store.note(error.message)
    return told


def _tell_others(looking: Survey, note: _Note) -> list[Told]:
    """Those whose worktrees have changed a file that the landing changed."""
    store, move, told = looking.store, note["move"], []
    landed = set(map(encodable, advancing.changes(looking.repository.home, move["old"], move["new"])))
    looking.look_at_all()
    occupants = workplaces.occupants(store)
    for tree, snapshot in looking.at_work():
        if tree.path != note["folder"] and (shared := sorted(landed.intersection(snapshot["changes"]))):
            subject = f"{note['label']} landed, and changed {plural(len(shared), 'file')} that you changed"
            body = f"{', '.join(shared[:20])}\nTo build on it, merge {move['branch']} into {tree.label}."
            for session_id in occupants.get(tree.path, ()):
                if session_id != note["by"]:
                    sending.post(
                        store,
                        intents.telling(
                            session_id, subject, body, f"landed:{move['new']}", commit=move["new"]
                        ),
                    )
                    told.append(Told(session_id=session_id, woken=False))
    findings.publish(looking)
    return told


def _conclude(store: Store, found: Repository) -> list[Told]:
    """Finishes the noted landing if the default branch has moved, and else takes it back."""
    files, told = scratch.own_files(found.common), []
    if note := files.load_derived((), NOTE, _Note):
        move = note["move"]
        with survey.of(store, found.home, is_callers_own=True) as looking:
            checkout = next(
                (t for t in looking.repository.trees if t.branch == move["branch"] and t.git_folder), None
            )
            advancing.remove_locks(found, checkout, move, note["at"])
            is_ancestor = (
                "merge-base",
                "--is-ancestor",
                "--end-of-options",
                move["new"],
                f"refs/heads/{move['branch']}",
            )
            if checkouts.run(found.home, *is_ancestor, allowed=(0, 1, 128)).code == 0:
                told = _settle(store, note["by"], note["tasks"], move["new"]) + _tell_others(looking, note)
            elif checkout and checkout.head == move["old"] and not checkout.problem:
                advancing.take_back(checkout, move)
    files.remove((), f"{NOTE}.json")
    return told


def _tell_owners(store: Store, me: str, tree: Tree, own_tasks: Sequence[Task], verdict: Verdict) -> list[str]:
    owners = [task["owner"] or task["finished_by"] for task in own_tasks]
    named = [sessions.heir_of(store, owner) for owner in owners if owner]
    recipients = [
        each for each in dict.fromkeys(named or workplaces.occupants(store).get(tree.path, [])) if each != me
    ]
    then = [f"Mend it and commit, then: {task_news.finishing(task)}" for task in own_tasks[:1]]
    subject, body = (
        f"{tree.label} did not land",
        "\n".join([verdict["reason"] or "", *gate.details(verdict), *then]),
    )
    refs = {"task": own_tasks[0]["id"]} if own_tasks else {}
    for session_id in recipients:
        sending.post(
            store,
            intents.telling(session_id, subject, body, f"unlanded:{os.urandom(6).hex()}", wake=True, **refs),
        )
    return recipients


def _tasks_of(store: Store, tree: Tree, me: str) -> tuple[list[Task], list[str]]:
    """All of its tasks, and those that landing it accepts."""
    own = task_work.of_tree(store, tree, tasks.current(store))
    is_agent = me not in (sessions.HUMAN, sessions.SYSTEM)
    if is_agent and (waiting := next((task for task in own if task["status"] != "accepted"), None)):
        hint = f"Nothing was changed. Its creator or the person runs: dia task accept {waiting['id']}"
        raise DiaError(
            "E_GATE", f"{waiting['id']} is {waiting['status']}, and an agent lands only accepted work", hint
        )
    handed_in = (*ledger.IN_REVIEW, "done", "accepted")
    return own, [task["id"] for task in own if task["worktree"] or task["status"] in handed_in]


class NotReady(Exception):
    def __init__(self, verdict: Verdict, told: Sequence[str]) -> None:
        self.verdict, self.told = verdict, told


def _attempt(looking: Survey, tree: Tree, me: str, orders: Orders, lock: int) -> Landed | None:
    """None if the default branch moved during the check."""
    store, found, onto = looking.store, looking.repository, looking.repository.need_default()
    own, accepted = _tasks_of(store, tree, me)
    checkout = advancing.checkout_of(found)
    checkouts.need_writable([checkout.path, checkout.git_folder or ""] if checkout else [])
    verdict = gate.judge(looking, tree, orders)
    landed = Landed(
        branch=tree.label,
        onto=onto.name,
        commit=verdict["commit"] or "",
        was_landed=False,
        checks=verdict["checks"],
        tested=verdict["tested"],
        tasks=accepted,
        told=[],
    )
    if verdict["failure"] == "nothing to land" and looking.has_landed(tree):
        commit = looking.landing_of(tree, tree.head) or onto.commit
        return landed | {"commit": commit, "was_landed": True, "told": _settle(store, me, accepted, commit)}
    if not verdict["ready"]:
        # A run of workers lands in dia's name, and sends the task back itself.
        is_news = verdict["failure"] != "nothing to land" and me != sessions.SYSTEM
        raise NotReady(verdict, _tell_owners(store, me, tree, own, verdict) if is_news else [])
    if (found := repository.read(found.home)).default != onto:
        return None
    # A task may have been rejected while the check ran.
    _, accepted = _tasks_of(store, tree, me)
    move = Move(branch=onto.name, old=onto.commit, new=landed["commit"])
    if checkout := advancing.checkout_of(found):
        advancing.need_room(checkout, advancing.changes(checkout.path, move["old"], move["new"]))
        if os.path.exists(busy := f"{checkout.git_folder}/index.lock"):
            raise DiaError(
                "E_BUSY",
                f"another git holds {busy}",
                "Nothing was changed. Land again, or see `dia wt doctor`.",
            )
    orders.progress(f"Moving {onto.name} to {move['new'][:10]}.")
    note = _Note(
        move=move, at=time.time(), by=me, label=tree.label, folder=encodable(tree.path), tasks=accepted
    )
    scratch.own_files(found.common).save((), NOTE, note)
    try:
        advancing.advance(found, checkout, move, lock)
    finally:
        told = _conclude(store, found)
    return landed | {"tasks": accepted, "told": told}


def land(store: Store, cwd: str, choose: Callable[[Survey], Tree], me: str, orders: Orders) -> Landed:
    """Raises NotReady if the gate fails. `choose` is asked once it is this landing's turn."""
    common = repository.enclosing(cwd).common
    checkouts.need_writable([store.root, *checkouts.git_folders_of(common)])
    with _turn(common, orders.progress) as lock:
        scratch.sweep(common)
        if scratch.own_files(common).stat((), f"{NOTE}.json"):
            orders.progress("Tidying up after a landing that was cut short.")
            _conclude(store, repository.read(cwd))
        for _ in range(MOST_ATTEMPTS):
            with survey.of(store, cwd, is_callers_own=True) as looking:
                if landed := _attempt(looking, choose(looking), me, orders, lock):
                    return landed
            orders.progress("The default branch has moved meanwhile, so the check runs again.")
    raise DiaError("E_BUSY", "the default branch keeps moving", "Nothing was changed. Land again.")
