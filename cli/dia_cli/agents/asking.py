"""An agent's request to start another. Only the record outside the store counts, and only once."""

import os
import shlex
from typing import TypedDict

from dia.agents import launches
from dia.agents.launches import Handoff, Launch
from dia.core.base.errors import DiaError
from dia.core.base.text import Name, check_length
from dia.core.mail import depositing, envelope, mailbox, sending, threads, voice
from dia.core.mail.envelope import Draft
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.core.work import tasks
from dia.live.framing import inline, quoted
from dia_cli.agents import planning
from dia_cli.agents.planning import Orders

MOST_OPEN = 10
LONGEST_PROMPT = 8000


class Request(TypedDict):
    root: str
    asker: Name
    orders: Orders
    # What would run, the question's text that shows it, and the question's digest.
    command: list[str]
    cwd: str
    text: str
    wording: str


def load(store: Store, question_id: str) -> Request | None:
    found = launches.records(store).load_derived(launches.REQUESTS, question_id, Request)
    return found if found and found["root"] == store.root else None


def shown_command(launch: Launch) -> list[str]:
    """A program on the PATH goes by its name, since it is the person's PATH that counts."""
    program, *arguments = launch["command"]
    name = os.path.basename(program)
    return [name if planning.program_of([name]) == program else program, *arguments]


def _description(store: Store, launch: Launch, prompt: str | None) -> str:
    task = tasks.get(store, launch["task"]) if launch["task"] else None
    facts = {
        "Command": shlex.join(shown_command(launch)) + (", headless" if launch["is_headless"] else ""),
        "Folder": shlex.quote(launch["cwd"]) + (", a new worktree" if launch["worktree"] else ""),
        "Handle": f"@{launch['handle']}",
        "Persona": launch["persona"],
        "Task": task and f"{task['id']} {inline(task['title'], 200)}",
        "First prompt": launch["prompt"] if launch["is_headless"] else None,
    }
    lines = [f"{label}: {fact}" for label, fact in facts.items() if fact]
    if prompt:
        lines += ["It gets this as a peer's handoff, and not as your words:", quoted(prompt)]
    return "\n".join(lines)


def _open_requests(store: Store, asker: str) -> dict[str, Request]:
    """The records of those that were answered or withdrawn go on the way."""
    records, found = launches.records(store), {}
    for key in records.keys(launches.REQUESTS):
        if (request := load(store, key)) and not mailbox.inbox(store, sessions.HUMAN, [key]):
            records.remove(launches.REQUESTS, f"{key}.json")
        elif request and request["asker"] == asker:
            found[key] = request
    return found


def ask(store: Store, asker: Session, orders: Orders) -> tuple[str, Launch]:
    """Returns the question's id, and what it asks for."""
    if orders["prompt"]:
        check_length("prompt", orders["prompt"], LONGEST_PROMPT)
    if not (orders["cwd"].isprintable() and (orders["persona"] or "").isprintable()):
        raise DiaError("E_USAGE", "the folder or the persona has a name that cannot be shown", "Use another.")
    launch = planning.plan(store, orders, asker=asker["session_id"])
    orders = orders | {"handle": launch["handle"], "task": launch["task"]}
    with launches.locked(store):
        if len(_open_requests(store, asker["session_id"])) >= MOST_OPEN:
            raise DiaError(
                "E_BUDGET", f"{MOST_OPEN} requests of yours are open", "Wait for the person's answers."
            )
        with threads.started(store) as thread:
            question_id = envelope.message_id(thread.id, thread.next_seq(sessions.HUMAN))
            text = _description(store, launch, orders["prompt"])
            body = (
                f"{text}\nTo start it: dia start --approve {question_id}\nTo refuse: dia say {question_id} no"
            )
            subject = f"Start {launch['agent']}?"
            draft = Draft(subject, body, "question", requires_reply=True)
            sending.check(draft)
            question = depositing.deposit(thread, asker, sessions.blank(store, sessions.HUMAN), draft)
        request = Request(
            root=store.root,
            asker=asker["session_id"],
            orders=orders,
            command=shown_command(launch),
            cwd=launch["cwd"],
            text=text,
            wording=voice.wording(store, question),
        )
        launches.records(store).save(launches.REQUESTS, question_id, request)
    return question_id, launch


def approved(store: Store, question_id: str) -> tuple[Launch, Request]:
    envelope.split_id(question_id)
    if (request := load(store, question_id)) is None:
        hint = "It may have been started already. `dia in --session human` lists what waits for you."
        raise DiaError("E_NOT_FOUND", f"{question_id} is no open request to start an agent", hint)
    question = threads.get(store, question_id)
    if not envelope.is_open(question):
        raise DiaError("E_STATE", f"{question_id} was answered or withdrawn", "Nothing was started.")
    again = "Nothing was started. The agent can ask again."
    if voice.wording(store, question) != request["wording"]:
        raise DiaError("E_CONSENT", f"{question_id} was changed after it was asked", again)
    orders = request["orders"]
    launch = planning.plan(store, orders, asker=request["asker"])
    if (shown_command(launch), launch["cwd"]) != (request["command"], request["cwd"]):
        problem = f"the command line or the folder would no longer be what {question_id} shows"
        raise DiaError("E_CONSENT", problem, again)
    launch["handoff"] = Handoff(question=question_id, asker=request["asker"], text=orders["prompt"])
    return launch, request
