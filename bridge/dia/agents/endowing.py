"""Gives a session what its launch has kept for it: the handle, the task and the asker's words."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dia.agents import launches
from dia.agents.launches import Handoff, Launch
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line
from dia.core.mail import answering, intents, sending
from dia.core.mail.envelope import Draft
from dia.core.sessions import addresses, sessions
from dia.core.store.store import Store
from dia.core.upkeep import adoption
from dia.core.work import statuses, task_changes, task_news
from dia.core.work.ledger import Task


def _assignment(task: Task, advice: str | None) -> str:
    parts = (
        advice,
        task["body"],
        task["judge"] and f"It is done when: {task['judge']}",
        task["rejection"] and f"It was last sent back for this: {task['rejection']}",
        f"To hand it in: {task_news.finishing(task)}",
    )
    return "\n".join(filter(None, parts))


def _give_task(store: Store, launch: Launch, task_id: str, session_id: str) -> None:
    with task_changes.editing(store, session_id) as editor:
        found = editor.find(task_id)
        statuses.after(found, "take")
        if found["owner"] not in (sessions.HUMAN, session_id) and editor.is_anothers(found):
            raise editor.taken(found, "")
        event = {"event": "status", "id": task_id, "status": "doing", "owner": session_id}
        task = editor.commit("take", event, quietly=True)
    subject = f"Your task {task_id}: {one_line(task['title'])}"
    sending.post(
        store,
        intents.telling(session_id, subject, _assignment(task, launch["advice"]), launch["id"], task=task_id),
    )


def _hand_off(store: Store, handoff: Handoff, session_id: str) -> None:
    launches.records(store).remove(launches.REQUESTS, f"{handoff['question']}.json")
    asker, session, person = (
        sessions.get_or_blank(store, each) for each in (handoff["asker"], session_id, sessions.HUMAN)
    )
    if handoff["text"]:
        # It comes with the first prompt, from which a wake would take it away.
        draft = Draft.titled(handoff["text"])._replace(kind="handoff", requires_reply=True, wake=False)
        sending.send(store, sessions.forwarded(store, asker), [(session, draft)])
    # The question may have been withdrawn since it was approved.
    with suppress(DiaError):
        answering.reply(store, person, handoff["question"], f"Started, as {addresses.short(session)}.")


@contextmanager
def _or_telling(store: Store, launch: Launch, session_id: str, what: str, advice: str) -> Iterator[None]:
    """The agent is running by now, so it has to hear of what it does not get."""
    try:
        yield
    except DiaError as error:
        for party, body in ((session_id, f"{error.message}. {advice}"), (sessions.HUMAN, error.message)):
            subject = f"{addresses.of(store, session_id)} was started without {what}"
            sending.post(store, intents.telling(party, subject, body, f"{launch['id']}:{what}"))


def endow(store: Store, launch: Launch, session_id: str) -> None:
    """Hold the launches' lock."""
    launches.keep(store, session_id, launch)
    if not launch["resumes"]:
        with _or_telling(store, launch, session_id, "its handle", "`dia whoami` has your address."):
            adoption.take_handle(store, session_id, launch["handle"])
        if task_id := launch["task"]:
            with _or_telling(store, launch, session_id, task_id, "Do not work on it."):
                _give_task(store, launch, task_id, session_id)
        if launch["handoff"]:
            _hand_off(store, launch["handoff"], session_id)
    elif (task_id := launch["task"]) and not launch["prompt"]:
        subject, body = "Your session was reopened", f"Go on with your task {task_id}."
        sending.post(store, intents.telling(session_id, subject, body, launch["id"], wake=True, task=task_id))
    launches.save(store, launch | {"session_id": session_id})
