"""Which tasks can be started, and in what order. It goes by briefs, and parses only what it returns."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from dia.core.sessions.repo import Repo
from dia.core.work import ledger
from dia.core.work.ledger import Brief, Recorded
from dia.core.work.snapshot import Records

_UNSTARTED = (ledger.REJECTED, ledger.TODO)
_UNBLOCKING = (ledger.COMPLETE, ledger.COMPLETE_UNLANDED)


class Taker(NamedTuple):
    session_id: str | None
    where: Repo
    role: str | None = None


def origin(where: Repo) -> dict[str, str | None]:
    """The fields that say where a task was added."""
    return {"scope": where.scope, "folder": None} if where.in_git else {"scope": None, "folder": where.scope}


def belonging(where: Repo) -> Callable[[str | None, str | None], bool]:
    """Tests a task's scope and folder. One from outside git belongs to its folder and to every repository."""

    @cache
    def belongs(scope: str | None, folder: str | None) -> bool:
        return where.owns(scope) if scope else where.in_git or not folder or where.lies_in(folder)

    return belongs


def _complete(known: Records[Recorded]) -> set[str]:
    return {key for key, text in known.briefs.items() if text in _UNBLOCKING}


def _open_to(known: Records[Recorded], taker: Taker, task_ids: Iterable[str]) -> Iterator[tuple[str, Brief]]:
    """Those of the tasks that the taker could start if nothing blocked them, in the order of taking."""
    belongs, role = belonging(taker.where), (taker.role or "").casefold()
    # Tasks of one rank stay in the ledger's order.
    for task_id in sorted(task_ids, key=lambda key: known.briefs[key][: ledger.RANK_LENGTH]):
        fields = known.briefs[task_id].split("\0")
        if len(fields) != len(Brief._fields) or fields[0][:1] not in _UNSTARTED:
            continue
        brief = Brief._make(fields)
        is_mine = brief.owner == taker.session_id if brief.owner else brief.rank[0] == ledger.TODO
        if is_mine and belongs(brief.scope, brief.folder) and (not role or brief.role.casefold() == role):
            yield task_id, brief


def for_taker(known: Records[Recorded], taker: Taker) -> Iterator[Recorded]:
    """By priority, then age. A task for which the taker's worktree was made comes first, and maybe twice."""
    complete, own_folder = _complete(known) | {""}, f"\0{taker.where.root}\0"
    # A brief ends with its dependencies. Most have one or none, which spares splitting them.
    unblocked = [
        key
        for key, text in known.briefs.items()
        if (deps := text.rpartition("\0")[2]) in complete
        or (" " in deps and complete.issuperset(deps.split()))
    ]
    for task_ids in ([key for key in unblocked if own_folder in known.briefs[key]], unblocked):
        yield from filter(None, (known.get(task_id) for task_id, _ in _open_to(known, taker, task_ids)))


def made_for(known: Records[Recorded], root: str) -> list[Recorded]:
    """The unfinished tasks whose worktree this is."""
    return [task for task in mentioning(known, f"\0{root}\0") if task["worktree"] == root]


def awaited(known: Records[Recorded], taker: Taker) -> list[str]:
    """The tasks that hold up those which the taker could otherwise start, the ones under way first."""
    briefs, complete = (brief for _, brief in _open_to(known, taker, known.briefs)), _complete(known)
    blockers = dict.fromkeys(dep for brief in briefs for dep in brief.deps.split() if dep not in complete)
    return sorted(blockers, key=lambda dep: known.briefs.get(dep, "").startswith(_UNSTARTED))


def mentioning(known: Records[Recorded], word: str) -> list[Recorded]:
    """The unfinished tasks that may have this dependency or owner."""
    found = [task_id for task_id, text in known.briefs.items() if word in text]
    return [task for task in map(known.get, found) if task and ledger.is_unfinished(task)]
