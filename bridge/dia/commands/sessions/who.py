"""`dia whoami` and `dia who`."""

from typing import TYPE_CHECKING, NamedTuple

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, check_length, shorten
from dia.core.mail import envelope, mailbox
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.presence import Presence
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store

if TYPE_CHECKING:
    from dia.core.mail.envelope import Message
    from dia.core.work.claims import Claim
    from dia.core.work.ledger import Task


class Listed(Session):
    presence: Presence
    unread: int


def whoami(call: Call, *, name: str | None = None, handle: str | None = None) -> Output[Session]:
    if name is not None:
        check_filled("name", name)
        check_length("name", name)
    handle = handle if handle is None else addresses.check_handle(handle)
    me = call.me
    if me["session_id"] == sessions.HUMAN and (name or handle):
        raise DiaError("E_USAGE", "the person is always @human", "Leave out --name and --handle.")
    if handle:
        addresses.take_handle(call.store, me["session_id"], handle)
    has_moved = (me["project"], me["branch"]) != (call.repo.scope, call.repo.branch)
    if name or handle or has_moved or sessions.get(call.store, me["session_id"]) is None:
        with sessions.editing(call.store, me["session_id"]) as me:
            me.update(sessions.placed(call.store, me, call.cwd))
            if name:
                me["display_name"], me["named"] = name, True
    facts = {
        "address": me["address"],
        "handle": me["handle"] and f"@{me['handle']}",
        "name": me["display_name"],
        "host": me["host"],
        "project": me["project"],
        "branch": me["branch"],
    }
    return Output(
        me, lambda: "\n".join(display.columns([(key, fact) for key, fact in facts.items() if fact]))
    )


class OpenWork(NamedTuple):
    mail: "dict[str, list[Message]]"
    claims: "list[Claim]"
    tasks: "list[Task]"


def open_work(store: Store) -> OpenWork:
    from dia.core.work import claims, tasks

    work = OpenWork(mailbox.all_open(store), [], [])
    with store.noting_damage():
        work.claims.extend(claims.read(store))
    with store.noting_damage():
        work.tasks.extend(tasks.listed(store))
    return work


def roster(store: Store, work: OpenWork | None = None, *, everyone: bool = False) -> list[Listed]:
    """Live sessions, then the others that owe a reply or hold work."""
    live = presence.live_sessions(store)
    mail, held, unfinished = work or open_work(store)
    others = {owner for owner, messages in mail.items() if any(map(envelope.is_owed, messages))}
    others |= {claim["holder"] for claim in held} | {task["owner"] for task in unfinished if task["owner"]}
    if everyone:
        others = set(sessions.all_ids(store))
    others -= {*sessions.RESERVED, *(session["session_id"] for session, _ in live)}
    rest = [
        (session, presence.of(store, key)) for key in sorted(others) if (session := sessions.get(store, key))
    ]
    return [
        {
            **session,
            "presence": state,
            "unread": sum(m["state"] in envelope.UNREAD for m in mail.get(session["session_id"], ())),
        }
        for session, state in (*live, *rest)
    ]


def who(
    call: Call, *, everyone: bool = False, repo: bool = False, limit: str | None = None
) -> Output[list[Listed]]:
    me = call.onlooker
    found = [s for s in roster(call.store, everyone=everyone) if not repo or s["project"] == call.repo.scope]
    listed, more = display.cut(call, found, limit)

    def render() -> str:
        rows = [
            (
                addresses.short(session),
                shorten(session["display_name"], 40) + " (you)" * (session["session_id"] == me),
                session["host"],
                shorten(session["branch"] or "-", 30),
                session["presence"],
                str(session["unread"]),
            )
            for session in listed
        ]
        header = ("ADDRESS", "NAME", "HOST", "BRANCH", "PRESENCE", "UNREAD")
        lines = display.columns([header, *rows]) if rows else []
        if all(session["session_id"] == me for session in found):
            lines.append(f"No {'other ' if found else ''}sessions. {addresses.LATE_SESSIONS}")
        return "\n".join(lines + more)

    return Output(listed, render)
