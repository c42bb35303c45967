"""Tasks that cannot go on, and claims that collide."""

from collections.abc import Iterator

from dia.commands.status.survey import Kind, Problem, Survey, as_person, grouped, ids
from dia.commands.work.claims import Held
from dia.core.base import times
from dia.core.base.text import plural, shorten
from dia.core.sessions import sessions
from dia.core.store import layout
from dia.core.work import claims, graph, ledger
from dia.core.work.ledger import Task
from dia.live.framing import defused, inline

LONGEST_REVIEW = 10 * times.MINUTE


def _has_reviewer(survey: Survey, task: Task) -> bool:
    """Whoever made a task reviews it, unless that is who did it."""
    reviewer = task["creator"] and sessions.heir_of(survey.store, task["creator"])
    return reviewer in survey.live and reviewer not in (task["owner"], task["finished_by"])


def _escalation(survey: Survey, task: Task) -> tuple[str, list[str], str] | None:
    """What the task waits for, the cure's words, and its effect."""
    key, status, owner = task["id"], task["status"], task["owner"]
    if status in ledger.IN_REVIEW:
        if survey.age(task["status_at"]) < LONGEST_REVIEW or _has_reviewer(survey, task):
            return None
        effect = (
            f"Accepts the work. `dia task show {key}` has the evidence, and `dia task reject` sends it back."
        )
        return "waits for a review", ["accept", key, *(["--force"] if task["blocked_by"] else [])], effect
    reason = task["blocked_reason"] or (task["rejection"] if status == "escalated" else None)
    if status != "escalated" and not (status == "blocked" and reason):
        return None
    what = f"is {status}: {inline(reason, 100)}" if reason else "is escalated"
    if owner in survey.live:
        return what, ["status", key, "doing"], f"Tells {survey.name(owner)} that it can go on."
    return what, ["release", key], "Puts it back, with no owner."


def escalated(survey: Survey) -> Iterator[Problem]:
    for task in survey.tasks:
        if found := _escalation(survey, task):
            what, words, effect = found
            yield Problem(
                kind="escalated",
                summary=f"{inline(task['title'], 40)} {what}",
                since=task["status_at"],
                sessions=[task["owner"]] if task["owner"] else [],
                ids=[task["id"]],
                cure=as_person("task", *words),
                cure_effect=effect,
            )


def conflicts(survey: Survey) -> Iterator[Problem]:
    """One for each pair of branches."""
    if not survey.store.keys(layout.CONFLICTS):
        return
    from dia.worktrees import findings

    standing = findings.standing(survey.store, survey.conflict_age)
    for found in grouped(standing, lambda each: (each["repository"], *sorted(each["between"]))).values():
        more = f", and in {plural(len(found) - 1, 'more file')}" if len(found) > 1 else ""
        first, second = found[0]["between"]
        is_with_default = found[0]["folders"][1] is None
        way_out = defused(f"Merge {second} into {first}." if is_with_default else "One side has to give way.")
        yield Problem(
            kind="conflict",
            summary=defused(shorten(findings.describe(found[0]), 200)) + more,
            since=min(each["since"] for each in found),
            sessions=list(dict.fromkeys(key for each in found for key in each["sessions"])),
            ids=[],
            cure=[],
            cure_effect=f"{way_out} `dia wt check --all` lists the files and lines.",
        )


def overlaps(survey: Survey) -> Iterator[Problem]:
    def standing(claim: Held) -> tuple[bool, float]:
        return claim["holder_ended"], times.instant(claim["created_at"])

    pairs = (sorted(pair, key=standing) for pair in claims.overlapping(survey.store, survey.held))
    for holders, found in grouped(pairs, lambda pair: (pair[0]["holder"], pair[1]["holder"])).items():
        (kept, yielding), (first, second) = found[0], map(survey.name, holders)
        released = list(dict.fromkeys(pair[1]["id"] for pair in found))
        first_path, second_path = inline(kept["path"], 60), inline(yielding["path"], 60)
        more = f" and {len(released) - 1} more" if len(released) > 1 else ""
        yield Problem(
            kind="overlap",
            summary=f"{first} claims {first_path}, {second} {second_path}{more}",
            since=max(kept["created_at"], yielding["created_at"], key=times.instant),
            sessions=list(holders),
            ids=list(dict.fromkeys(claim["id"] for pair in found for claim in pair)),
            cure=as_person("unclaim", *released),
            cure_effect=f"Releases {plural(len(released), 'claim')} of {second}, which is told.",
        )


def _unlinking(kind: Kind, summary: str, task: Task, deps: list[str], about: list[str]) -> Problem:
    return Problem(
        kind=kind,
        summary=summary,
        since=task["updated_at"],
        sessions=[task["owner"]] if task["owner"] else [],
        ids=about,
        cure=as_person("task", "unlink", task["id"], "--depends", ",".join(deps)),
        cure_effect=f"{inline(task['title'], 60)} stops waiting for {', '.join(deps)}.",
    )


def cycles(survey: Survey) -> Iterator[Problem]:
    """One for each task that has to let go, so that every cure leaves fewer."""
    by_id = {task["id"]: task for task in survey.tasks}
    place = {key: number for number, key in enumerate(by_id)}
    for cycle in graph.task_cycles(survey.tasks):
        # The task that changed last is likeliest to have closed the circle.
        members = sorted((by_id[key] for key in cycle), key=lambda task: times.instant(task["updated_at"]))
        inside = set(cycle)
        links = [(task["id"], dep) for task in members for dep in task["deps"] if dep in inside]
        titles = ", ".join(inline(task["title"], 40) for task in members[:4])
        summary = f"{plural(len(cycle), 'task')} in a circle: {titles}"
        # A ring needs one cut. In a knot, waits for a later task go, since the rest can form no circle.
        cuts = (
            links[-1:]
            if len(links) == len(cycle)
            else [link for link in links if place[link[1]] >= place[link[0]]]
        )
        for key, closing in grouped(cuts, lambda link: link[0]).items():
            others = [member for member in cycle if member != key]
            yield _unlinking("cycle", summary, by_id[key], [dep for _, dep in closing], [key, *others])


def dead_ends(survey: Survey) -> Iterator[Problem]:
    coming = {*ids(survey.tasks), *ids(survey.unlanded)}
    for task in survey.tasks:
        if never := [dep for dep in task["blocked_by"] if dep not in coming]:
            summary = f"{inline(task['title'], 40)} waits for {', '.join(never)}, which will not be done"
            yield _unlinking("dead-end", summary, task, never, [task["id"], *never])
