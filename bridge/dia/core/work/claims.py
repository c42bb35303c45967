"""Claims: "I am working on this". They warn, and never lock."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypedDict, cast

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.base.text import Name, SessionId, check_length, one_line, shorten
from dia.core.base.times import Instant
from dia.core.mail import intents
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, families, paths, presence, sessions
from dia.core.sessions.paths import Located
from dia.core.sessions.repo import Repo
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.work import announcing
from dia.core.work.journal import Event, Journal
from dia.core.work.overlap import overlap

LONG_LOG = 5000
# For more paths than this, an index of the claims pays.
FEW_PATHS = 10


class Claim(TypedDict):
    id: Name
    path: str
    scope: str
    holder: SessionId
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


def _of_other_machines(store: Store, expired: bool) -> Iterator[Claim]:
    from dia.core.sessions import peers

    for claim in (claim for peer in peers.everyone(store).values() for claim in peer["claims"]):
        with suppress(ValueError):
            if is_active(conform(claim, Claim), store.now()) or expired:
                yield claim


def read(store: Store, *, expired: bool = False) -> list[Claim]:
    records, lines = JOURNAL.read(store, history=expired)
    if lines > LONG_LOG:
        store.note(f"claims.jsonl has {lines} lines; `dia gc` compacts it")
    found = [*records.values(), *(_of_other_machines(store, expired) if store.is_linked() else ())]
    return sorted(found, key=lambda claim: (claim["scope"], claim["path"], claim["id"]))


def _of_others(store: Store, session_id: str) -> list[Claim]:
    with store.noting_damage():
        return [claim for claim in read(store) if claim["holder"] != session_id]
    return []


def of_others(store: Store, session_id: str, scope: str | None) -> list[Claim]:
    """Those in the repository that `scope` names."""
    if not scope or not (held := _of_others(store, session_id)):
        return []
    names = families.load(store).kin(scope).names
    return [claim for claim in held if claim["scope"] in names]


def target_of(claim: Claim) -> Target:
    return Target(claim["path"], claim["folder"] is not False)


def _pattern(target: Target) -> str:
    return f"{target.path}/" if target.folder else target.path


def meets(claim: Claim, other: Target, fold: Callable[[str], str] = str) -> bool:
    """For a path in the claim's own repository."""
    return overlap(fold(_pattern(target_of(claim))), fold(_pattern(other)))


def at_each(store: Store, held: Sequence[Claim], places: Sequence[Located]) -> Iterator[list[Claim]]:
    """For each path, those of `held` that overlap it, from whichever folder they were made."""

    @cache
    def made_in(where: Repo) -> list[Claim]:
        return [claim for claim in held if where.owns(claim["scope"])]

    @cache
    def near(where: Repo) -> Callable[[str], Iterable[int]]:
        if len(places) <= FEW_PATHS:
            return lambda pattern: range(len(made_in(where)))
        from dia.core.work.overlap_index import Index

        return Index([where.fold(_pattern(target_of(claim))) for claim in made_in(where)]).near

    def meeting(view: Located) -> list[Claim]:
        where, target = view.repo, Target(view.path, view.folder)
        candidates = (made_in(where)[number] for number in near(where)(where.fold(_pattern(target))))
        return [claim for claim in candidates if meets(claim, target, where.fold)]

    above = cache(lambda folder: paths.holders_of(store, folder) if held else [])
    for place in places:
        found = meeting(place)
        for outer in filter(made_in, above(place.outer_folder)):
            # A repository's globs and folders stop at one that is nested in it.
            inner = os.path.relpath(place.repo.root, outer.root) + "/"
            met = meeting(place.seen_from(outer))
            found += [claim for claim in met if not outer.in_git or f"{claim['path']}/".startswith(inner)]
        yield list({claim["id"]: claim for claim in found}.values())


def covering(store: Store, session_id: str, place: Located) -> list[Claim]:
    """Other sessions' claims on a path."""
    return next(at_each(store, _of_others(store, session_id), [place]))


