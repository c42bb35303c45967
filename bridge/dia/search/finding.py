"""Searches mail and tasks."""

from typing import NamedTuple

import orjson

from dia.core.mail import threads
from dia.core.mail.envelope import Message
from dia.core.store.store import Store
from dia.core.work.ledger import Recorded
from dia.search import from_folders, from_logs, history, index, words
from dia.search.index import Index
from dia.search.viewer import Viewer

# A word in a subject or a title counts for this many in a body.
TITLE_WEIGHT = 4.0
# dia's notices about a task repeat its words, among words that all such notices have.
NOTICE_WEIGHT = 0.1


class Hit(NamedTuple):
    excerpt: str
    message: Message | None = None
    task: Recorded | None = None

    @property
    def record(self) -> Message | Recorded:
        record = self.message or self.task
        assert record
        return record


class _Ranked(NamedTuple):
    # Lower is better.
    score: float
    age: float
    id: str
    folder: str | None
    record: bytes | None


def _best(db: Index, query: str, viewer: Viewer | None, most: int) -> list[_Ranked]:
    reader = viewer.session_id if viewer else None
    given = {"query": query, "most": most, "reader": reader}
    history.limit_to(db, viewer.where if viewer else None)
    ranked = f"""
        SELECT
            bm25(words, {TITLE_WEIGHT}, 1)
                * CASE WHEN {history.IS_TASK_NOTICE} THEN {NOTICE_WEIGHT} ELSE 1 END,
            -coalesce(mail.at, tasks.at), coalesce(mail.id, tasks.id), mail.folder, record
        FROM words
        LEFT JOIN mail ON words.rowid % 2 = 0 AND mail.number = words.rowid / 2
        LEFT JOIN tasks ON words.rowid % 2 = 1 AND tasks.number = words.rowid / 2
        WHERE words MATCH :query AND CASE words.rowid % 2
            WHEN 0 THEN {history.readable_by(reader)} ELSE {history.IN_SCOPE} END
        ORDER BY 1, 2, 3 LIMIT :most
    """
    return [_Ranked(*row) for row in db.execute(ranked, given)]


def search(store: Store, typed: str, viewer: Viewer | None, most: int | None) -> list[Hit]:
    """Best first."""
    if (query := words.query(typed)) is None:
        return []
    best = index.ask(store, ("mail", "tasks", "sessions"), lambda db: _best(db, query, viewer, most or -1))
    hits = []
    for each in best:
        if each.record:
            task = orjson.loads(each.record)
            hits.append(
                Hit(words.excerpt(" · ".join(filter(None, from_logs.task_text(task))), typed), task=task)
            )
        for message in history.messages_at(store, [(each.folder, each.id)] if each.folder else []):
            subject, body = from_folders.mail_text(threads.whole(store, message))
            text = body if message["subject_from_body"] and not message["reply_to"] else f"{subject} · {body}"
            hits.append(Hit(words.excerpt(text, typed), message))
    return hits
