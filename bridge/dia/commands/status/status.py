"""`dia status`: does anything need the person? It marks nobody's mail."""

import shlex
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.sessions import who
from dia.commands.sessions.who import Listed
from dia.commands.status import mail_problems, session_problems, work_problems
from dia.commands.status.survey import Problem, Survey
from dia.commands.work.claims import Held, flagged
from dia.core.base.vocabulary import Kind
from dia.core.mail import envelope, handling
from dia.core.mail.envelope import Message, State
from dia.core.sessions import sessions
from dia.core.work import tasks
from dia.core.work.ledger import Task


class Heading(TypedDict):
    """A message without its body."""

    id: str
    sender: str
    recipient: str
    kind: Kind
    # Empty for an agent that has no part in the message.
    subject: str
    state: State
    new: bool
    reply_owed: bool
    created_at: str
    deadline: str | None


class Status(TypedDict):
    problems: list[Problem]
    human_inbox: list[Heading]
    owed: list[Heading]
    sessions: list[Listed]
    claims: list[Held]
    tasks: list[Task]
    # Tasks that are done, and whose work is not in the default branch yet.
    unlanded: list[Task]


# The most urgent first.
_FINDERS = (
    session_problems.needs,
    session_problems.unregistered,
    work_problems.escalated,
    session_problems.stalled,
    mail_problems.overdue,
    mail_problems.deadlocks,
    work_problems.conflicts,
    work_problems.overlaps,
    session_problems.abandoned,
    mail_problems.undeliverable,
    work_problems.cycles,
    work_problems.dead_ends,
)


def heading(message: Message, subject: str) -> Heading:
    return Heading(
        id=message["id"],
        sender=message["from"]["session_id"],
        recipient=message["to"]["session_id"],
        kind=message["kind"],
        subject=subject,
        state=message["state"],
        new=envelope.is_new(message),
        reply_owed=envelope.is_owed(message),
        created_at=message["created_at"],
        deadline=message["deadline"],
    )


def gather(call: Call, *, conflict_age: float = 0) -> Status:
    store = call.store
    handling.escalate_overdue(store)
    work = who.open_work(store)
    roster, held, unfinished = who.roster(store, work), flagged(call, work.claims), work.tasks
    mail = sorted((message for inbox in work.mail.values() for message in inbox), key=envelope.oldest_first)
    unlanded = []
    with store.noting_damage():
        if (unlanded := tasks.unlanded(store)) and not conflict_age:
            from dia.worktrees import task_work

            # It may have been merged without dia.
            task_work.notice_landings_at(store, call.cwd)
            unlanded = tasks.unlanded(store)
    survey = Survey(call, roster, mail, held, unfinished, unlanded, conflict_age)
    shown = (m for m in mail if envelope.is_owed(m) or m["to"]["session_id"] == sessions.HUMAN)
    headings = [heading(message, survey.subject(message)) for message in shown]
    own = [each for each in reversed(headings) if each["recipient"] == sessions.HUMAN]
    return Status(
        problems=[problem for find in _FINDERS for problem in find(survey)],
        human_inbox=sorted(own, key=lambda each: (not each["reply_owed"], not each["new"])),
        owed=[h for h in headings if h["reply_owed"] and h["recipient"] != sessions.HUMAN],
        sessions=roster,
        claims=held,
        tasks=unfinished,
        unlanded=unlanded,
    )


def status(call: Call, *, everything: bool = False) -> Output[Status]:
    me = call.onlooker
    found = gather(call)

    def render() -> str:
        from dia.commands.status import status_screen, status_sections

        screen = call.streams.screen()
        return status_screen.draw(found, status_sections.of(call, found, me), screen, everything=everything)

    cures = [shlex.join(problem["cure"]) for problem in found["problems"] if problem["cure"]]
    return Output(found, render, next_steps=cures, is_verbatim=True)
