"""What the row under the cursor is about, and the text that tells all of it."""

from collections.abc import Iterator
from typing import NamedTuple

from dia.commands.sessions.who import Listed
from dia.commands.status import problems, status_sections
from dia.commands.status.problems import Problem
from dia.commands.status.status import Heading
from dia.commands.text import grid
from dia.commands.text.grid import Cell
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, printable, shorten
from dia.core.mail import envelope
from dia.core.sessions.sessions import HUMAN
from dia_cli.board.desk import Desk, Snapshot

PREVIEWED_BODY = 2000


class Subject(NamedTuple):
    problem: Problem | None = None
    message: Heading | None = None
    # The row's session, or the one that holds or owes what the row shows.
    session_id: str | None = None
    task_id: str | None = None
    claim_id: str | None = None


def of(snapshot: Snapshot, pane: str | None, key: str | None) -> Subject:
    status = snapshot.status
    mail = {heading["id"]: heading for heading in (*status["human_inbox"], *status["owed"])}
    if key is None:
        return Subject()
    if pane == "problems":
        problem = next(each for each in status["problems"] if status_sections.problem_key(each) == key)
        return Subject(problem, mail.get(problem["ids"][0]), next(iter(problem["sessions"]), None))
    if pane in ("inbox", "owed"):
        return Subject(message=mail[key], session_id=mail[key]["sender" if pane == "inbox" else "recipient"])
    if pane == "tasks":
        return Subject(session_id=next(t["owner"] for t in status["tasks"] if t["id"] == key), task_id=key)
    if pane == "claims":
        return Subject(session_id=next(c["holder"] for c in status["claims"] if c["id"] == key), claim_id=key)
    return Subject(session_id=key)


def session_of(snapshot: Snapshot, subject: Subject) -> Listed | None:
    return next((s for s in snapshot.status["sessions"] if s["session_id"] == subject.session_id), None)


def _thread(desk: Desk, message_id: str, is_opened: bool) -> Iterator[Cell]:
    messages = desk.thread(message_id, mark=is_opened)
    if messages[0]["seq"] > 1:
        yield f"Earlier messages: dia thread {message_id} --limit 0\n\n", "dim"
    for message in messages:
        sender, recipient = (desk.label(party["session_id"]) for party in (message["from"], message["to"]))
        body = printable(message["body"] or "").expandtabs(4).rstrip()
        yield f"{sender} → {recipient}\n", "accent"
        yield f"{message['id']}  {message['kind']}, {desk.flags(message)}\n", "dim"
        yield f"{one_line(message['subject'])}\n", "strong"
        yield f"{body if is_opened else shorten(body, PREVIEWED_BODY)}\n\n", "plain"


def _table(rows: list[list[Cell]], columns: int) -> Iterator[Cell]:
    for line in grid.fit(rows, columns):
        yield from (*line, ("\n", "plain"))


def _listed(snapshot: Snapshot, ids: set[str], columns: int) -> Iterator[Cell]:
    for section in snapshot.sections.values():
        if rows := [row.cells for row in section.rows if row.key in ids]:
            yield f"{section.title}\n", "strong"
            yield from (*_table(rows, columns), ("\n", "plain"))


def _problem(
    desk: Desk, snapshot: Snapshot, problem: Problem, is_opened: bool, columns: int
) -> Iterator[Cell]:
    yield f"{problem['kind']}  ", "bad"
    yield f"{one_line(problem['summary'])}\n\n", "plain"
    yield "x  ", "warn"
    yield f"{one_line(problem['cure_effect'])}\n", "plain"
    yield f"{' '.join(problem['cure'])}\n\n", "dim"
    message_ids = list(filter(envelope.is_message_id, problem["ids"]))
    yield from _listed(snapshot, {*problem["ids"], *problem["sessions"]} - {*message_ids[:3]}, columns)
    for message_id in message_ids[:3]:
        yield from _thread(desk, message_id, is_opened)


def _session(desk: Desk, snapshot: Snapshot, session: Listed, columns: int) -> Iterator[Cell]:
    status, key, now = snapshot.status, session["session_id"], desk.store().now()
    facts = {
        "id": key,
        "host": f"{session['host']}, {session['presence']}",
        "project": session["project"],
        "branch": session["branch"],
        "folder": session["cwd"],
        "last seen": times.age(session["last_seen"], now),
        "read mail": times.age(session["last_read_at"], now) if session["last_read_at"] else "never",
    }
    yield f"{desk.label(key)}\n", "accent"
    yield from _table([[(name, "dim"), (fact, "plain")] for name, fact in facts.items() if fact], columns)
    yield "\n", "plain"
    ids = {h["id"] for h in (*status["owed"], *status["human_inbox"]) if key in (h["sender"], h["recipient"])}
    ids |= {task["id"] for task in status["tasks"] if task["owner"] == key}
    yield from _listed(snapshot, ids | {c["id"] for c in status["claims"] if c["holder"] == key}, columns)


def _parts(desk: Desk, snapshot: Snapshot, subject: Subject, is_opened: bool, columns: int) -> Iterator[Cell]:
    if subject.problem:
        yield from _problem(desk, snapshot, subject.problem, is_opened, columns)
    elif subject.message:
        yield from _thread(desk, subject.message["id"], is_opened)
    else:
        if subject.task_id:
            yield desk.run(problems.command(HUMAN, "task", "show", subject.task_id)) + "\n\n", "plain"
        for claim in (each for each in snapshot.status["claims"] if each["id"] == subject.claim_id):
            yield one_line(f"{claim['scope']}//{claim['path']}  ({claim['id']})") + "\n", "strong"
            yield one_line(claim["reason"] or "No reason given.") + "\n\n", "plain"
        if session := session_of(snapshot, subject):
            yield from _session(desk, snapshot, session, columns)


def text(desk: Desk, snapshot: Snapshot, subject: Subject, columns: int, *, is_opened: bool) -> list[Cell]:
    """A preview cuts long bodies and marks nothing. Opening marks the person's own mail."""
    try:
        return list(_parts(desk, snapshot, subject, is_opened, columns))
    except DiaError as error:
        return [(printable(str(error)), "bad")]


def graph_text(snapshot: Snapshot, most_lines: int) -> list[Cell]:
    lines = printable(snapshot.graph).splitlines() or ["No unfinished tasks."]
    cells: list[Cell] = [
        (f"{line}\n", "bad" if line[0] == "⚠" else "dim" if line[0] == " " else "plain")
        for line in lines[:most_lines]
        if line
    ]
    more: Cell = (f"… {len(lines) - most_lines} more lines: dia graph", "dim")
    return cells + [more] * (len(lines) > most_lines)
