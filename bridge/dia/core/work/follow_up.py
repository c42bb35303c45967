"""Tells followers what nobody was left to tell them: a host that was killed, or a command."""

from dia.core.mail import following
from dia.core.sessions import presence
from dia.core.store.store import Store


def catch_up(store: Store) -> None:
    for session_id in following.followed(store, "sessions"):
        if presence.is_gone(store, session_id):
            following.session_stopped(store, session_id, "ended")
    if task_ids := following.followed(store, "tasks"):
        from dia.core.work import ledger, tasks

        still_open = {task["id"] for task in tasks.listed(store)}
        for task in ledger.JOURNAL.recall(store, set(task_ids) - still_open).values():
            if not ledger.is_unfinished(task):
                following.task_finished(store, task["id"], task["title"], task["status"])
