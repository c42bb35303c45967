"""The mail that a change to a task sends. `statuses.RULES` says to whom."""

from collections.abc import Iterator

from dia.core.base.text import shorten
from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, sessions
from dia.core.store.store import Store
from dia.core.work import ledger, ready, statuses
from dia.core.work.journal import Event
from dia.core.work.ledger import Recorded
from dia.core.work.snapshot import Records
from dia.core.work.statuses import Move, Party

# The key of the mail that makes someone an owner.
HANDOFF = "handoff"
_QUOTE_LIMIT = 800


def _name(store: Store, session_id: str) -> str:
    return addresses.short(sessions.get_or_blank(store, session_id))


def finishing(task: Recorded) -> str:
    """The whole command that hands the task in."""
    judge = "" if task["judge"] else ' --judge "how to tell that it is done"'
    return f'dia task done {task["id"]}{judge} --evidence "what you ran and saw"'


def _amendment(task: Recorded, event: Event) -> str:
    if event["event"] == "worktree":
        return (
            f"Its worktree is {task['worktree']}. Work there."
            if task["worktree"]
            else "Its worktree is gone."
        )
    named = [field for field in (*ledger.EDITABLE, "deps", "touches") if event.get(field, []) != []]
    return f"Changed: {', '.join(named)}. See `dia task show {task['id']}`."


def _detail(move: Move, party: Party, task: Recorded, event: Event) -> str:
    """What the party needs to know in order to act, so that it need not ask."""
    task_id = task["id"]
    if party == "former":
        return "It is no longer yours."
    if move == "amend":
        return _amendment(task, event)
    if move in ("add", "assign") and party == "owner":
        judge = f" It is done when: {task['judge']}" if task["judge"] else ""
        return f"You own it. Start with `dia task take {task_id}`.{judge}"
    if move == "reject":
        whole = task["rejection"] or ""
        reason = f"Reason: {whole if party == 'owner' else shorten(whole, _QUOTE_LIMIT)}"
        if task["status"] == "escalated":
            return f"{reason}\nThat is rejection {task['rejections']}, so the person decides how it goes on."
        again = f"\nMend it, then: {finishing(task)}" if party == "owner" else ""
        return reason + again
    if move in statuses.HANDING_IN and party == "creator" and task["closure_reason"] in (None, "done"):
        facts = {
            "Evidence": shorten(task["evidence"] or "", _QUOTE_LIMIT),
            "Branch": task["branch"],
            "Files not committed yet": event.get("uncommitted"),
        }
        lines = [f"{label}: {fact}" for label, fact in facts.items() if fact]
        return "\n".join([*lines, f"dia task accept {task_id}, or dia task reject {task_id} --reason …"])
    if move == "land":
        is_news = party == "creator" and event["by"] == sessions.SYSTEM and task["evidence"]
        evidence = f"\nEvidence: {shorten(task['evidence'] or '', _QUOTE_LIMIT)}" if is_news else ""
        return f"It has landed as {(task['landed'] or '')[:10]}.{evidence}"
    return (
        f"Reason: {task['blocked_reason']}" if task["blocked_reason"] else f"See `dia task show {task_id}`."
    )


def _recipients(
    store: Store, move: Move, before: Recorded | None, task: Recorded
) -> Iterator[tuple[Party, str, bool]]:
    """Each party, its session and whether it is woken. Those that are woken come first."""
    rule, former = statuses.RULES[move], before["owner"] if before else None
    parties: dict[Party, str | None] = {
        "owner": task["owner"],
        "former": None if former == task["owner"] else former,
        "creator": task["creator"],
        "person": sessions.HUMAN,
    }
    woken: tuple[Party, ...] = (
        (*rule.wakes, "person") if move == "reject" and task["status"] == "escalated" else rule.wakes
    )
    for party in (*woken, *rule.tells):
        if session_id := parties[party]:
            yield party, sessions.heir_of(store, session_id), party in woken


def of_change(
    store: Store, me: str, move: Move, before: Recorded | None, task: Recorded, event: Event
) -> list[Letter]:
    letters: dict[str, Letter] = {}
    for party, session_id, wakes in _recipients(store, move, before, task):
        # Work that a run of workers lands concerns its creator once it has landed, and not before.
        if party == "creator" and (event.get("lands_by_itself") or me == sessions.SYSTEM):
            if move in ("finish", "reject") and task["status"] != "escalated":
                continue
            wakes |= move == "land" and not sessions.is_person(session_id)
        # Mail to the person raises a notification, so of tasks that they only made, they get what needs them.
        if session_id in (me, *letters) or (
            sessions.is_person(session_id) and party == "creator" and not wakes
        ):
            continue
        to_whom = f" to {_name(store, task['owner'])}" if move == "assign" and task["owner"] else ""
        what = f"{_name(store, me)} {statuses.RULES[move].verb} {task['id']}{to_whom}"
        is_new_owner = move in ("add", "assign") and party == "owner"
        subject, key = f"{what}: {task['title']}", HANDOFF if is_new_owner else party
        letter = intents.telling(
            session_id, subject, _detail(move, party, task, event), key, wake=wakes, task=task["id"]
        )
        if is_new_owner and move == "assign":
            letter.update({"sender": me, "kind": "handoff"})
        letters[session_id] = letter
    return list(letters.values())


def of_waiting(
    store: Store, me: str, known: Records[Recorded], before: Recorded, task: Recorded
) -> list[Letter]:
    """For those whose tasks wait for this one, and for its own owner if it waits no more."""
    letters = []

    def tell(session_id: str | None, about: Recorded, subject: str, body: str, *, wake: bool) -> None:
        if session_id and (to := sessions.heir_of(store, session_id)) != me:
            key = f"waits:{about['id']}"
            letters.append(
                intents.telling(to, f"{subject}: {about['title']}", body, key, wake=wake, task=about["id"])
            )

    def waiting() -> list[Recorded]:
        return [other for other in ready.mentioning(known, task["id"]) if task["id"] in other["deps"]]

    freed = waiting() if ledger.is_complete(task) and not ledger.is_complete(before) else []
    if before["deps"] != task["deps"] and ledger.derive(before, known)["blocked_by"]:
        freed.append(task)
    for other in freed:
        if not ledger.derive(other, known)["blocked_by"]:
            body = f"Nothing blocks {other['id']} any more. See `dia task show {other['id']}`."
            tell(other["owner"], other, "Unblocked", body, wake=True)
    if ledger.brief(task) == ledger.CLOSED != ledger.brief(before):
        for other in waiting():
            cure = f"dia task unlink {other['id']} --depends {task['id']}"
            body = f"{other['id']} waits for {task['id']}, which will not be done. To free it: {cure}"
            tell(other["owner"] or other["creator"], other, "Stuck", body, wake=False)
    return letters
