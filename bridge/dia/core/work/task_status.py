"""Setting a task's status: what each one asks for, and what it records."""

from typing import NamedTuple

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import check_length
from dia.core.base.vocabulary import CLOSE_REASONS
from dia.core.sessions import families, sessions
from dia.core.work import claims, ledger, ready, statuses
from dia.core.work.claims import Claim, Target
from dia.core.work.journal import Event
from dia.core.work.ledger import Recorded
from dia.core.work.statuses import Move
from dia.core.work.task_changes import Changed, Editor

EVIDENCE_LIMIT = 4000


class Work(NamedTuple):
    """Where in git a task's work is."""

    folder: str
    branch: str | None
    commit: str | None
    is_unlanded: bool
    uncommitted: int = 0
    # A run of workers commits and lands it.
    lands_by_itself: bool = False


class Report(NamedTuple):
    evidence: str | None = None
    judge: str | None = None
    reason: str | None = None
    work: Work | None = None


def report(evidence: str | None, judge: str | None, reason: str | None) -> Report:
    check_length("evidence", evidence, EVIDENCE_LIMIT)
    check_length("judge", judge)
    check_length("reason", reason, EVIDENCE_LIMIT)
    return Report(evidence, judge, reason)


def _reason(task: Recorded, status: str, reason: str | None) -> Event:
    if status == "rejected":
        if not (reason or "").strip():
            hint = f'dia task reject {task["id"]} --reason "what is wrong"'
            raise DiaError("E_USAGE", "a rejection needs a reason", hint)
        return {"rejection": reason}
    if status in ("blocked", "escalated"):
        return {"blocked_reason": reason}
    if status in ledger.FINISHED and reason in (None, *CLOSE_REASONS):
        return {"closure_reason": reason}
    if reason is None:
        return {}
    hint = f"It is free text for blocked, rejected and escalated, and else one of {', '.join(CLOSE_REASONS)}."
    raise DiaError("E_USAGE", f"that --reason does not go with {status}", hint)


def _check_proof(task: Recorded, move: Move, report: Report) -> None:
    was_rejected = task["status"] == "rejected" or task["rejections"] > 0
    # In an older ledger, a rejected task still has its evidence.
    earlier = None if task["status"] == "rejected" else task["evidence"]
    judge, evidence = (
        (report.judge or task["judge"] or "").strip(),
        (report.evidence or earlier or "").strip(),
    )
    verb = "done " + task["id"] if move == "finish" else f"status {task['id']} {statuses.RULES[move].target}"
    needs_judge = move == "finish" and not judge
    judge_flag = ' --judge "how to tell that it is done"' if needs_judge else ""
    command = f'dia task {verb}{judge_flag} --evidence "what you ran and saw"'
    if was_rejected and evidence in ("", (task["rejected_evidence"] or "").strip()):
        raise DiaError("E_TASK", f"{task['id']} was rejected, so it needs new evidence", command)
    if move == "finish" and (
        missing := [n for n, text in (("judge", judge), ("evidence", evidence)) if not text]
    ):
        raise DiaError("E_TASK", f"{task['id']} cannot be done with no {' and no '.join(missing)}", command)


def _handing_in(editor: Editor, task: Recorded, work: Work | None) -> Event:
    event: Event = {"finished_by": editor.me}
    if work is None:
        return event | {"unlanded": bool(task["worktree"]) and not task["landed"]}
    if work.lands_by_itself:
        event["lands_by_itself"] = True
    elif work.uncommitted:
        event["uncommitted"] = work.uncommitted
    if work.is_unlanded:
        event |= {"landed": None, "worktree": task["worktree"] and work.folder}
    return event | {"branch": work.branch, "commit": work.commit, "unlanded": work.is_unlanded}


def _rejecting(editor: Editor, task: Recorded) -> Event:
    """It goes back to whoever did it, or else to the pool."""
    owner = task["owner"] or (task["finished_by"] if task["finished_by"] != sessions.HUMAN else None)
    count = task["rejections"] + (task["status"] != "rejected")
    if count >= statuses.MOST_REJECTIONS and editor.me != sessions.HUMAN and task["status"] != "rejected":
        return {"status": "escalated", "owner": owner, "blocked_reason": f"rejected {count} times"}
    return {"status": "rejected" if owner else "todo", "owner": owner}


def set_status(editor: Editor, typed: str, status: str, report: Report) -> Changed:
    task, move = editor.find(typed), statuses.MOVE_TO[status]
    editor.check(task, move)
    event: Event = {"event": "status", "id": task["id"], "status": status}
    event |= {"evidence": report.evidence, "judge": report.judge, **_reason(task, status, report.reason)}
    completes = move == "accept" or (move == "finish" and report.reason in (None, "done"))
    if completes and not editor.force and (waits := ledger.derive(task, editor.known)["blocked_by"]):
        hint = "Wait until you are told that it is unblocked, or add --force."
        raise DiaError("E_TASK", f"{task['id']} still waits for {', '.join(waits[:10])}", hint)
    if move in statuses.HANDING_IN:
        _check_proof(task, move, report)
        event |= _handing_in(editor, task, report.work)
    elif move == "reject":
        event |= _rejecting(editor, task)
        if event["status"] == task["status"] and task["rejection"] == report.reason and not task["evidence"]:
            return editor.result(task)
    elif move == "release":
        event["released"] = True
    elif move == "accept" and task["worktree"] and not task["finished_by"] and not task["landed"]:
        event["unlanded"] = True
    return editor.commit(move, event)


def _is_about(claim: Claim, task: Recorded) -> bool:
    named = task["id"] in (claim["reason"] or "")
    return named or any(claims.meets(claim, Target(path, True)) for path in task["touches"])


def claims_for(editor: Editor, task: Recorded) -> list[Claim]:
    """The owner's claims that name the task or its paths, or were made while it was their newest task."""
    holder = task["owner"] or editor.me
    held = [claim for claim in claims.read(editor.store) if claim["holder"] == holder]
    if not held or sessions.machine_of(holder):
        return []
    related = families.load(editor.store)
    in_hand = [
        other
        for other in ready.mentioning(editor.known, holder)
        if other["owner"] == holder and other["status"] in ("doing", "blocked", "rejected")
    ]

    def is_for_it(claim: Claim) -> bool:
        if task["id"] in (claim["reason"] or ""):
            return True
        is_elsewhere = task["scope"] and not related.meet(task["scope"], claim["scope"])
        if is_elsewhere or any(_is_about(claim, other) for other in in_hand):
            return False
        made = times.instant(claim["created_at"])
        is_since = task["owned_at"] is not None and made >= times.instant(task["owned_at"])
        rivals = [times.instant(other["owned_at"]) for other in in_hand if other["owned_at"]]
        is_latest = is_since and not any(times.instant(task["owned_at"] or "") <= at <= made for at in rivals)
        return _is_about(claim, task) or is_latest

    return list(filter(is_for_it, held))
