"""The status as titled lists of rows, for `dia status` and the board alike."""

from collections import Counter
from collections.abc import Iterable
from functools import cache, partial
from typing import NamedTuple

from dia.commands.engine.call import Call
from dia.commands.sessions.who import Listed
from dia.commands.status.problems import Problem
from dia.commands.status.status import Heading, Status
from dia.commands.text import display
from dia.commands.text.grid import Cell, Tone
from dia.commands.work.claims import Held
from dia.core.base import times
from dia.core.base.text import plural
from dia.core.sessions import addresses
from dia.core.work import tasks
from dia.core.work.ledger import Task
from dia.live.framing import defused

_PRESENCE: dict[str, Tone] = {"busy": "good", "idle": "plain", "manual": "dim", "ended": "bad"}
_TASK_STATES: dict[str, Tone] = {"ready": "good", "blocked": "warn", "doing": "accent"}


class Row(NamedTuple):
    # It stays the same while the row is about the same thing.
    key: str
    cells: list[Cell]


class Section(NamedTuple):
    title: str
    tally: str
    rows: list[Row]
    # The command that lists them all.
    listing: str


def problem_key(problem: Problem) -> str:
    return " ".join([problem["kind"], *problem["sessions"], *problem["ids"][:1]])


def verdict(status: Status) -> Cell:
    waiting = sum(heading["new"] or heading["reply_owed"] for heading in status["human_inbox"])
    parts = [plural(len(status["problems"]), "problem")] * bool(status["problems"])
    parts += [f"{plural(waiting, 'message')} for you"] * bool(waiting)
    return (
        (", ".join(parts), "bad" if status["problems"] else "warn")
        if parts
        else ("Nothing needs you", "good")
    )


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(words).items()))


def _task_state(task: Task) -> str:
    if tasks.is_ready(task, task["owner"]):
        return "ready"
    return "blocked" if task["status"] == "todo" else task["status"]


def _mail_state(heading: Heading) -> str:
    return "new" if heading["new"] else "read" if heading["state"] == "delivered" else heading["state"]


class _Rows:
    def __init__(self, call: Call, status: Status, me: str | None) -> None:
        self.now, self.me = call.store.now(), me
        self.name = cache(partial(display.address, call))
        self.debts = Counter(heading["recipient"] for heading in status["owed"])
        self.many_repositories = len({claim["scope"] for claim in status["claims"]}) > 1

    def age(self, when: str) -> Cell:
        return times.span(abs(self.now - times.instant(when))), "dim"

    def problem(self, problem: Problem) -> Row:
        cells: list[Cell] = [(problem["kind"], "bad"), self.age(problem["since"])]
        return Row(problem_key(problem), [*cells, (problem["summary"], "plain")])

    def own_mail(self, heading: Heading) -> Row:
        state: Cell = ("answer", "warn") if heading["reply_owed"] else (_mail_state(heading), "dim")
        subject: Cell = (defused(heading["subject"]), "strong" if heading["new"] else "plain")
        sender: Cell = (self.name(heading["sender"]), "accent")
        return Row(
            heading["id"], [(heading["id"], "dim"), state, self.age(heading["created_at"]), sender, subject]
        )

    def debt(self, heading: Heading) -> Row:
        cells: list[Cell] = [
            (heading["id"], "dim"),
            (f"{self.name(heading['recipient'])} owes {self.name(heading['sender'])}", "accent"),
            self.age(heading["created_at"]),
            (_mail_state(heading), "bad" if heading["state"] == "escalated" else "dim"),
            (defused(heading["subject"]), "plain"),
        ]
        return Row(heading["id"], cells)

    def urgency(self, session: Listed) -> tuple[bool, ...]:
        owes, state = self.debts[session["session_id"]], session["presence"]
        return state != "ended", not owes, not session["unread"], state != "busy"

    def session(self, session: Listed) -> Row:
        owes, unread = self.debts[session["session_id"]], session["unread"]
        cells: list[Cell] = [
            (addresses.short(session) + " (you)" * (session["session_id"] == self.me), "accent"),
            (session["presence"], _PRESENCE[session["presence"]]),
            (f"owes {owes}" if owes else f"{unread} unread" if unread else "", "warn"),
            (session["host"], "dim"),
            (defused(session["branch"] or ""), "dim"),
            (defused(session["display_name"]), "plain"),
        ]
        return Row(session["session_id"], cells)

    def task(self, task: Task) -> Row:
        state = _task_state(task)
        why = f"needs {', '.join(task['blocked_by'])}" if task["blocked_by"] else task["blocked_reason"]
        cells: list[Cell] = [
            (task["id"], "dim"),
            (state, _TASK_STATES.get(state, "plain")),
            (self.name(task["owner"]), "accent"),
            (defused(task["title"]), "plain"),
            (defused(why or ""), "dim"),
        ]
        return Row(task["id"], cells)

    def claim(self, claim: Held) -> Row:
        scope = f"{claim['scope'].rpartition('/')[2]}//" * self.many_repositories
        cells: list[Cell] = [
            (defused(scope + claim["path"]), "plain"),
            (self.name(claim["holder"]), "bad" if claim["holder_ended"] else "accent"),
            (f"{self.age(claim['expires_at'])[0]} left", "dim"),
            (defused(claim["reason"] or ""), "dim"),
        ]
        return Row(claim["id"], cells)


def of(call: Call, status: Status, me: str | None = None) -> dict[str, Section]:
    rows, inbox, owed, held = _Rows(call, status, me), status["human_inbox"], status["owed"], status["claims"]
    order = {state: place for place, state in enumerate(_TASK_STATES)}
    work = sorted(status["tasks"], key=lambda task: order.get(_task_state(task), len(order)))
    return {
        "problems": Section(
            "Problems",
            str(len(status["problems"]) or ""),
            list(map(rows.problem, status["problems"])),
            "dia status --all",
        ),
        "inbox": Section(
            "For you",
            _tally(map(_mail_state, inbox)),
            list(map(rows.own_mail, inbox)),
            "dia in --session human",
        ),
        "owed": Section("Replies owed", str(len(owed) or ""), list(map(rows.debt, owed)), "dia status --all"),
        "sessions": Section(
            "Sessions",
            _tally(session["presence"] for session in status["sessions"]),
            list(map(rows.session, sorted(status["sessions"], key=rows.urgency))),
            "dia who",
        ),
        "tasks": Section(
            "Tasks", _tally(map(_task_state, work)), list(map(rows.task, work)), "dia task list"
        ),
        "claims": Section("Claims", str(len(held) or ""), list(map(rows.claim, held)), "dia claims --all"),
    }
