"""Sessions that need the person, have stopped short, or have left work behind."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dia.agents import launches
from dia.commands.sessions.who import Listed
from dia.commands.status.survey import Problem, Survey, as_person, grouped, ids, recipient, sender
from dia.commands.work.claims import Held
from dia.core.base import times
from dia.core.base.text import plural
from dia.core.mail import mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.sessions.families import Families
from dia.core.sessions.sessions import HUMAN, Session
from dia.core.work import ledger
from dia.core.work.ledger import Task
from dia.live.framing import inline

LONGEST_STEP = 30 * times.MINUTE
LONGEST_IDLE = 10 * times.MINUTE
LONGEST_START = 15


def needs(survey: Survey) -> Iterator[Problem]:
    waiting = [session for session in survey.live.values() if session["needs"]]
    for session in sorted(waiting, key=lambda s: (s["needs"] != "approval", s["needs_since"] or "")):
        key, is_approval = session["session_id"], session["needs"] == "approval"
        if not is_approval and survey.is_being_woken(key, by=HUMAN):
            continue
        what = "waits for your approval" if is_approval else "stopped on an error"
        detail = f": {inline(session['needs_detail'], 60)}" if session["needs_detail"] else ""
        # A headless agent has no terminal, and asks by mail.
        mail = mailbox.sent_open(survey.store, key) if is_approval else []
        asked = [m["id"] for m in mail if m["to"]["session_id"] == HUMAN and "permission" in m["refs"]][-1:]
        where = f"its question: dia show {asked[0]}" if asked else "it in that session's terminal."
        yield Problem(
            kind="approval" if is_approval else "error",
            summary=f"{survey.name(key)} {what}{detail}",
            since=session["needs_since"] or session["last_seen"],
            sessions=[key],
            ids=asked,
            cure=[] if is_approval else ["dia", "say", survey.address(key), "Try again."],
            cure_effect=f"Answer {where}"
            if is_approval
            else "Starts another turn. Mend the cause first, if it is yours to mend.",
        )


def unregistered(survey: Survey) -> Iterator[Problem]:
    """Hosts that dia has opened for a task, and that most likely stand at a dialog."""
    # Until then the task is the person's. Looking only for those spares finding the data folder.
    reserved = {task["id"] for task in survey.tasks if task["owner"] == HUMAN}
    for launch in launches.pending(survey.store) if reserved else ():
        is_late = survey.now - launch["running_at"] > LONGEST_START and not launch["is_headless"]
        if is_late and launch["prompt"] and launch["task"] in reserved:
            pane = f", the tmux pane {launch['pane']}" if launch["pane"] else ""
            yield Problem(
                kind="approval",
                summary=f"@{launch['handle']} has not begun, and may stand at a dialog",
                since=times.stamp(launch["running_at"]),
                sessions=[],
                ids=[launch["task"]],
                cure=[],
                cure_effect=f"Look at its terminal{pane}. Or: dia stop @{launch['handle']}",
            )


def _stuck_in_a_step(survey: Survey, session: Listed) -> Iterator[Problem]:
    last = max(filter(None, (session["since"], session["last_step_at"])), default=None)
    if last and survey.age(last) >= LONGEST_STEP:
        yield Problem(
            kind="stalled",
            summary=f"{survey.name(session['session_id'])} is busy, and has taken no step",
            since=last,
            sessions=[session["session_id"]],
            ids=[],
            cure=[],
            cure_effect="Look at its terminal, where a command may hang or a prompt be open.",
        )


def _is_following(survey: Survey, session_id: str) -> bool:
    from dia.core.mail import following

    return following.is_following(survey.store, session_id)


def stalled(survey: Survey) -> Iterator[Problem]:
    debts, askers = grouped(survey.owed, recipient), set(map(sender, survey.owed))
    doing = grouped((t for t in survey.tasks if t["status"] == "doing"), lambda task: task["owner"])
    for key, session in survey.live.items():
        if session["needs"]:
            continue
        if session["presence"] == "busy":
            yield from _stuck_in_a_step(survey, session)
        since = session["since"]
        if session["presence"] != "idle" or not since or survey.age(since) < LONGEST_IDLE:
            continue
        # A question that it has not seen is on its way or `undeliverable`.
        owed = [
            m for m in debts.get(key, ()) if m["delivered_at"] and survey.age(m["created_at"]) >= LONGEST_IDLE
        ]
        tasks = [
            t
            for t in doing.get(key, ())
            if not t["blocked_by"] and survey.age(t["status_at"]) >= LONGEST_IDLE
        ]
        if not (owed or tasks) or key in askers or survey.is_being_woken(key) or _is_following(survey, key):
            continue
        if tasks:
            what, words = f"with {inline(tasks[0]['title'], 60)} unfinished", f"Go on with {tasks[0]['id']}."
        else:
            what, words = f"and owes {survey.name(sender(owed[0]))} a reply", f"Answer {owed[0]['id']}."
        yield Problem(
            kind="stalled",
            summary=f"{survey.name(key)} is idle {what}",
            since=since,
            sessions=[key],
            ids=ids([*tasks, *owed]),
            cure=["dia", "say", survey.address(key), words],
            cure_effect="Wakes it with those words, as yours.",
        )


def heirs(known: Families, former: Session, live: Iterable[Listed]) -> list[Listed]:
    """The likeliest to take over its work first."""

    def distance(session: Listed) -> tuple[bool, ...]:
        is_elsewhere = not known.meet(session["project"], former["project"])
        is_free = session["presence"] == "idle" and not session["needs"]
        return is_elsewhere, session["cwd"] != former["cwd"], not is_free

    return sorted((session for session in live if not session["machine"]), key=distance)


def _heir(survey: Survey, former: Session) -> str:
    """Nobody is handed a question of their own."""
    key = former["session_id"]
    parties = {
        party for m in survey.owed if key in (sender(m), recipient(m)) for party in (sender(m), recipient(m))
    }
    near = (
        session
        for other, session in survey.live.items()
        if other not in parties and survey.families.meet(session["project"], former["project"])
    )
    folders = {task["worktree"] for task in survey.tasks if task["owner"] == key and task["worktree"]}
    # Whoever was started in the worktree of its task was started for that task.
    ranked = sorted(heirs(survey.families, former, near), key=lambda session: session["cwd"] not in folders)
    return ranked[0]["session_id"] if ranked else HUMAN


def _held_by_a_stranger(survey: Survey, owner: str, tasks: Sequence[Task]) -> Iterator[Problem]:
    """With no record it cannot be adopted, so each piece of work has a cure of its own."""
    cures: list[tuple[Task | Held, list[str], str]] = [
        (task, ["task", "release", task["id"]], "Puts it back, with no owner.") for task in tasks
    ]
    cures += [(c, ["unclaim", c["id"]], "Releases it.") for c in survey.held if c["holder"] == owner]
    for record, words, effect in cures:
        yield Problem(
            kind="abandoned",
            summary=f"{record['id']} belongs to {owner}, which is no known session",
            since=record["created_at"],
            sessions=[owner],
            ids=[record["id"]],
            cure=as_person(*words),
            cure_effect=effect,
        )


def left_behind(survey: Survey) -> dict[str, Mapping[str, Sequence[Task | Held | Message]]]:
    """For each session that is gone, its work by kind. What it has handed in is another's to move on."""
    in_hand = (task for task in survey.tasks if task["status"] not in (*ledger.IN_REVIEW, "escalated"))
    work: dict[str, Mapping[str, Sequence[Task | Held | Message]]] = {
        "task": grouped(in_hand, lambda task: task["owner"] or HUMAN),
        "claim": grouped(survey.held, lambda claim: claim["holder"]),
        "question": grouped(survey.owed, recipient),
    }
    gone = {key for by_owner in work.values() for key in by_owner if not survey.is_there(key)}
    return {
        key: {noun: by_owner[key] for noun, by_owner in work.items() if key in by_owner}
        for key in sorted(gone)
    }


