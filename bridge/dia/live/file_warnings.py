"""Warns a session that touches a file which another is working on. The edit always goes through."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.mail import intents, sending
from dia.core.sessions import activity, addresses, presence, repo, sessions
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.work import claims, edits
from dia.core.work.claims import Claim, Target
from dia.live import notices, offers
from dia.live.framing import inline

MOST_FILES = 100
MOST_WARNINGS = 8
REMEMBERED = 500


def _who(store: Store, session_id: str, branch: str | None = None) -> str:
    session = sessions.get_or_blank(store, session_id)
    branch = branch or session["branch"]
    on_branch = f" on branch {inline(branch, 60)}" if branch else ""
    return f"{inline(session['display_name'], 40)} ({addresses.short(session)}){on_branch}"


def _claim_warning(store: Store, claim: Claim, path: str) -> str:
    reason = f" for {inline(claim['reason'], 120)}" if claim["reason"] else ""
    until = (
        "it has ended" if presence.is_gone(store, claim["holder"]) else "ask it before you change this file"
    )
    holder = _who(store, claim["holder"], claim["branch"])
    expiry = times.age(claim["expires_at"], store.now())
    return f"⚠ {inline(path, 120)} is claimed by {holder}{reason}, expiring {expiry}; {until}."


def _is_first(store: Store, session_id: str, key: str) -> bool:
    with activity.editing(store, session_id) as state:
        if key in state["warned"]:
            return False
        state["warned"] = [*state["warned"], key][-REMEMBERED:]
        return True


def _located(store: Store, cwd: str, paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each file's scope and path. It may lie in another worktree or repository than `cwd`."""
    for typed in list(dict.fromkeys(paths))[:MOST_FILES]:
        with suppress(DiaError, ValueError):
            where = repo.find(store, os.path.dirname(os.path.realpath(os.path.join(cwd, typed))))
            where = where if where.in_git else repo.find(store, cwd)
            yield where.scope, repo.relative_path(where, cwd, typed)


def _tell_editor(store: Store, editor: str, me: str, path: str) -> None:
    if _is_first(store, editor, f"|{me}|{path}"):
        body = f"{_who(store, me)} edited it within half an hour of you. Agree on who goes on."
        key = f"edit:{os.urandom(6).hex()}"
        sending.post(store, intents.telling(editor, f"⚠ Also edited: {path}", body, key, path=path))


def touched(
    store: Store, session_id: str, cwd: str, paths: Iterable[str], *, edited: bool, by: str = ""
) -> str:
    """`by` names a subagent, whose warning does not use up its parent's."""
    if not offers.is_enabled(store):
        return ""
    lines = []
    for scope, path in _located(store, cwd, paths):
        held = [c for c in claims.of_others(store, session_id, scope) if claims.meets(c, Target(path))]
        lines += [
            _claim_warning(store, claim, path)
            for claim in held
            if _is_first(store, session_id, f"{by}|{claim['id']}|{path}")
        ]
        for editor in edits.record(store, session_id, scope, path) if edited else ():
            if presence.is_gone(store, editor):
                continue
            _tell_editor(store, editor, session_id, path)
            is_holder = any(claim["holder"] == editor for claim in held)
            if not is_holder and _is_first(store, session_id, f"{by}|{editor}|{path}"):
                lines.append(f"⚠ {inline(path, 120)} was just edited by {_who(store, editor)} too.")
    if not edited and set(store.names(layout.HOLDERS)) - {claim["holder"] for claim in claims.read(store)}:
        with claims.JOURNAL.writing(store):
            claims.sync_holders(store, claims.read(store))
    if len(lines) > MOST_WARNINGS:
        lines[MOST_WARNINGS:] = [f"and {len(lines) - MOST_WARNINGS} more: dia claims"]
    return "\n".join(["[dia]", *lines, notices.CLOSING]) if lines else ""
