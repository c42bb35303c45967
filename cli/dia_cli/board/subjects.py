"""What the row under the cursor is about, and the text that tells all of it."""

import shlex
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from dia.agents import launches
from dia.commands.engine import runner
from dia.commands.engine.request import Values
from dia.commands.person import log, peek
from dia.commands.sessions.who import Listed
from dia.commands.status import status_sections
from dia.commands.status.status import Heading
from dia.commands.status.survey import Problem
from dia.commands.text import display, grid, mail_text
from dia.commands.text.grid import Cell, Tone
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, printable, shorten
from dia.core.mail import envelope
from dia.core.sessions import addresses
from dia.core.sessions.sessions import NO_HOST, SYSTEM, heir_of
from dia.core.work import ledger
from dia.core.work.ledger import Task
from dia_cli.agents import asking
from dia_cli.board import tmux
from dia_cli.board.backend import Backend, Snapshot

PREVIEWED_BODY = 2000
PREVIEWED_PASSAGE = 500
LONGEST_LOG = 200


class Subject(NamedTuple):
    problem: Problem | None = None
    message: Heading | None = None
    # The row's session, or the one that holds or owes what the row shows.
    session_id: str | None = None
    task: Task | None = None
    claim_id: str | None = None


def of(snapshot: Snapshot, pane: str | None, key: str | None) -> Subject:
    status = snapshot.status
    mail = {heading["id"]: heading for heading in (*status["human_inbox"], *status["owed"])}
    tasks = {task["id"]: task for task in (*status["tasks"], *status["unlanded"])}
    if key is None:
        return Subject()
    if pane == "problems":
        problem = next(each for each in status["problems"] if status_sections.problem_key(each) == key)
        first = next(iter(problem["ids"]), "")
        return Subject(problem, mail.get(first), next(iter(problem["sessions"]), None), tasks.get(first))
    if pane in ("inbox", "owed"):
        return Subject(message=mail[key], session_id=mail[key]["sender" if pane == "inbox" else "recipient"])
    if pane == "tasks":
        return Subject(session_id=tasks[key]["owner"], task=tasks[key])
    if pane == "claims":
        return Subject(session_id=next(c["holder"] for c in status["claims"] if c["id"] == key), claim_id=key)
    return Subject(session_id=key)


def session_of(snapshot: Snapshot, subject: Subject) -> Listed | None:
    return next((s for s in snapshot.status["sessions"] if s["session_id"] == subject.session_id), None)


def actions(backend: Backend, snapshot: Snapshot, subject: Subject) -> list[str]:
    """Those of `keys.ABOUT_A_ROW` that apply."""
    session, task = session_of(snapshot, subject), subject.task
    is_live = subject.session_id in snapshot.live
    is_open = task and ledger.is_unfinished(task)
    is_handed_in = task and task["status"] in (*ledger.IN_REVIEW, "done", "escalated")
    applies = {
        "read": any(subject),
        "reply": subject.message and subject.message["sender"] != SYSTEM,
        "terminal": is_live and tmux.place_of(backend.store(), subject.session_id or ""),
        "cure": subject.problem and subject.problem["cure"],
        "land": task and task["unlanded"],
        "accept": is_handed_in,
        "reject": is_handed_in,
        "assign": is_open,
        "edit": is_open,
        "release": is_open and task and task["owner"],
        "close": subject.message or subject.claim_id,
        "hand_over": session and not is_live,
        "approve": subject.message and asking.load(backend.store(), subject.message["id"]),
        "resume": session and not is_live and session["host"] != NO_HOST,
        "stop": is_live and launches.of_session(backend.store(), subject.session_id or ""),
    }
    return [action for action, fits in applies.items() if fits]


def _thread(backend: Backend, message_id: str, is_opened: bool) -> Iterator[Cell]:
    messages = backend.thread(message_id, mark=is_opened)
    if messages[0]["seq"] > 1:
        yield f"Earlier messages: dia thread {message_id} --limit 0\n\n", "dim"
    for message in messages:
        sender, recipient = (backend.label(party["session_id"]) for party in (message["from"], message["to"]))
        body = printable(message["body"] or "").expandtabs(4).rstrip()
        yield f"{sender} → {recipient}\n", "accent"
        yield (
            f"{message['id']}  {message['kind']}, {mail_text.flags(message, backend.store().now())}\n",
            "dim",
        )
        if not (message["subject_from_body"] or message["reply_to"]):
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


def _facts(facts: dict[str, str | None], columns: int) -> Iterator[Cell]:
    yield from _table([[(name, "dim"), (fact, "plain")] for name, fact in facts.items() if fact], columns)
    yield "\n", "plain"


def _passage(title: str, text: str | None, is_opened: bool) -> Iterator[Cell]:
    if text:
        text = printable(text).expandtabs(4).strip()
        yield f"{title}\n", "strong"
        yield f"{text if is_opened else shorten(text, PREVIEWED_PASSAGE)}\n\n", "plain"


def _problem(problem: Problem) -> Iterator[Cell]:
    yield f"{problem['kind']}  ", "bad"
    yield f"{one_line(problem['summary'])}\n\n", "plain"
    if problem["cure"]:
        yield "x  ", "warn"
    yield f"{one_line(problem['cure_effect'])}\n", "plain"
    yield f"{one_line(shlex.join(problem['cure']))}\n\n" if problem["cure"] else "\n", "dim"


