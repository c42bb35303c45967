"""Every way in which a task may change, who may change it, and who hears of it. No I/O."""

from typing import Literal, NamedTuple

from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.base.vocabulary import STATUSES
from dia.core.work.ledger import FINISHED, IN_REVIEW, Recorded

Move = Literal[
    "add",
    "take",
    "release",
    "start",
    "block",
    "review",
    "submit",
    "finish",
    "accept",
    "reject",
    "escalate",
    "drop",
    "land",
    "assign",
    "amend",
]
# `owner` is the owner after the change. `former` is the one before it, if that is another.
Party = Literal["owner", "former", "creator", "person"]

# With this many rejections, the task goes to the person.
MOST_REJECTIONS = 3


class Rule(NamedTuple):
    sources: tuple[str, ...]
    # None leaves the status as it is.
    target: str | None
    # As in "@api finished t-1a2b".
    verb: str
    wakes: tuple[Party, ...] = ()
    tells: tuple[Party, ...] = ("owner", "creator")


_IN_HAND = ("todo", "doing", "blocked", "rejected")
_OPEN = (*_IN_HAND, *IN_REVIEW, "escalated")
_HANDED_IN = (*IN_REVIEW, "done", "escalated", "rejected")

RULES: dict[Move, Rule] = {
    "add": Rule((), "todo", "added", wakes=("owner",)),
    "take": Rule(_IN_HAND, "doing", "took", wakes=("former",), tells=()),
    "release": Rule((*_OPEN, *FINISHED), "todo", "released", wakes=("former",)),
    "start": Rule((*_OPEN, "done"), "doing", "started", tells=("owner",)),
    "block": Rule(_OPEN, "blocked", "blocked"),
    "review": Rule((*_OPEN, "done"), "review", "asks for a review of", wakes=("creator",)),
    "submit": Rule((*_OPEN, "done"), "awaiting_acceptance", "asks for acceptance of", wakes=("creator",)),
    "finish": Rule((*_OPEN, "done"), "done", "finished", wakes=("creator",)),
    "accept": Rule((*_HANDED_IN, "accepted"), "accepted", "accepted"),
    "reject": Rule((*_HANDED_IN, "accepted"), "rejected", "rejected", wakes=("owner",)),
    "escalate": Rule(_OPEN, "escalated", "escalated", wakes=("person",)),
    "drop": Rule((*_OPEN, "done", "dropped"), "dropped", "dropped"),
    "land": Rule((*_OPEN, "done", "accepted"), "accepted", "landed"),
    "assign": Rule(_OPEN, None, "assigned", wakes=("owner", "former")),
    "amend": Rule((*_OPEN, *FINISHED), None, "changed"),
}

# What `dia task status ID STATUS` does.
MOVE_TO: dict[str, Move] = {
    rule.target: move for move, rule in RULES.items() if rule.target and move not in ("add", "take", "land")
}
HANDING_IN: tuple[Move, ...] = ("review", "submit", "finish")


def _way_out(task: Recorded, move: Move) -> str:
    task_id, status = task["id"], task["status"]
    if status in FINISHED:
        return f"To open it again: dia task release {task_id}"
    if move in ("accept", "reject"):
        return f"Its owner hands it in first, with `dia task done {task_id}`."
    return f"To work on it all the same: dia task status {task_id} doing"


def after(task: Recorded, move: Move) -> str:
    """The status that the move leads to. An illegal move raises."""
    status, rule = task["status"], RULES[move]
    if status not in STATUSES:
        problem = f"{task['id']} has the status {shorten(status, 40)!r}, which this dia does not know"
        raise DiaError("E_TASK", problem, "Upgrade dia.")
    # Work that was mended after a failed landing is handed in again.
    is_mended = status == "accepted" and task["unlanded"] and move in HANDING_IN
    if status not in rule.sources and not is_mended:
        already = "already " if status in FINISHED else ""
        raise DiaError("E_TASK", f"{task['id']} is {already}{status}", _way_out(task, move))
    return rule.target or status