def overlapping[AnyClaim: Claim](
    store: Store, held: Sequence[AnyClaim]
) -> Iterator[tuple[AnyClaim, AnyClaim]]:
    """Pairs of different holders' claims. Of very many pairs, only enough to name each such claim."""
    if len({claim["holder"] for claim in held}) < 2:
        return
    from dia.core.work.overlap_index import pairs

    known = families.load(store)
    by_scope: dict[str, list[AnyClaim]] = {}
    for claim in held:
        by_scope.setdefault(claim["scope"], []).append(claim)
    given = set()
    for kin in dict.fromkeys(map(known.kin, by_scope)):
        group = [claim for scope in sorted(kin.names & by_scope.keys()) for claim in by_scope[scope]]
        patterns = [kin.fold(_pattern(target_of(claim))) for claim in group]
        for i, j in pairs(patterns, [claim["holder"] for claim in group]):
            ids = frozenset((group[i]["id"], group[j]["id"]))
            if ids not in given and known.meet(group[i]["scope"], group[j]["scope"]):
                given.add(ids)
                yield group[i], group[j]


def _is_on(claim: Claim, place: Located) -> bool:
    where = place.repo
    return where.owns(claim["scope"]) and where.fold(claim["path"]) == where.fold(place.path)


def _release(claim: Claim) -> Event:
    return {"event": "release", "id": claim["id"], "holder": claim["holder"]}


def _new_id() -> str:
    return f"c-{os.urandom(5).hex()}"


def _overlap_letters(me: Session, met: Sequence[tuple[Claim, Claim]]) -> list[Letter]:
    """`met` pairs each new claim with another's that it overlaps."""
    letters = []
    for holder in dict.fromkeys(other["holder"] for _, other in met):
        theirs = [(new, other) for new, other in met if other["holder"] == holder]
        first, other = theirs[0]
        claimed = ", ".join(dict.fromkeys(new["path"] for new, _ in theirs))
        branch = f" on {first['branch']}" if first["branch"] else ""
        reason = f": {first['reason']}" if first["reason"] else "."
        body = f"{addresses.label(me)} claimed {shorten(claimed, 600)}{branch}{reason}"
        subject = f"⚠ overlap with your claim on {other['path']}"
        letters.append(intents.telling(holder, subject, body, "overlap", path=first["path"]))
    return letters


def claim(
    store: Store, me: Session, places: Sequence[Located], reason: str | None, until: float, force: bool
) -> tuple[list[Claim], list[Claim]]:
    """The claims made or renewed, and others' claims that they overlap."""
    check_length("reason", reason)
    my_id = me["session_id"]
    gone: set[str] = set()
    if force:
        others = _of_others(store, my_id)
        holders = {other["holder"] for each in at_each(store, others, places) for other in each}
        gone = presence.confirm_gone(store, (each for each in holders if not sessions.machine_of(each)))
    with JOURNAL.writing(store) as log:
        active = read(store)
        mine = [claim for claim in active if claim["holder"] == my_id]
        others = [claim for claim in active if claim["holder"] != my_id]
        made: list[Claim] = []
        met: dict[str, Claim] = {}
        news = []
        for place, in_the_way in zip(places, at_each(store, others, places), strict=True):
            earlier = next((claim for claim in mine if _is_on(claim, place)), None)
            new: Claim = {
                "id": earlier["id"] if earlier else _new_id(),
                "path": place.path,
                "scope": place.repo.scope,
                "holder": my_id,
                "reason": reason or (earlier["reason"] if earlier else None),
                "created_at": earlier["created_at"] if earlier else store.stamp(),
                "expires_at": times.stamp(until),
                "branch": place.repo.branch,
                "folder": place.folder,
            }
            made.append(new)
            for other in in_the_way:
                met[other["id"]] = other
                if not earlier and other["holder"] not in gone:
                    news.append((new, other))
        releases = [_release(other) for other in met.values() if other["holder"] in gone]
        announcing.append(
            log, [{"event": "claim", **new} for new in made] + releases, _overlap_letters(me, news)
        )
    return made, [other for other in met.values() if other["holder"] not in gone]


