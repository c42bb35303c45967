"""Claims: "I am working on this". They warn, and never lock."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypedDict, cast

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import Name, check_length, one_line, shorten
from dia.core.base.times import Instant
from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, presence, repo, sessions
from dia.core.sessions.repo import Repo
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.work.journal import Event, Journal
from dia.core.work.overlap import overlap

LONG_LOG = 5000
MOST_PATHS = 500


class Claim(TypedDict):
    id: Name
    path: str
    scope: str
    holder: Name
    reason: str | None
    created_at: Instant
    expires_at: Instant
    branch: str | None
    # False when the path is known to be a file.
    folder: bool | None


class Target(NamedTuple):
    path: str
    folder: bool = False


def _apply(claim: Claim | None, event: Event) -> Claim | None:
    if event.get("event") == "claim":
        return cast(Claim, {field: event.get(field) for field in Claim.__annotations__})
    return None if event.get("event") == "release" else claim


def is_active(claim: Claim, now: float) -> bool:
    return times.instant(claim["expires_at"]) > now


JOURNAL = Journal("claims", layout.COLLAB, "claims.jsonl", Claim, _apply, is_active)


def read(store: Store, *, expired: bool = False) -> list[Claim]:
    records, lines = JOURNAL.read(store, history=expired)
    if lines > LONG_LOG:
        store.note(f"claims.jsonl has {lines} lines; `dia gc` compacts it")
    return sorted(records.values(), key=lambda claim: (claim["scope"], claim["path"], claim["id"]))


def of_others(store: Store, session_id: str, scope: str | None) -> list[Claim]:
    with store.noting_damage():
        return [claim for claim in read(store) if claim["scope"] == scope and claim["holder"] != session_id]
    return []


def target(where: Repo, cwd: str, typed: str) -> Target:
    path = repo.relative_path(where, cwd, typed)
    on_disk = os.path.join(where.root, path)
    if os.path.lexists(on_disk):
        return Target(path, os.path.isdir(on_disk))
    return Target(path, typed.endswith("/") or not os.path.splitext(path)[1])


def target_of(claim: Claim) -> Target:
    return Target(claim["path"], claim["folder"] is not False)


def meets(claim: Claim, other: Target) -> bool:
    first, second = (each.path + "/" * each.folder for each in (target_of(claim), other))
    return overlap(first, second)


def _release(claim: Claim) -> Event:
    return {"event": "release", "id": claim["id"], "holder": claim["holder"]}


def _new_id() -> str:
    return f"c-{os.urandom(5).hex()}"


def sync_holders(store: Store, active: Iterable[Claim]) -> None:
    """Keeps the files by which a hook knows, without Python, that anyone holds a claim. Hold the lock."""
    holders, marked = {claim["holder"] for claim in active}, set(store.names(layout.HOLDERS))
    for holder in holders - marked:
        store.touch(layout.HOLDERS, holder)
    for holder in marked - holders:
        store.remove(layout.HOLDERS, holder)


def _overlap_letters(me: Session, mine: Sequence[Claim], theirs: Sequence[Claim]) -> list[Letter]:
    letters = []
    for holder in dict.fromkeys(claim["holder"] for claim in theirs):
        held = [claim for claim in theirs if claim["holder"] == holder]
        if paths := [new["path"] for new in mine if any(meets(claim, target_of(new)) for claim in held)]:
            branch = f" on {me['branch']}" if me["branch"] else ""
            reason = f": {mine[0]['reason']}" if mine[0]["reason"] else "."
            body = f"{addresses.label(me)} claimed {shorten(', '.join(paths), 600)}{branch}{reason}"
            subject = f"⚠ overlap with your claim on {held[0]['path']}"
            letters.append(intents.telling(holder, subject, body, "overlap", path=paths[0]))
    return letters


def claim(
    store: Store,
    me: Session,
    where: Repo,
    targets: Sequence[Target],
    reason: str | None,
    until: float,
    force: bool,
) -> tuple[list[Claim], list[Claim]]:
    """The claims made or renewed, and others' claims that they overlap."""
    check_length("reason", reason)
    if len(targets) > MOST_PATHS:
        raise DiaError("E_TOO_LARGE", f"the limit is {MOST_PATHS} paths at once", "Claim their folder.")

    def in_the_way(active: list[Claim]) -> list[Claim]:
        others = (c for c in active if c["scope"] == where.scope and c["holder"] != me["session_id"])
        return [other for other in others if any(meets(other, each) for each in targets)]

    gone = presence.confirm_gone(store, {c["holder"] for c in in_the_way(read(store))}) if force else set()
    with JOURNAL.writing(store) as log:
        active = read(store)
        held = {c["path"]: c for c in active if c["scope"] == where.scope and c["holder"] == me["session_id"]}
        made: list[Claim] = []
        for each in dict(targets).items():
            earlier = held.get(each[0])
            made.append(
                {
                    "id": earlier["id"] if earlier else _new_id(),
                    "path": each[0],
                    "scope": where.scope,
                    "holder": me["session_id"],
                    "reason": reason or (earlier["reason"] if earlier else None),
                    "created_at": earlier["created_at"] if earlier else store.stamp(),
                    "expires_at": times.stamp(until),
                    "branch": where.branch,
                    "folder": each[1],
                }
            )
        met = in_the_way(active)
        overlaps = [other for other in met if other["holder"] not in gone]
        releases = [_release(other) for other in met if other["holder"] in gone]
        sync_holders(store, active + made)
        log.append(
            [{"event": "claim", **new} for new in made] + releases,
            _overlap_letters(me, [new for new in made if new["path"] not in held], overlaps),
        )
    return made, overlaps


