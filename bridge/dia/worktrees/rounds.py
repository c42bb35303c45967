"""What foresight does after one step of one session."""

import time
from collections.abc import Mapping

from dia.core.base.errors import DiaError
from dia.core.mail import intents, sending
from dia.core.sessions import sessions
from dia.core.store.store import Store
from dia.worktrees import findings, repository, survey, task_work, workplaces
from dia.worktrees.repository import Tree
from dia.worktrees.survey import Survey
from dia.worktrees.workplaces import Tie

# Other sessions look at their own worktrees, but a person or a script may change any. So each round spends
# this long on the others, the stalest first.
OTHERS_SECONDS = 0.25
# After a step that changed nothing, only on those that nobody has looked at for so long.
STALE_SECONDS = 10


def _changed(looking: Survey, tree: Tree) -> bool:
    before, after = looking.last(tree), looking.look(tree)
    return (before and before["commit"]) != (after and after["commit"])


def _look_at_others(looking: Survey, older_than: float) -> bool:
    """Returns whether any had changed. One that was never looked at, or has a new commit, always is."""
    others = [
        tree for tree in looking.repository.trees if tree.path not in {*looking.fresh, *looking.problems}
    ]
    looked_at = {tree.path: last["taken_at"] if (last := looking.last(tree)) else 0 for tree in others}
    has_changed, give_up = False, time.monotonic() + OTHERS_SECONDS
    for tree in sorted(others, key=lambda tree: looked_at[tree.path]):
        if not looked_at[tree.path] or (looked_at[tree.path] < older_than and time.monotonic() < give_up):
            has_changed |= _changed(looking, tree)
    return has_changed


def _has_usable_git(store: Store, session_id: str) -> bool:
    try:
        repository.check_git()
    except DiaError as error:
        subject = f"dia cannot look for conflicts between worktrees: {error.message}"
        sending.post(store, intents.telling(session_id, subject, error.hint or subject, "unusable-git"))
        return False
    return True


def after_step(store: Store, session_id: str, roots: Mapping[str, Tie], own: str | None) -> None:
    """`roots` are the session's worktrees in one repository, and `own` is the one that it stepped in."""
    if not _has_usable_git(store, session_id):
        return
    if own and own in roots and own != workplaces.root_of(sessions.get_or_blank(store, session_id)["cwd"]):
        workplaces.note(store, session_id, own, "edited")
    started = time.time()
    taken = workplaces.occupants(store, with_makers=False) if "made" in roots.values() else {}
    mine = {root for root, tie in roots.items() if tie == "edited" or root not in taken}
    with survey.of(store, next(iter(roots))) as looking:
        changes = [_changed(looking, tree) for tree in looking.repository.trees if tree.path in mine]
        findings.publish(looking)
        if _look_at_others(looking, started if any(changes) else started - STALE_SECONDS):
            findings.publish(looking)
        task_work.notice_landings(looking)