def _on(store: Store, candidates: list[Claim], place: Located) -> list[Claim]:
    views = [place, *map(place.seen_from, paths.holders_of(store, place.outer_folder))]
    return [claim for claim in candidates if any(_is_on(claim, view) for view in views)]


def _named(store: Store, where: Repo, cwd: str, typed: str) -> Iterator[list[Claim]]:
    """The claims on each path that a word names. An expired one counts only where none is active."""

    def find(choose: Callable[[list[Claim]], list[Claim]]) -> list[Claim]:
        return choose(read(store)) or choose(read(store, expired=True))

    def on(place: Located) -> list[Claim]:
        return find(lambda candidates: _on(store, candidates, place))

    def exactly(candidates: list[Claim]) -> list[Claim]:
        by_id = [claim for claim in candidates if claim["id"] == typed]
        return by_id or _on(store, candidates, paths.locate(store, cwd, typed, near=where))

    if found := find(exactly):
        yield found
        return
    for place in paths.locate_all(store, where, cwd, [typed]):
        if not (found := on(place)):
            raise DiaError("E_NOT_FOUND", f"there is no claim {place.path}", "`dia claims` lists them.")
        yield found


def unclaim(
    store: Store, me: Session, where: Repo, cwd: str, names: Sequence[str], force: bool
) -> list[Claim]:
    chosen: dict[str, Claim] = {}
    for found in (found for typed in names for found in _named(store, where, cwd, typed)):
        found = [claim for claim in found if claim["holder"] == me["session_id"] and not force] or found
        if all(sessions.machine_of(claim["holder"]) for claim in found):
            machine = sessions.machine_of(found[0]["holder"])
            problem = f"{one_line(found[0]['path'])} is claimed by {addresses.of(store, found[0]['holder'])}"
            raise DiaError("E_CLAIM_OWNER", problem, f"Ask the holder. Only {machine} can release it.")
        found = [claim for claim in found if not sessions.machine_of(claim["holder"])]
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
                f"{one_line(found[0]['path'])} is claimed by {addresses.of(store, found[0]['holder'])}",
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
    release(store, list(chosen.values()), letters)
    return list(chosen.values())


def release(store: Store, held: Sequence[Claim], letters: Sequence[Letter] = ()) -> None:
    if held:
        with JOURNAL.writing(store) as log:
            announcing.append(log, [_release(claim) for claim in held], letters)


def transfer(store: Store, former: str, heir: Session) -> list[str]:
    if not any(claim["holder"] == former for claim in read(store)):
        return []
    with JOURNAL.writing(store) as log:
        active = read(store)
        known = families.load(store)

        def file_of(claim: Claim) -> tuple[str, str]:
            kin = known.kin(claim["scope"])
            return kin.shown, kin.fold(claim["path"])

        held = {file_of(claim) for claim in active if claim["holder"] == heir["session_id"]}
        taken = [claim for claim in active if claim["holder"] == former]
        # One event a claim, under the same id, so that no kill can leave it with neither holder.
        events = [
            _release(claim)
            if file_of(claim) in held
            else {"event": "claim", **claim, "holder": heir["session_id"], "branch": heir["branch"]}
            for claim in taken
        ]
        log.append(events)
    return [claim["id"] for claim in taken]


def compact(store: Store, *, dry_run: bool) -> int:
    """Returns how many lines go."""
    if store.stat(JOURNAL.folder, JOURNAL.name) is None:
        return 0
    with JOURNAL.writing(store):
        active, _ = JOURNAL.read(store)
        return JOURNAL.compact(store, set(active), ("claim", "release"), dry_run=dry_run)