def _named(
    candidates: list[Claim], me: Session, where: Repo, cwd: str, typed: str, force: bool
) -> list[Claim]:
    if by_id := [claim for claim in candidates if claim["id"] == typed]:
        return by_id
    path = repo.relative_path(where, cwd, typed)
    found = [claim for claim in candidates if (claim["scope"], claim["path"]) == (where.scope, path)]
    return [claim for claim in found if claim["holder"] == me["session_id"] and not force] or found


def unclaim(
    store: Store, me: Session, where: Repo, cwd: str, names: Sequence[str], force: bool
) -> list[Claim]:
    active = read(store)
    chosen: dict[str, Claim] = {}
    for typed in names:
        found = _named(active, me, where, cwd, typed, force)
        found = found or _named(read(store, expired=True), me, where, cwd, typed, force)
        if not found:
            raise DiaError("E_NOT_FOUND", f"there is no claim {typed}", "`dia claims` lists them.")
        gone = presence.confirm_gone(
            store, {c["holder"] for c in found} - {me["session_id"]} if force else ()
        )
        allowed = [
            claim
            for claim in found
            if me["session_id"] in (claim["holder"], sessions.HUMAN)
            or (force and (claim["holder"] in gone or not is_active(claim, store.now())))
        ]
        if not allowed:
            raise DiaError(
                "E_CLAIM_OWNER",
                f"{one_line(found[0]['path'])} is claimed by {found[0]['holder']}",
                "Ask the holder. --force releases a claim that has expired or whose holder has ended.",
            )
        chosen |= {claim["id"]: claim for claim in allowed}
    letters = [
        intents.telling(
            c["holder"], f"Your claim on {c['path']} was released", "@human released it.", c["id"]
        )
        for c in chosen.values()
        if me["session_id"] == sessions.HUMAN != c["holder"]
    ]
    with JOURNAL.writing(store) as log:
        log.append([_release(claim) for claim in chosen.values()], letters)
        sync_holders(store, read(store))
    return list(chosen.values())


def transfer(store: Store, former: str, heir: Session) -> list[str]:
    if not any(claim["holder"] == former for claim in read(store)):
        return []
    with JOURNAL.writing(store) as log:
        active = read(store)
        held = {(c["scope"], c["path"]) for c in active if c["holder"] == heir["session_id"]}
        taken = [claim for claim in active if claim["holder"] == former]
        # One event a claim, under the same id, so that no kill can leave it with neither holder.
        events = [
            _release(claim)
            if (claim["scope"], claim["path"]) in held
            else {"event": "claim", **claim, "holder": heir["session_id"], "branch": heir["branch"]}
            for claim in taken
        ]
        store.touch(layout.HOLDERS, heir["session_id"])
        log.append(events)
        sync_holders(store, read(store))
    return [claim["id"] for claim in taken]


def compact(store: Store, *, dry_run: bool) -> int:
    """Returns how many lines go."""
    if store.stat(JOURNAL.folder, JOURNAL.name) is None:
        return 0
    with JOURNAL.writing(store):
        active, _ = JOURNAL.read(store)
        if not dry_run:
            sync_holders(store, active.values())
        return JOURNAL.compact(store, set(active), ("claim", "release"), dry_run=dry_run)