def _task(backend: Backend, task: Task, columns: int) -> Iterator[Cell]:
    yield f"{one_line(task['title'])}\n", "strong"
    facts = {
        "id": task["id"],
        "status": f"{task['status']}, priority {task['priority']}",
        "made by": task["creator"] and backend.label(heir_of(backend.store(), task["creator"])),
        "needs": ", ".join(task["blocked_by"]),
        "branch": task["branch"],
    }
    yield from _facts(facts, columns)
    passages = {
        "What": task["body"],
        "Done when": task["judge"],
        "Held up by": task["blocked_reason"],
        "Evidence": task["evidence"],
        "Last sent back for": task["rejection"],
    }
    for title, passage in passages.items():
        yield from _passage(title, passage, is_opened=False)


def _session(
    backend: Backend, snapshot: Snapshot, session: Listed, is_opened: bool, columns: int
) -> Iterator[Cell]:
    store, status, key = backend.store(), snapshot.status, session["session_id"]
    facts = {
        "state": peek.state_in_full(session, store.now()),
        "folder": session["cwd"],
        "branch": session["branch"],
        "id": key,
    }
    yield f"{addresses.label(session)}\n", "accent"
    yield from _facts(facts, columns)
    seen = peek.glimpse(store, key)
    yield from _passage("Last prompt", seen["prompt"], is_opened)
    yield from _passage("Last answer", seen["answer"], is_opened)
    yield from _passage("Lately", seen["transcript"] if is_opened else None, is_opened)
    ids = {h["id"] for h in (*status["owed"], *status["human_inbox"]) if key in (h["sender"], h["recipient"])}
    ids |= {task["id"] for task in status["tasks"] if task["owner"] == key}
    yield from _listed(snapshot, ids | {c["id"] for c in status["claims"] if c["holder"] == key}, columns)


def _parts(
    backend: Backend,
    snapshot: Snapshot,
    subject: Subject,
    is_opened: bool,
    columns: int,
    slow_part: Sequence[Cell],
) -> Iterator[Cell]:
    problem, session = subject.problem, session_of(snapshot, subject)
    if problem:
        yield from _problem(problem)
    if problem and problem["kind"] not in ("approval", "error", "stalled", "escalated"):
        message_ids = list(filter(envelope.is_message_id, problem["ids"]))[:3]
        yield from _listed(snapshot, {*problem["ids"], *problem["sessions"]} - {*message_ids}, columns)
        for message_id in message_ids:
            yield from _thread(backend, message_id, is_opened)
    elif subject.message and not problem:
        yield from _thread(backend, subject.message["id"], is_opened)
    else:
        if subject.task:
            yield from slow_part or _task(backend, subject.task, columns)
        for claim in (each for each in snapshot.status["claims"] if each["id"] == subject.claim_id):
            yield one_line(f"{claim['scope']}//{claim['path']}  ({claim['id']})") + "\n", "strong"
            yield one_line(claim["reason"] or "No reason given.") + "\n\n", "plain"
        if session:
            yield from _session(backend, snapshot, session, is_opened, columns)
        if not subject.task:
            yield from slow_part


def _refusal(error: DiaError) -> list[Cell]:
    return [(runner.error_text(error), "bad")]


def text(
    backend: Backend,
    snapshot: Snapshot,
    subject: Subject,
    columns: int,
    *,
    is_opened: bool,
    slow_part: Sequence[Cell] = (),
) -> list[Cell]:
    """A preview cuts long bodies and marks nothing. Opening marks the person's own mail."""
    try:
        return list(_parts(backend, snapshot, subject, is_opened, columns, slow_part))
    except DiaError as error:
        return _refusal(error)


def printed(backend: Backend, command: Sequence[str], cwd: str | None = None) -> list[Cell]:
    try:
        return [(backend.execute(command, cwd).text.expandtabs(4), "plain")]
    except DiaError as error:
        return _refusal(error)


def slow_text(backend: Backend, snapshot: Snapshot, subject: Subject) -> list[Cell]:
    """What takes the index or git, and so is fetched once, when a row is opened."""
    if subject.task:
        return [*printed(backend, ["task", "show", subject.task["id"]]), ("\n\n", "plain")]
    session = None if subject.message else session_of(snapshot, subject)
    files = peek.changed_files(backend.call(), session) if session else None
    return list(_passage("Changed files", "\n".join(map(one_line, files or ())), is_opened=True))


def record_text(backend: Backend, key: str, *, is_task: bool) -> list[Cell]:
    """For a task or a message that may have finished long ago."""
    try:
        return printed(backend, ["task", "show", key]) if is_task else list(_thread(backend, key, True))
    except DiaError as error:
        return _refusal(error)


def log_text(backend: Backend, columns: int) -> list[Cell]:
    try:
        entries = backend.value(Values("log", {"limit": str(LONGEST_LOG)}))
    except DiaError as error:
        return _refusal(error)
    name = cache(partial(display.address, backend.call()))
    rows: list[list[Cell]] = []
    for entry in entries:
        when, parties, event, key, words = log.cells(entry, name)
        # A narrow screen has room for the time of day, and none for ids.
        when, key = (when, key) if columns >= 100 else (when[-8:-3], "")
        rows.append([(when, "dim"), (parties, "accent"), (event, "plain"), (key, "dim"), (words, "plain")])
    return list(_table(rows, columns)) or [("Nothing has happened.", "dim")]


def first_lines(lines: list[Cell], most: int, command: str) -> list[Cell]:
    rest: list[Cell] = [(f"… {len(lines) - most} more lines: {command}", "dim")] if len(lines) > most else []
    return [*lines[:most], *rest]


def graph_text(snapshot: Snapshot, most_lines: int) -> list[Cell]:
    lines = printable(snapshot.graph).splitlines() or ["No unfinished tasks."]
    tones: dict[str, Tone] = {"⚠": "bad", " ": "dim"}
    return first_lines(
        [(f"{line}\n", tones.get(line[:1], "plain")) for line in lines], most_lines, "dia graph"
    )
