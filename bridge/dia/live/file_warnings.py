"""Warns a session that touches a file which another is working on. The edit always goes through."""

import os
from collections.abc import Iterable, Iterator

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.mail import intents, sending
from dia.core.sessions import activity, addresses, git_folders, paths, presence, sessions
from dia.core.sessions.paths import Located
from dia.core.store.store import Store
from dia.core.work import claims, edits
from dia.core.work.claims import Claim
from dia.live import moments, notices, offers
from dia.live.framing import inline
from dia.worktrees import changed_lines, workplaces

MOST_FILES = 100
MOST_WARNINGS = 8


def _who(store: Store, session_id: str, branch: str | None = None) -> str:
    session = sessions.get_or_blank(store, session_id)
    branch, title, address = branch or session["branch"], addresses.title(session), addresses.short(session)
    on_branch = f" on branch {inline(branch, 60)}" if branch else ""
    return f"{inline(title, 40)} ({address}){on_branch}" if title else f"{address}{on_branch}"


def _telling(store: Store, session_id: str) -> str:
    return f'dia out --to {addresses.short(sessions.get_or_blank(store, session_id))} --body "…"'


class _Touch:
    """One session's reading or editing of one file."""

    def __init__(self, store: Store, session_id: str, by: str, place: Located, edited: bool) -> None:
        self.store, self.me, self.by, self.place, self.edited = store, session_id, by, place, edited
        self.file = inline(place.path, 120)
        self.held = claims.covering(store, session_id, place)
        self.worktree = git_folders.opened(place.repo.root) if place.repo.in_git else None

    def is_news(self, about: str) -> bool:
        return moments.is_first_warning(self.store, self.me, f"{self.by}|{about}|{self.place.path}")

    def _of_claim(self, claim: Claim) -> str:
        store, holder = self.store, claim["holder"]
        reason = f" for {inline(claim['reason'], 120)}" if claim["reason"] else ""
        expiry = times.age(claim["expires_at"], store.now())
        claimed = f"is claimed by {_who(store, holder, claim['branch'])}{reason}, expiring {expiry}"
        fact = f"⚠ You edited {self.file}, which {claimed}" if self.edited else f"⚠ {self.file} {claimed}"
        if presence.is_gone(store, holder):
            return f"{fact}; it has ended."
        advice = "Tell it what you changed" if self.edited else "Ask it before you change the file"
        return f"{fact}. {advice}: {_telling(store, holder)}"

    def of_claims(self) -> list[str]:
        return [self._of_claim(claim) for claim in self.held if self.is_news(claim["id"])]

    def _recent_editors(self) -> Iterator[str]:
        """In this folder or in another clone. In the clone's other worktrees, what matters is the lines."""
        clone = git_folders.checksum(self.worktree.common) if self.worktree else ""
        folder = git_folders.checksum(self.worktree.root) if self.worktree else ""
        for entry in edits.editors(self.store, f"{self.me} {clone} {folder}", self.place):
            editor, _, where = entry.partition(" ")
            is_sibling = where.startswith(f"{clone} ") and where != f"{clone} {folder}"
            if editor != self.me and not is_sibling and not presence.is_gone(self.store, editor):
                yield editor

    def of_editors(self) -> Iterator[str]:
        store, path = self.store, self.place.path
        for editor in self._recent_editors() if self.edited else ():
            if moments.is_first_warning(store, editor, f"|{self.me}|{path}"):
                body = f"{_who(store, self.me)} edited it within half an hour of you. Agree on who goes on."
                key = f"edit:{os.urandom(6).hex()}"
                sending.post(store, intents.telling(editor, f"⚠ Also edited: {path}", body, key, path=path))
            if all(claim["holder"] != editor for claim in self.held) and self.is_news(editor):
                fact = f"⚠ {self.file} was just edited by {_who(store, editor)} too."
                yield f"{fact} Agree on who goes on: {_telling(store, editor)}"

    def of_worktrees(self) -> Iterator[str]:
        if self.worktree is None:
            return
        found = list(
            changed_lines.elsewhere(self.store, self.worktree.common, self.worktree.root, self.place.path)
        )
        state = activity.get(self.store, self.me) if found else None
        warned = state["warned"] if state else []
        found = [each for each in found if f"{self.by}|{each.branch}|{self.place.path}" not in warned]
        occupants = workplaces.occupants(self.store) if found else {}
        for each in found:
            peer = next((peer for peer in occupants.get(each.folder, ()) if peer != self.me), None)
            if peer and self.is_news(each.branch):
                how = inline(each.how, 100).strip('"')
                yield f"⚠ {_who(self.store, peer, each.branch)} has {how} {self.file} in its own worktree."


def touched(
    store: Store, session_id: str, cwd: str, files: Iterable[str], *, edited: bool, by: str = ""
) -> str:
    """`by` names a subagent, whose warning does not use up its parent's."""
    if not offers.is_enabled(store):
        return ""
    lines = []
    for typed in list(dict.fromkeys(files))[:MOST_FILES]:
        try:
            place = paths.locate(store, cwd, typed, anywhere=True)
        except DiaError, ValueError:
            continue
        touch = _Touch(store, session_id, by, place, edited)
        lines += [*touch.of_claims(), *touch.of_editors(), *touch.of_worktrees()]
        if edited and touch.worktree and place.repo.root != workplaces.root_of(cwd):
            workplaces.note(store, session_id, place.repo.root, "edited")
    if len(lines) > MOST_WARNINGS:
        lines[MOST_WARNINGS:] = [f"and {len(lines) - MOST_WARNINGS} more: dia claims, dia wt list"]
    return "\n".join(["[dia]", *lines, notices.CLOSING]) if lines else ""
