"""What happened earlier, for `task show`, `graph` and `stats`."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from dia.core.mail import envelope, mailbox, threads
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.sessions.repo import Repo
from dia.core.store.store import Store
from dia.core.work import ready
from dia.core.work.journal import Event
from dia.core.work.ledger import Recorded
from dia.search import index
from dia.search.index import Index

# A condition on a row with a `scope` and a `home`. `limit_to` gives it its meaning.
IN_SCOPE = "belongs(scope, home)"
IS_TASK_NOTICE = f"(mail.sender = '{sessions.SYSTEM}' AND mail.task IS NOT NULL)"


class TaskHistory(NamedTuple):
    events: list[Event]
    mail: list[Message]


class Delays(NamedTuple):
    """How many messages reached a step, and how many seconds after they were sent."""

    reached: int
    median: float | None
    p90: float | None


class Traffic(NamedTuple):
    sent: int
    wanting_reply: int
    delivered: Delays
    acked: Delays
    replied: Delays
    active_sessions: int
    reading_sessions: int


def limit_to(db: Index, where: Repo | None) -> None:
    """None stands for every repository."""
    db.create_function("belongs", 2, ready.belonging(where) if where else lambda scope, folder: True)


def and_formers(parameter: str) -> str:
    """A list in SQL: the session that a parameter names, and those that it has adopted or replaced."""
    return f"""(
        WITH RECURSIVE own (id) AS
        (SELECT :{parameter} UNION SELECT sessions.id FROM sessions, own WHERE heir = own.id)
        SELECT id FROM own
    )"""


def readable_by(reader: str | None) -> str:
    """A condition on `mail`, with the parameter `:reader`. None is the person, who reads all."""
    own = and_formers("reader")
    return "mail.counts" if reader is None else f"mail.counts AND (sender IN {own} OR recipient IN {own})"


def messages_at(store: Store, places: Iterable[tuple[str, str]]) -> list[Message]:
    """Reads each (folder, id) that the index named. The files are what is shown."""
    found = []
    for folder, key in places:
        here = mailbox.read_folder(store, tuple(folder.split("/")), [key])
        # It may have finished since.
        found += here or [message for _, message in threads.each(store, [key])]
    return found


def of_task(store: Store, task_id: str, reader: str | None) -> TaskHistory:
    """A task's events and the mail that refers to it, oldest first."""
    mine = readable_by(reader)

    def question(db: Index) -> tuple[list[Event], list[tuple[str, str]]]:
        rows = db.execute(
            "SELECT event FROM events WHERE id = ? AND +log = 'tasks' ORDER BY number", [task_id]
        )
        about = f"SELECT folder, id FROM mail INDEXED BY mail_by_task WHERE task = :task AND {mine}"
        places = db.execute(about, {"task": task_id, "reader": reader}).fetchall()
        return [orjson.loads(event) for (event,) in rows], places

    events, places = index.ask(store, ("tasks", "mail", "sessions"), question)
    return TaskHistory(events, sorted(messages_at(store, places), key=envelope.oldest_first))


def _records(rows: Iterable[tuple[bytes]]) -> dict[str, Recorded]:
    return {task["id"]: task for task in (orjson.loads(record) for (record,) in rows)}


def tasks(store: Store, ids: Iterable[str]) -> dict[str, Recorded]:
    """Those of the tasks that exist, finished or not."""
    select = "SELECT record FROM tasks WHERE id IN (SELECT value FROM json_each(?))"
    wanted = orjson.dumps(list(ids)).decode()
    return index.ask(store, ("tasks",), lambda db: _records(db.execute(select, [wanted])))


def finished_tasks(store: Store, where: Repo | None, most: int | None) -> tuple[list[Recorded], int]:
    """A repository's finished tasks, or with None everyone's: the `most` that changed last, and the count."""
    rows = f"FROM tasks INDEXED BY tasks_by_change WHERE is_finished = 1 AND {IN_SCOPE if where else 1}"

    def question(db: Index) -> tuple[list[Recorded], int]:
        limit_to(db, where)
        latest = db.execute(f"SELECT record {rows} ORDER BY changed_at DESC LIMIT ?", [most or -1])
        return list(_records(latest).values()), db.execute(f"SELECT count(*) {rows}").fetchone()[0]

    return index.ask(store, ("tasks",), question)


def _delays(db: Index, step: str, start: float) -> Delays:
    rows = f"FROM mail INDEXED BY mail_by_{step} WHERE {step} IS NOT NULL AND counts AND at >= ?"
    (count,) = db.execute(f"SELECT count(*) {rows}", [start]).fetchone()

    def percentile(fraction: float) -> float | None:
        # Counted from the slowest, which is the nearer end.
        slower = count - math.ceil(fraction * count)
        row = db.execute(
            f"SELECT {step} {rows} ORDER BY {step} DESC LIMIT 1 OFFSET ?", [start, slower]
        ).fetchone()
        return round(row[0], 3) if row else None

    return Delays(count, percentile(0.5), percentile(0.9))


def traffic(store: Store, start: float) -> Traffic:
    """Of the mail that sessions have sent since `start`."""

    def question(db: Index) -> Traffic:
        sent, wanting_reply = db.execute(
            "SELECT count(*), total(requires_reply) FROM mail INDEXED BY mail_by_time "
            "WHERE at >= ? AND sender != ? AND counts",
            [start, sessions.SYSTEM],
        ).fetchone()
        active, reading = db.execute(
            "SELECT count(DISTINCT id), count(DISTINCT CASE WHEN read >= :start THEN id END) "
            "FROM sessions WHERE seen >= :start OR read >= :start",
            {"start": start},
        ).fetchone()
        delivered, acked, replied = (_delays(db, step, start) for step in ("delivered", "acked", "replied"))
        return Traffic(sent, int(wanting_reply), delivered, acked, replied, active, reading)

    return index.ask(store, ("mail", "sessions"), question)
