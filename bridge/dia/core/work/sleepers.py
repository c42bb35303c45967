"""Sessions that found no task ready. One of them is woken for each task that becomes ready."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from dia.core.base import times
from dia.core.base.errors import encodable
from dia.core.base.text import Name, is_safe_name
from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.sessions import presence, repo, sessions
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.work import ledger, ready
from dia.core.work.ledger import Recorded
from dia.core.work.ready import Taker
from dia.core.work.snapshot import Records

SLEEPERS = (*layout.COLLAB, "sleepers")
# For so long, a task is left to the session that was woken for it.
GRACE = 5 * times.MINUTE


class _Sleeper(TypedDict):
    folder: str
    role: str | None
    since: float
    woken_for: Name | None


def lie_down(store: Store, session_id: str, taker: Taker) -> None:
    """Hold the ledger's lock, so that no task becomes ready unseen."""
    sleeper = _Sleeper(folder=encodable(taker.where.root), role=taker.role, since=store.now(), woken_for=None)
    store.save(SLEEPERS, session_id, sleeper, durable=False)


def _live(store: Store) -> dict[str, _Sleeper]:
    """Those that a host can wake come first, and then whoever has slept longest."""
    found = {}
    for session_id in filter(is_safe_name, store.keys(SLEEPERS)):
        sleeper = store.load_derived(SLEEPERS, session_id, _Sleeper)
        is_current = sleeper and (not sleeper["woken_for"] or store.now() - sleeper["since"] < GRACE)
        if (
            sleeper
            and is_current
            and "\0" not in sleeper["folder"]
            and not presence.is_gone(store, session_id)
        ):
            found[session_id] = sleeper
            continue
        with store.if_writable():
            store.remove(SLEEPERS, f"{session_id}.json")
    order = sorted(found, key=lambda key: (presence.of(store, key) == "manual", found[key]["since"]))
    return {session_id: found[session_id] for session_id in order}


@contextmanager
def waking(
    store: Store, known: Records[Recorded], me: str | None, occupied: str | None = None
) -> Iterator[list[Letter]]:
    """The letters to send, inside the block, to those for whom `known` has a task.

    `occupied` is a session that has just got a task, and so sleeps no more. Hold the ledger's lock.
    """
    sleepers = _live(store)
    was_asleep = occupied and sleepers.pop(occupied, None)
    spoken_for = {sleeper["woken_for"] for sleeper in sleepers.values()}
    woken: dict[str, Recorded] = {}
    for session_id, sleeper in sleepers.items():
        if session_id != me and not sleeper["woken_for"]:
            offers = ready.for_taker(known, Taker(None, repo.find(store, sleeper["folder"]), sleeper["role"]))
            if task := next((task for task in offers if task["id"] not in spoken_for), None):
                woken[session_id] = task
                spoken_for.add(task["id"])
    yield [_letter(session_id, sleepers[session_id], task) for session_id, task in woken.items()]
    with store.if_writable():
        if was_asleep:
            store.remove(SLEEPERS, f"{occupied}.json")
        for session_id, task in woken.items():
            awake = sleepers[session_id] | {"woken_for": task["id"], "since": store.now()}
            store.save(SLEEPERS, session_id, awake, durable=False)


def _letter(session_id: str, sleeper: _Sleeper, task: Recorded) -> Letter:
    from shlex import quote

    role = f" --role {quote(sleeper['role'])}" if sleeper["role"] else ""
    body, key = f"{task['id']} is ready. Run `dia task take{role}`.", f"ready:{os.urandom(6).hex()}"
    return intents.telling(session_id, f"Ready: {task['title']}", body, key, wake=True, task=task["id"])


def pass_on(store: Store, session_id: str) -> None:
    """For a session that ends. A task that it was woken for goes to the next sleeper."""
    if session_id == sessions.HUMAN or store.stat(SLEEPERS, f"{session_id}.json") is None:
        return
    from dia.core.mail import sending

    with (
        ledger.JOURNAL.writing(store),
        ledger.JOURNAL.browsing(store) as known,
        waking(store, known, None, session_id) as letters,
    ):
        for letter in letters:
            sending.post(store, letter)
