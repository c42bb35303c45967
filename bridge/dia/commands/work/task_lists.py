"""`dia task list` and `dia task show`."""

from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.commands.work import task_text
from dia.core.base import times
from dia.core.base.text import shorten
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.work import history, tasks
from dia.core.work.journal import Event
from dia.core.work.ledger import Task
from dia.core.work.ready import belonging
from dia.live.framing import inline

MOST_SHOWN = 20


class Step(TypedDict):
    at: str | None
    by: str | None
    event: str | None
    status: str | None
    evidence: str | None
    text: str


class Shown(Task):
    history: list[Step]
    mail: list[Message]


def _step(call: Call, event: Event) -> Step:
    def text(field: str) -> str | None:
        return value if isinstance(value := event.get(field), str) else None

    return Step(
        at=text("ts") if times.is_instant(text("ts") or "") else None,
        by=text("by"),
        event=text("event"),
        status=text("status"),
        evidence=text("evidence"),
        text=history.describe(event, lambda session_id: display.address(call, session_id)),
    )


def _section(title: str, lines: list[str]) -> list[str]:
    earlier = f" (the last {MOST_SHOWN} of {len(lines)})" if len(lines) > MOST_SHOWN else ""
    return [f"{title}{earlier}:", *(f"  {line}" for line in lines[-MOST_SHOWN:])] if lines else []


def show(call: Call, *, task_id: str) -> Output[Shown]:
    from dia.search.history import of_task

    task, now = tasks.get(call.store, task_id), call.store.now()
    sees_all = call.may("oversight") and call.onlooker in (None, sessions.HUMAN)
    past = of_task(call.store, task["id"], None if sees_all else call.onlooker or "")
    shown: Shown = {**task, "history": [_step(call, event) for event in past.events], "mail": past.mail}

    def step_line(step: Step) -> str:
        who = display.address(call, step["by"]) if step["by"] else "someone"
        return f"{times.age(step['at'], now) if step['at'] else 'once'}: {who} {step['text']}"

    def mail_line(message: Message) -> str:
        sender, recipient = (
            display.address(call, party["session_id"]) for party in (message["from"], message["to"])
        )
        return f"{message['id']} from {sender} to {recipient}: {inline(message['subject'], 80)}"

    def render() -> str:
        steps, mail = list(map(step_line, shown["history"])), list(map(mail_line, shown["mail"]))
        head = [task_text.headline(call, task), *task_text.details(call, task)]
        return "\n".join([*head, *_section("history", steps), *_section("mail", mail)])

    return Output(shown, render)


def listing(
    call: Call, *, mine: bool = False, ready: bool = False, everything: bool = False, limit: str | None = None
) -> Output[list[Task]]:
    me = call.me["session_id"] if mine else call.onlooker
    belongs = belonging(call.repo)

    def is_asked_for(task: Task) -> bool:
        return (
            (everything or belongs(task["scope"], task["folder"]))
            and (not mine or task["owner"] == me)
            and (not ready or tasks.is_ready(task, me))
        )

    found = list(filter(is_asked_for, tasks.listed(call.store, finished=everything)))
    chosen, more = display.cut(call, sorted(found, key=lambda task: task["priority"]), limit)

    def row(task: Task) -> tuple[str, ...]:
        deps = f"{len(task['deps'])}" + (f" ({len(task['blocked_by'])} open)" if task["blocked_by"] else "")
        status, owner = shorten(task["status"], 24), display.address(call, task["owner"])
        return task["id"], str(task["priority"]), status, owner, deps, inline(task["title"], 100)

    header = ("ID", "P", "STATUS", "OWNER", "DEPS", "TITLE")

    def render() -> str:
        lines = display.columns([header, *map(row, chosen)]) + more if chosen else ["No tasks."]
        waiting = [] if everything or ready else list(filter(is_asked_for, tasks.unlanded(call.store)))
        return "\n".join(
            lines + _section("Done, and still to land", [task_text.headline(call, task) for task in waiting])
        )

    return Output(chosen, render)