def _way_back(survey: Survey, former: Session) -> tuple[list[str], str]:
    """The cure for what it has left, and the cure's effect."""
    key = former["session_id"]
    if machine := sessions.machine_of(key):
        return [], f"Resume or adopt it on {machine}, where `dia status` has the command."
    heir = _heir(survey, former)
    adopt = ["dia", "adopt", survey.address(key), "--to", survey.address(heir)]
    resume = ["dia", "resume", survey.address(key)]
    if (launch := launches.of_session(survey.store, key)) and os.path.isdir(launch["cwd"]):
        return resume, f"Reopens it where it was. Or: {' '.join(adopt)}"
    or_resume = "" if former["host"] == sessions.NO_HOST else f" Or: {' '.join(resume)}"
    return adopt, f"Hands its mail, claims and tasks to {survey.name(heir)}.{or_resume}"


def abandoned(survey: Survey) -> Iterator[Problem]:
    for owner, left in left_behind(survey).items():
        held = [record_id for found in left.values() for record_id in ids(found)]
        if (former := sessions.get(survey.store, owner)) is None:
            yield from _held_by_a_stranger(survey, owner, [t for t in survey.tasks if t["id"] in held])
            continue
        counts = [plural(len(found), noun) for noun, found in left.items()]
        cure, effect = _way_back(survey, former)
        yield Problem(
            kind="abandoned",
            summary=f"{survey.name(owner)} has ended, and holds {', '.join(counts)}",
            since=former["ended_at"] or former["last_seen"],
            sessions=[owner],
            ids=held,
            cure=cure,
            cure_effect=effect,
        )
