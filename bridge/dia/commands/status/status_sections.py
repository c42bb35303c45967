"""The status as titled lists of rows, for `dia status` and the board alike."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from dia.commands.engine.call import Call
from dia.commands.sessions import who
from dia.commands.sessions.who import Listed
from dia.commands.status.status import Heading, Status
from dia.commands.status.survey import Problem
from dia.commands.text import display
from dia.commands.text.grid import Cell, Tone
from dia.commands.work.claims import Held
from dia.core.base import times
from dia.core.base.text import one_line, plural, shorten
from dia.core.sessions import addresses, families, sessions
from dia.core.work import ledger
from dia.core.work.ledger import Task
from dia.live.framing import defused

_PRESENCE: dict[str, Tone] = {"busy": "good", "idle": "plain", "manual": "dim", "away": "dim", "ended": "bad"}
_TASK_STATES: dict[str, Tone] = {
    "escalated": "bad",
    "to land": "warn",
    "review": "warn",
    "doing": "accent",
    "ready": "good",
    "blocked": "dim",
}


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
    return " ".join([problem["kind"], *problem["sessions"], *(problem["ids"][:1] or [problem["summary"]])])


def verdict(status: Status) -> Cell:
    waiting = sum(heading["new"] or heading["reply_owed"] for heading in status["human_inbox"])
    counts = [
        (len(status["problems"]), "problem", ""),
        (waiting, "message", " for you"),
        (len(status["unlanded"]), "task", " to land"),
    ]
    parts = [plural(count, noun) + rest for count, noun, rest in counts if count]
    if not parts:
        return "Nothing needs you", "good"
    return ", ".join(parts), "bad" if status["problems"] else "warn"


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in sorted(Counter(words).items()))


def _task_state(task: Task) -> str:
    if ledger.awaits_landing(task):
        return "to land"
    if task["status"] in ledger.IN_REVIEW:
        return "review"
    if task["status"] == "todo":
        return "blocked" if task["blocked_by"] else "ready"
    return defused(shorten(one_line(task["status"]), 20))


def _mail_state(heading: Heading) -> str:
    return "new" if heading["new"] else "read" if heading["state"] == "delivered" else heading["state"]


class _Rows:
    def __init__(self, call: Call, status: Status, me: str | None) -> None:
        self.now, self.me = call.store.now(), me
        self._call = call
        self._names = {session["session_id"]: addresses.short(session) for session in status["sessions"]}
        self.task_titles: dict[str | None, str] = {task["id"]: task["title"] for task in status["tasks"]}
        self.debts = Counter(heading["recipient"] for heading in status["owed"])
        scopes = {claim["scope"] for claim in status["claims"]}
        known = families.load(call.store) if len(scopes) > 1 else None
        self.repositories = {scope: known.shown(scope) for scope in scopes} if known else {}
        self.many_repositories = len(set(self.repositories.values())) > 1

    def name(self, session_id: str | None) -> str:
        if session_id and session_id not in self._names:
            self._names[session_id] = display.address(self._call, session_id)
        return self._names[session_id] if session_id else "-"

    def age(self, when: str) -> Cell:
        return times.span(abs(self.now - times.instant(when))), "dim"

    def problem(self, problem: Problem) -> Row:
        cells: list[Cell] = [(problem["kind"], "bad"), self.age(problem["since"])]
        return Row(problem_key(problem), [*cells, (problem["summary"], "plain")])

    def own_mail(self, heading: Heading) -> Row:
        state: Cell = ("asks", "warn") if heading["reply_owed"] else (_mail_state(heading), "dim")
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
        return not session["needs"], state != "ended", not owes, not session["new"], state != "busy"

    def session(self, session: Listed) -> Row:
        owes, new = self.debts[session["session_id"]], session["new"]
        you = " (you)" if session["session_id"] == self.me else ""
        cells: list[Cell] = [
            (addresses.short(session) + you, "accent"),
            (
                who.state_text(session, self.now),
                "bad" if session["needs"] else _PRESENCE[session["presence"]],
            ),
            (f"owes {owes}" if owes else f"{new} new" if new else "", "warn"),
            ("" if session["host"] == sessions.NO_HOST else session["host"], "dim"),
            (defused(who.place_text(session)), "dim"),
            (defused(session["title"] or self.task_titles.get(session["task"], "")), "plain"),
        ]
        return Row(session["session_id"], cells)

    def task(self, task: Task) -> Row:
        state = _task_state(task)
        why = task["branch"] if state == "to land" else task["blocked_reason"]
        if why == task["id"]:
            why = None
        if task["blocked_by"]:
            why = f"needs {', '.join(task['blocked_by'])}"
        cells: list[Cell] = [
            (task["id"], "dim"),
            (state, _TASK_STATES.get(state, "plain")),
            (self.name(task["owner"]), "accent"),
            (defused(task["title"]), "plain"),
            (defused(why or ""), "dim"),
        ]
        return Row(task["id"], cells)

    def claim(self, claim: Held) -> Row:
        scope = f"{self.repositories[claim['scope']].rpartition('/')[2]}//" if self.many_repositories else ""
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
    work = sorted(
        [*status["tasks"], *status["unlanded"]],
        key=lambda task: (order.get(_task_state(task), len(order)), task["priority"]),
    )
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
            _tally(session["needs"] or session["presence"] for session in status["sessions"]),
            list(map(rows.session, sorted(status["sessions"], key=rows.urgency))),
            "dia who",
        ),
        "tasks": Section(
            "Tasks", _tally(map(_task_state, work)), list(map(rows.task, work)), "dia task list"
        ),
        "claims": Section("Claims", str(len(held) or ""), list(map(rows.claim, held)), "dia claims --all"),
    }
