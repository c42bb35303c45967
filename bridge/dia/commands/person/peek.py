"""`dia peek`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.sessions import who
from dia.commands.sessions.who import Listed
from dia.commands.status.status import Heading, heading
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.mail import envelope, mailbox, privacy
from dia.core.mail.envelope import Message
from dia.core.sessions import activity, addresses, presence, repo, sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.core.work import claims, tasks
from dia.core.work.claims import Claim
from dia.core.work.ledger import Task
from dia.live import glimpses
from dia.live.framing import inline, quoted

MOST_LINES = 12
LONGEST_QUOTE = 1500


class Glimpse(TypedDict):
    prompt: str | None
    answer: str | None
    # What a headless agent has said and done lately.
    transcript: str | None
    # Its tmux server, as $TMUX names it, and its pane there.
    tmux: str | None
    pane: str | None


class Peeked(TypedDict):
    session: Listed
    tasks: list[Task]
    claims: list[Claim]
    # What its worktree has changed, committed or not. None outside git, and for another repository's agent.
    changed_files: list[str] | None
    owes: list[Heading]
    waits_for: list[Heading]
    # None for an agent.
    last_prompt: str | None
    last_answer: str | None
    transcript: str | None


def glimpse(store: Store, session_id: str) -> Glimpse:
    """For the person alone."""
    found = Store(store.outside.data).load_derived(glimpses.FOLDER, session_id, Glimpse)
    return found or Glimpse(prompt=None, answer=None, transcript=None, tmux=None, pane=None)


def changed_files(call: Call, session: Session) -> list[str] | None:
    """Of the worktree that it works in, whoever changed them."""
    folder = session["cwd"]
    if not (folder and session["branch"]) or "\0" in folder or sessions.machine_of(session["session_id"]):
        return None
    # The record's own word on its repository is not enough, since an agent can write that.
    if call.is_for_agent and not call.repo.owns(repo.find(call.store, folder).scope):
        return None
    from dia.commands.worktrees import choosing
    from dia.worktrees import survey

    with suppress(DiaError), survey.of(call.store, folder) as looking:
        for tree in choosing.of_session(call, looking, session["session_id"], folder)[:1]:
            if snapshot := looking.look(tree):
                return sorted(snapshot["changes"])
    return None


def state_in_full(session: Listed, now: float) -> str:
    state = who.state_text(session, now)
    if session["host"] != sessions.NO_HOST:
        state += f" in {session['host']}"
    if session["needs_detail"]:
        return f"{state}: {inline(session['needs_detail'], 60)}"
    if session["presence"] == "busy" and session["last_step_at"]:
        return f"{state}, last step {times.age(session['last_step_at'], now)}"
    return state


def _block(label: str, lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    shown = list(lines[:MOST_LINES])
    if len(lines) > MOST_LINES:
        shown.append(f"… {len(lines) - MOST_LINES} more; --json has all")
    for place, line in enumerate(shown):
        yield "" if place else label, line


def _render(call: Call, found: Peeked) -> str:
    session, now = found["session"], call.store.now()

    def debt(mail: Heading, party: str) -> str:
        subject = f" {inline(mail['subject'], 80)}" if mail["subject"] else ""
        return f"{mail['id']} {party}, {times.age(mail['created_at'], now)}{subject}"

    def task(each: Task) -> str:
        waits = f", needs {', '.join(each['blocked_by'])}" if each["blocked_by"] else ""
        return f"{each['id']} {inline(each['title'], 80)} ({each['status']}{waits})"

    machine = sessions.machine_of(session["session_id"])
    facts: dict[str, Sequence[str | None]] = {
        "state": [state_in_full(session, now)],
        "folder": [f"{machine}:{session['cwd']}" if machine and session["cwd"] else session["cwd"]],
        "branch": [session["branch"]],
        "task": list(map(task, found["tasks"])),
        "claims": [claim["path"] for claim in found["claims"]],
        "changed": found["changed_files"] or [],
        "owes": [debt(each, f"to {display.address(call, each['sender'])}") for each in found["owes"]],
        "waits for": [
            debt(each, f"from {display.address(call, each['recipient'])}") for each in found["waits_for"]
        ],
        "new mail": [str(session["new"] or "")],
    }
    rows = [row for label, lines in facts.items() for row in _block(label, list(filter(None, lines)))]
    parts = ["\n".join([addresses.label(session), *display.columns(rows)])]
    for label, text in (("Last prompt", found["last_prompt"]), ("Last answer", found["last_answer"])):
        if text:
            parts.append(f"{label}:\n{quoted(shorten(text, LONGEST_QUOTE))}")
    if found["transcript"]:
        parts.append(f"Lately:\n{quoted(found['transcript'])}")
    return "\n\n".join(parts)


def peek(call: Call, *, address: str) -> Output[Peeked]:
    store = call.store
    if address.startswith("t-") and sessions.get(store, address) is None:
        raise DiaError("E_USAGE", "peek takes a session, not a task", "For a task: dia task show ID")
    session = addresses.one(store, address)
    if sessions.is_person(key := session["session_id"]):
        raise DiaError("E_USAGE", "@human is no agent", "`dia status` shows what waits for the person.")

    def owed(mail: Sequence[Message]) -> list[Heading]:
        return [
            heading(
                m, m["subject"] if not call.is_for_agent or privacy.is_own(store, call.onlooker, m) else ""
            )
            for m in filter(envelope.is_owed, mail)
        ]

    state, inbox = activity.get(store, key), mailbox.inbox(store, key)
    owned = [task for task in tasks.listed(store) if task["owner"] == key]
    seen = None if call.is_for_agent else glimpse(store, key)
    found = Peeked(
        session=who.listed(
            session, state, presence.given(store, key, state), inbox, who.task_by_owner(owned).get(key)
        ),
        tasks=owned,
        claims=[claim for claim in claims.read(store) if claim["holder"] == key],
        changed_files=changed_files(call, session),
        owes=owed(inbox),
        waits_for=owed(mailbox.sent_open(store, key)),
        last_prompt=seen["prompt"] if seen else None,
        last_answer=seen["answer"] if seen else None,
        transcript=seen["transcript"] if seen else None,
    )
    return Output(found, lambda: _render(call, found))
