"""The conflicts that are known now, and telling their sessions once."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import TypedDict, cast

from dia.agents import launches
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, plural, shorten
from dia.core.base.times import Instant
from dia.core.sessions import addresses, git_folders, sessions
from dia.core.store import layout, locks
from dia.core.store.store import Store
from dia.worktrees import changed_lines, hunks, merging, survey, workplaces
from dia.worktrees.snapshots import Change
from dia.worktrees.survey import Comparison, Conflict, Pairing, Side, Survey

MOST_RECORDED = 500
MOST_IN_MAIL = 8
# A conflict that has been gone for so long is news again when it comes back.
MEMORY = 30 * times.MINUTE


class Standing(Conflict):
    sessions: list[str]
    repository: str
    # When it was first seen.
    since: str


class _Record(TypedDict):
    repository: str
    checked_at: float
    conflicts: list[Conflict]
    # For each pair and file.
    since: dict[str, Instant]
    # For each session, pair and file that was told: when the conflict went, or None while it stands.
    told: dict[str, float | None]


def _load(store: Store, key: str) -> _Record | None:
    record = store.load_derived(layout.CONFLICTS, key, _Record)
    is_whole = record and all(
        len(each["between"]) == len(each["folders"]) == 2 for each in record["conflicts"]
    )
    return record if record and is_whole and "\0" not in record["repository"] else None


def describe(conflict: Conflict) -> str:
    (first, second), path = conflict["between"], conflict["path"]
    places = [
        f"{hunks.in_words(lines)} in {branch}"
        for branch, lines in ((first, conflict["lines"]), (second, conflict["other_lines"]))
        if lines
    ]
    how = [] if conflict["kind"] == "content" and places else [merging.KINDS[conflict["kind"]]]
    return one_line(f"{first} and {second} conflict in {path}: {'; '.join([*how, *places])}")


def describe_unchecked(pairing: Pairing) -> str:
    first, second = pairing["between"]
    why = "it has a filter or a merge driver of its own, or is very large"
    return one_line(
        f"{pairing['path']} is changed on both sides, {first} and {second}, and not checked: {why}"
    )


def _in_words(change: Change) -> str:
    if change["kind"] == "changed" and change["lines"]:
        return f"changed {hunks.in_words(change['lines'])} of"
    return change["kind"]


def _key(found: Pairing) -> str:
    return "\t".join([*sorted(found["between"]), found["path"]])


def _letter_text(
    store: Store, found: Sequence[Pairing], peers: Sequence[str], is_landed_for: bool
) -> tuple[str, str]:
    """For the first side of these, which all have the same second."""
    (_, branch), names = (
        found[0]["between"],
        [addresses.short(sessions.get_or_blank(store, peer)) for peer in peers[:3]],
    )
    who = f"{', '.join(names)} on branch {branch}" if names else f"branch {branch}"
    lines = [
        describe(cast(Conflict, each)) if "kind" in each else describe_unchecked(each)
        for each in found[:MOST_IN_MAIL]
    ]
    if len(found) > MOST_IN_MAIL:
        lines.append(f"and {len(found) - MOST_IN_MAIL} more: dia wt check")
    if names:
        lines.append(f'Agree on who changes it: dia out --to {names[0]} --body "…"')
        lines.append("If both have to, go on: whoever lands second merges.")
    elif is_landed_for:
        lines.append("Leave git alone. When the task is handed in, dia merges and gives you this to resolve.")
    elif found[0]["folders"][1] is None:
        lines.append(f"Merge {branch} into your branch, and resolve it there.")
    files = found[0]["path"] if len(found) == 1 else plural(len(found), "file")
    what = "Conflict" if any("kind" in each for each in found) else "Possible conflict"
    return f"⚠ {what} with {who}: {files}", "\n".join(shorten(line, 300) for line in lines)


def _views(found: Comparison, sides: Sequence[Side]) -> Iterable[Pairing]:
    """Each finding from both sides, unless it only repeats a conflict with the default branch."""
    changes = {side.tree.label: side.snapshot["changes"] for side in sides}
    with_default = {
        (each["between"][0], each["path"]) for each in found.conflicts if each["folders"][1] is None
    }
    for conflict in found.conflicts:
        (first, second), path = conflict["between"], conflict["path"]
        is_echo = conflict["folders"][1] is not None and any(
            (one, path) in with_default and path not in changes.get(other, ())
            for one, other in ((first, second), (second, first))
        )
        if not is_echo:
            yield from (conflict, survey.turned(conflict))
    for each in found.unchecked:
        yield from (
            each,
            Pairing(between=each["between"][::-1], folders=each["folders"][::-1], path=each["path"]),
        )


def _tell(store: Store, git_folder: str, views: Sequence[Pairing], told: dict[str, float | None]) -> None:
    now, current = store.now(), set()
    occupants = workplaces.occupants(store) if views else {}
    news: dict[tuple[str, str], list[Pairing]] = {}
    for view in views:
        for session_id in occupants.get(view["folders"][0] or "", ()):
            if (key := f"{session_id}\t{_key(view)}") not in told and key not in current:
                news.setdefault((session_id, view["between"][1]), []).append(view)
            current.add(key)
    for (session_id, _), found in news.items():
        from dia.core.mail import intents, sending

        peers = [peer for peer in occupants.get(found[0]["folders"][1] or "", ()) if peer != session_id]
        subject, body = _letter_text(
            store, found, peers, launches.is_landed_for(store, session_id, git_folder)
        )
        # `told` has it said once. A key would load 4 MB of hashing code into the session's process.
        sending.post(store, intents.telling(session_id, subject, body, "", path=found[0]["path"]))
    for key in told.keys() - current:
        told[key] = gone_at = told[key] or now
        if now - gone_at > MEMORY:
            del told[key]
    told |= dict.fromkeys(current)


def _confirmed(looking: Survey, known: Collection[str]) -> Comparison:
    """Before a conflict is announced, both of its sides are looked at as they are now."""
    found = looking.compare()
    news = [each for each in found.conflicts if _key(each) not in known]
    for tree in looking.repository.trees if news else ():
        if own := [each for each in news if tree.path in each["folders"]]:
            # A new file's stand-in is out of date once the other side has committed the same text.
            looking.look(tree, anew=any(each["kind"] == "added" for each in own))
    return looking.compare() if news else found


def publish(looking: Survey) -> Comparison:
    """Compares all worktrees as last looked at, records the result, and tells the sessions what is new."""
    store, found_in = looking.store, looking.repository
    key = git_folders.checksum(found_in.common)
    with locks.named(looking.shadow.files, "publishing"):
        earlier = _load(store, key)
        conflicts, told = (earlier["conflicts"], earlier["told"]) if earlier else ([], {})
        found = _confirmed(looking, set(map(_key, conflicts)))
        sides = looking.at_work()
        # What is known of a worktree that has a new commit holds until it has been looked at.
        unseen = {
            tree.path
            for tree in found_in.trees
            if tree.path not in looking.problems and not looking.last(tree)
        }
        kept = [each for each in conflicts if unseen.intersection(each["folders"])]
        recorded = Comparison([*found.conflicts, *kept][:MOST_RECORDED], found.unchecked[:MOST_RECORDED])
        with store.if_writable():
            changed = {
                side.tree.path: changed_lines.encode(
                    side.tree.path,
                    side.tree.label,
                    {path: _in_words(each) for path, each in side.snapshot["changes"].items()},
                )
                for side in sides
            }
            changed_lines.replace_all(store, found_in.common, changed)
            _tell(store, found_in.common, list(_views(recorded, sides)), told)
            if recorded.conflicts or told:
                home = workplaces.root_of(found_in.home) or found_in.common
                seen = earlier["since"] if earlier else {}
                since = {pair: seen.get(pair) or store.stamp() for pair in map(_key, recorded.conflicts)}
                record = _Record(
                    repository=home,
                    checked_at=store.now(),
                    conflicts=recorded.conflicts,
                    since=since,
                    told=told,
                )
                store.save_derived(layout.CONFLICTS, key, record)
            elif earlier:
                store.remove(layout.CONFLICTS, f"{key}.json")
    return found


def _rechecked(store: Store, key: str, record: _Record) -> _Record | None:
    folders = {folder for each in record["conflicts"] for folder in each["folders"]}
    with suppress(DiaError), survey.of(store, record["repository"]) as looking:
        for tree in looking.repository.trees:
            if tree.path in folders:
                looking.look(tree)
        found = publish(looking)
        if git_folders.checksum(looking.repository.common) == key:
            return record | {"conflicts": found.conflicts[:MOST_RECORDED]}
    if all(os.path.isdir(folder or "/") for folder in folders):
        return record
    with store.if_writable():
        store.remove(layout.CONFLICTS, f"{key}.json")
    return None


def standing(store: Store, max_age: float = 0) -> list[Standing]:
    """In all repositories. git runs only for a conflict on record that is older than `max_age` seconds."""
    found: list[tuple[_Record, Conflict]] = []
    for key in sorted(store.keys(layout.CONFLICTS)):
        record = _load(store, key)
        if record and record["conflicts"] and not 0 <= store.now() - record["checked_at"] < max_age:
            record = _rechecked(store, key, record)
        if record:
            found += [(record, conflict) for conflict in record["conflicts"]]
    occupants = workplaces.occupants(store) if found else {}
    return [
        {
            **conflict,
            "sessions": list(
                dict.fromkeys(one for each in conflict["folders"] for one in occupants.get(each or "", ()))
            ),
            "repository": of["repository"],
            "since": of["since"].get(_key(conflict)) or store.stamp(),
        }
        for of, conflict in found
    ]
