"""Which tasks can be started, and in what order. It goes by briefs, and parses only what it returns."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from dia.core.sessions.repo import Repo
from dia.core.work import ledger
from dia.core.work.ledger import Brief, Recorded
from dia.core.work.snapshot import Records

_UNSTARTED = (ledger.REJECTED, ledger.TODO)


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


def _open_to(known: Records[Recorded], taker: Taker, word: str = "") -> Iterator[tuple[str, Brief]]:
    """The tasks that the taker could start if nothing blocked them, and whose brief has `word`."""
    belongs, role = belonging(taker.where), (taker.role or "").casefold()
    wanted = [key for key, text in known.briefs.items() if word in text and text.startswith(_UNSTARTED)]
    # Tasks of one rank stay in the ledger's order.
    for task_id in sorted(wanted, key=lambda key: known.briefs[key][: ledger.RANK_LENGTH]):
        if len(fields := known.briefs[task_id].split("\0")) != len(Brief._fields):
            continue
        brief = Brief._make(fields)
        is_mine = brief.owner == taker.session_id if brief.owner else brief.rank[0] == ledger.TODO
        if is_mine and belongs(brief.scope, brief.folder) and (not role or brief.role.casefold() == role):
            yield task_id, brief


def _open_deps(known: Records[Recorded], brief: Brief) -> list[str]:
    return [dep for dep in brief.deps.split() if not known.briefs.get(dep, "").startswith(ledger.COMPLETE)]


def for_taker(known: Records[Recorded], taker: Taker) -> Iterator[Recorded]:
    """By priority, then age. A task for which the taker's worktree was made comes first, and maybe twice."""
    for word in (f"\0{taker.where.root}\0", ""):
        for task_id, brief in _open_to(known, taker, word):
            if not _open_deps(known, brief) and (task := known.get(task_id)):
                yield task


def awaited(known: Records[Recorded], taker: Taker) -> list[str]:
    """The tasks that hold up those which the taker could otherwise start, the ones under way first."""
    briefs = (brief for _, brief in _open_to(known, taker))
    blockers = dict.fromkeys(dep for brief in briefs for dep in _open_deps(known, brief))
    return sorted(blockers, key=lambda dep: known.briefs.get(dep, "").startswith(_UNSTARTED))


def mentioning(known: Records[Recorded], word: str) -> list[Recorded]:
    """The unfinished tasks that may have this dependency or owner."""
    found = [task_id for task_id, text in known.briefs.items() if word in text]
    return [task for task in map(known.get, found) if task and ledger.is_unfinished(task)]
