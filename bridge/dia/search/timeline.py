"""Mail, tasks, claims and sessions in one order of time."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import orjson

from dia.core.mail.envelope import Message
from dia.core.store.store import Store
from dia.core.work.journal import Event
from dia.search import history, index
from dia.search.index import Index
from dia.search.viewer import Viewer

Kind = Literal["mail", "task", "claim", "session"]


class Filter(NamedTuple):
    since: float = 0
    # The session that sent or did it, and the one that got it or owns the task.
    sender: str | None = None
    recipient: str | None = None
    task: str | None = None
    until: float = math.inf


class Happening(NamedTuple):
    at: float
    kind: Kind
    # Orders those of one instant.
    order: str
    id: str
    by: str | None
    to: str | None = None
    # For a task it also has the `title`, and for a session only `event`.
    event: Event | None = None
    folder: str = ""
    message: Message | None = None


def _conditions(chosen: Filter, **columns: str) -> str:
    """`columns` names the column that each field of the filter is compared with."""
    given = [field for field in ("sender", "recipient", "task") if getattr(chosen, field) is not None]
    tests = {field: "= :task" if field == "task" else f"IN {history.and_formers(field)}" for field in given}
    equal = [f"{columns[field]} {test}" if field in columns else "0" for field, test in tests.items()]
    return " AND ".join(["at >= :since AND at < :until", *equal])


def _latest(db: Index, chosen: Filter, viewer: Viewer | None, most: int) -> Iterator[Happening]:
    """Of each kind, the latest `most`."""
    reader = viewer.session_id if viewer else None
    given = {**chosen._asdict(), "most": most, "reader": reader}
    history.limit_to(db, viewer.where if viewer else None)

    fits = _conditions(chosen, sender="sender", recipient="recipient", task="task")
    if not (chosen.sender or chosen.recipient):
        # dia's notice of a change would only repeat the change's own line.
        fits += f" AND NOT {history.IS_TASK_NOTICE}"
    mail = (
        f"SELECT at, id, sender, recipient, folder FROM mail WHERE {fits} AND {history.readable_by(reader)}"
    )
    for at, key, by, to, folder in db.execute(f"{mail} ORDER BY at DESC, id DESC LIMIT :most", given):
        yield Happening(at, "mail", key, key, by, to, folder=folder)

    logs: dict[Kind, str] = {
        "task": "log = 'tasks' AND " + _conditions(chosen, sender="actor", recipient="owner", task="id"),
        "claim": "log = 'claims' AND " + _conditions(chosen, sender="actor"),
    }
    for kind, fits in logs.items():
        events = f"""
            SELECT at, number, id, actor, owner, event, (SELECT record FROM tasks WHERE id = events.id)
            FROM events WHERE {fits} AND {history.IN_SCOPE} ORDER BY at DESC, number DESC LIMIT :most
        """
        for at, number, key, by, to, event, record in db.execute(events, given):
            title = {"title": orjson.loads(record)["title"]} if record else {}
            yield Happening(at, kind, f"{number:012}", key, by, to, title | orjson.loads(event))

    for order, step in enumerate(("started", "ended")):
        steps = f"""
            SELECT DISTINCT at, id FROM (SELECT {step} AS at, id, scope, NULL AS home FROM sessions)
            WHERE {_conditions(chosen, sender="id")} AND {history.IN_SCOPE}
            ORDER BY at DESC, id DESC LIMIT :most
        """
        for at, key in db.execute(steps, given):
            yield Happening(at, "session", f"{key} {order}", key, key, event={"event": step})


def latest(store: Store, chosen: Filter, viewer: Viewer | None, most: int | None) -> list[Happening]:
    """Oldest first."""
    parts: tuple[index.Part, ...] = ("mail", "sessions", "tasks", "claims")
    found = index.ask(store, parts, lambda db: list(_latest(db, chosen, viewer, most or -1)))
    # A session starts before what it does, and a change comes before the mail that tells of it.
    kinds = ("session", "task", "claim", "mail")
    found.sort(key=lambda each: (each.at, kinds.index(each.kind), each.order))
    kept = []
    for each in found[-most:] if most else found:
        if each.kind != "mail":
            kept.append(each)
        else:
            kept += [each._replace(message=m) for m in history.messages_at(store, [(each.folder, each.id)])]
    return kept
