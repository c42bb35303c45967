"""`dia who`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import shorten
from dia.core.mail import envelope, mailbox
from dia.core.sessions import activity, addresses, presence, sessions
from dia.core.sessions.activity import Activity
from dia.core.sessions.presence import Presence
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store

if TYPE_CHECKING:
    from dia.core.mail.envelope import Message
    from dia.core.work.claims import Claim
    from dia.core.work.ledger import Task


class Listed(Session):
    # None for a session of this machine.
    machine: str | None
    presence: Presence
    # When its presence began, and when it last took a step. None where its host does not say.
    since: str | None
    last_step_at: str | None
    # What only the person can clear, and the tool or the kind of error.
    needs: Literal["approval", "error"] | None
    needs_since: str | None
    needs_detail: str | None
    # The person stopped it with Esc, so no peer wakes it.
    paused: bool
    title: str | None
    # The task that it is doing, or else one that it owns.
    task: str | None
    # Open mail that no model has seen, and that it has not acked or asked about.
    new: int
    unread: int


class OpenWork(NamedTuple):
    mail: dict[str, list[Message]]
    claims: list[Claim]
    tasks: list[Task]


def open_work(store: Store) -> OpenWork:
    from dia.core.work import claims, tasks

    work = OpenWork(mailbox.all_open(store), [], [])
    with store.noting_damage():
        work.claims.extend(claims.read(store))
    with store.noting_damage():
        work.tasks.extend(tasks.listed(store))
    return work


def _stamp(seconds: float) -> str | None:
    """0 stands for unknown, and anyone may have written the number."""
    return times.stamp(seconds) if 0 < seconds < 100 * 365 * times.DAY else None


def task_by_owner(tasks: Sequence[Task]) -> dict[str | None, Task]:
    """The oldest that each is doing, or else the oldest that it owns."""
    likeliest_first = sorted(tasks, key=lambda task: task["status"] != "doing")
    return {task["owner"]: task for task in reversed(likeliest_first)}


def listed(
    session: Session, state: Activity | None, now: Presence, mail: Sequence[Message], task: Task | None
) -> Listed:
    running = state if now not in ("ended", "away") else None
    needs = running["needs"] if running else None
    return {
        **session,
        "machine": sessions.machine_of(session["session_id"]) or None,
        "presence": now,
        "since": _stamp(running["since"]) if running else session["ended_at"],
        "last_step_at": _stamp(state["step_at"]) if state else None,
        "needs": needs,
        "needs_since": _stamp(state["needs_since"]) if state and needs else None,
        "needs_detail": state["needs_detail"] if state and needs else None,
        "paused": bool(running and running["paused"]),
        "title": addresses.title(session),
        "task": task["id"] if task else None,
        "new": sum(map(envelope.is_new, mail)),
        "unread": sum(map(envelope.is_unread, mail)),
    }


def roster(store: Store, work: OpenWork, *, everyone: bool = False) -> list[Listed]:
    """Live sessions, oldest first, then the others that owe a reply or hold work."""
    mail, held, unfinished = work
    tasks = task_by_owner(unfinished)

    def look_at(session: Session) -> Listed:
        key = session["session_id"]
        state = activity.get(store, key)
        return listed(session, state, presence.given(store, key, state), mail.get(key, ()), tasks.get(key))

    live = []
    for session in sorted(sessions.current(store), key=lambda s: (s["started_at"], s["session_id"])):
        if presence.is_live(store, session, (found := look_at(session))["presence"]):
            live.append(found)
        elif not sessions.is_recent(store, session["last_seen"]):
            # So that the next listing skips it.
            with store.if_writable():
                presence.retire(store, session["session_id"])
    abroad = []
    if store.is_linked():
        from dia.core.sessions import peers

        abroad = list(map(look_at, peers.listed(store)))
        live += [session for session in abroad if session["presence"] != "ended"]
    others = {owner for owner, messages in mail.items() if any(map(envelope.is_owed, messages))}
    others |= {claim["holder"] for claim in held} | {owner for owner in tasks if owner}
    if everyone:
        others = {*sessions.all_ids(store), *(session["session_id"] for session in abroad)}
    # Those of a machine that is not trusted are in no list.
    others = {key for key in others if "@" not in key} | others & {each["session_id"] for each in abroad}
    others -= {*sessions.RESERVED, *(session["session_id"] for session in live)}
    return live + [look_at(known) for key in sorted(others) if (known := sessions.get(store, key))]


def state_text(session: Listed, now: float) -> str:
    """As in `busy 4m`, or `approval 12s`."""
    since = session["needs_since"] if session["needs"] else session["since"]
    word = session["needs"] or ("stopped" if session["paused"] else session["presence"])
    return f"{word} {times.span(abs(now - times.instant(since)))}" if since else word


def place_text(session: Session) -> str:
    """Its folder's name, and its branch if that says more."""
    folder, branch = os.path.basename(session["cwd"] or ""), session["branch"]
    if not branch or folder.endswith(branch.replace("/", "-")):
        return shorten(folder, 40)
    return f"{shorten(folder, 24)}:{shorten(branch, 30)}"


def who(
    call: Call, *, everyone: bool = False, repo: bool = False, limit: str | None = None
) -> Output[list[Listed]]:
    me, work = call.onlooker, open_work(call.store)
    found = [
        s for s in roster(call.store, work, everyone=everyone) if not repo or call.repo.owns(s["project"])
    ]
    shown, more = display.cut(call, found, limit)

    def render() -> str:
        titles = {task["id"]: shorten(task["title"], 40) for task in work.tasks}
        rows = [
            (
                addresses.short(session) + (" (you)" if session["session_id"] == me else ""),
                shorten(session["title"] or "-", 40),
                session["host"],
                state_text(session, call.store.now()),
                str(session["new"]),
                place_text(session) or "-",
                f"{session['task']} {titles[session['task']]}" if session["task"] else "-",
            )
            for session in shown
        ]
        table = [("ADDRESS", "TITLE", "HOST", "STATE", "NEW", "FOLDER", "TASK"), *rows]
        filled = [place for place in range(len(table[0])) if any(row[place] != "-" for row in rows)]
        lines = display.columns([[row[place] for place in filled] for row in table]) if rows else []
        if all(session["session_id"] == me for session in found):
            lines.append(f"No {'other ' if found else ''}sessions. {addresses.LATE_SESSIONS}")
        return "\n".join(lines + more)

    return Output(shown, render)
