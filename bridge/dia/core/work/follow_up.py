"""Tells followers what nobody was left to tell them: a host that was killed, or a command."""

from contextlib import suppress

from dia.core.base.errors import DiaError
from dia.core.mail import following
from dia.core.sessions import presence
from dia.core.store.store import Store


def catch_up(store: Store) -> None:
    for session_id in following.followed(store, "sessions"):
        if presence.is_gone(store, session_id):
            following.session_stopped(store, session_id, "ended")
    for task_id in following.followed(store, "tasks"):
        from dia.core.work import ledger, tasks

        with suppress(DiaError):
            if outcome := ledger.outcome(task := tasks.get(store, task_id)):
                following.task_finished(store, task["id"], task["title"], outcome)
