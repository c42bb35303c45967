"""`dia status`: does anything need the person? It marks nobody's mail."""

from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.sessions import who
from dia.commands.sessions.who import Listed
from dia.commands.status.problems import Problem, Survey
from dia.commands.work.claims import Held, flagged
from dia.core.base.vocabulary import Kind
from dia.core.mail import envelope, handling
from dia.core.mail.envelope import Message, State
from dia.core.sessions import sessions
from dia.core.work.ledger import Task


class Heading(TypedDict):
    """A message without its body."""

    id: str
    sender: str
    recipient: str
    kind: Kind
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


def _heading(message: Message) -> Heading:
    return Heading(
        id=message["id"],
        sender=message["from"]["session_id"],
        recipient=message["to"]["session_id"],
        kind=message["kind"],
        subject=message["subject"],
        state=message["state"],
        new=envelope.is_new(message),
        reply_owed=envelope.is_owed(message),
        created_at=message["created_at"],
        deadline=message["deadline"],
    )


def gather(call: Call) -> Status:
    store = call.store
    handling.escalate_overdue(store)
    work = who.open_work(store)
    roster, held, unfinished = who.roster(store, work), flagged(call, work.claims), work.tasks
    mail = sorted((message for inbox in work.mail.values() for message in inbox), key=envelope.oldest_first)
    headings = list(map(_heading, mail))
    own = [heading for heading in reversed(headings) if heading["recipient"] == sessions.HUMAN]
    return Status(
        problems=Survey(call, roster, mail, held, unfinished).problems(),
        human_inbox=sorted(own, key=lambda heading: (not heading["reply_owed"], not heading["new"])),
        owed=[h for h in headings if h["reply_owed"] and h["recipient"] != sessions.HUMAN],
        sessions=roster,
        claims=held,
        tasks=unfinished,
    )


def status(call: Call, *, everything: bool = False) -> Output[Status]:
    me = call.onlooker
    found = gather(call)

    def render() -> str:
        from dia.commands.status import status_screen, status_sections

        screen = call.streams.screen()
        return status_screen.draw(found, status_sections.of(call, found, me), screen, everything=everything)

    return Output(
        found, render, next_steps=[" ".join(each["cure"]) for each in found["problems"]], is_verbatim=True
    )
