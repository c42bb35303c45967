"""Asks git about a checkout that is new or whose config has changed, and records the answer."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, TypedDict

from dia.core.base import git
from dia.core.base.errors import DiaError, encodable
from dia.core.sessions import families, git_folders
from dia.core.sessions.families import CHECKOUTS, Checkout, Families
from dia.core.store import layout, locks
from dia.core.store.store import Store

GIT_SECONDS = 1.5
# How long to go on looking at other checkouts than the one that was asked for.
OTHERS_SECONDS = 1.5
MOST_FORMER = 50
_SETTINGS = r"^(remote\..*\.url|url\..*\.insteadof|core\.(ignorecase|precomposeunicode))$"


class _Sighting(NamedTuple):
    common: str
    stamp: str
    # The main remote as it is written, and as `insteadOf` makes it.
    urls: list[str]
    other_urls: list[str]
    roots: list[str] | None
    flags: dict[str, bool]


class _Placed(TypedDict):
    cwd: str | None
    project: str | None


class _Noted(TypedDict):
    scope: str


def remote_scope(url: str) -> str | None:
    """The same for ssh and https, with no user, token or port. None for a folder on this machine."""
    as_url = re.fullmatch(r"[\w+.:-]+://(?:.*@)?(\[.*\]|[^/:]+)(?::\d*)?([^?#]*).*", url)
    match = as_url or re.fullmatch(r"(?:[^/]*@)?([^/:]+):(.*)", url)
    if not match or url.startswith("file://"):
        return None
    return encodable(f"{match[1]}/{match[2].strip('/').removesuffix('.git')}".lower())


def _remote_folder(url: str, common: str) -> str:
    """The git folder that a local remote leads to, or its path if nothing is there."""
    from urllib.parse import unquote

    path = unquote(re.sub("^file://(localhost)?", "", url)) if url.startswith("file://") else url
    path = os.path.join(os.path.dirname(common), os.path.expanduser(path.replace("\0", "")))
    for root, name in ((path, ".git"), (path, ""), (f"{path}.git", "")):
        if found := git_folders.opened(root, name):
            return found.common
    return os.path.realpath(path)


def _ask(common: str, *arguments: str, allowed: tuple[int, ...] = (0,)) -> git.Done:
    return git.run("/", f"--git-dir={common}", *arguments, allowed=allowed, seconds=GIT_SECONDS)


def _first_commits(common: str) -> list[str] | None:
    if os.path.exists(os.path.join(common, "shallow")):
        return None
    with suppress(DiaError):
        starts = ("--ignore-missing", "HEAD", "--branches", "--")
        return sorted(_ask(common, "rev-list", "--first-parent", "--max-parents=0", *starts).text.split())
    return None


def _look(common: str, before: Checkout | None) -> _Sighting:
    # Taken first, so that a change while git runs is noticed next time.
    stamps = {is_empty: git_folders.stamp(common, is_empty=is_empty) for is_empty in (True, False)}
    urls: dict[str, str] = {}
    rewrites: dict[str, str] = {}
    flags = {}
    # `git config` exits 1 when nothing matches.
    for entry in _ask(common, "config", "-z", "--get-regexp", _SETTINGS, allowed=(0, 1)).fields:
        name, has_value, value = entry.partition("\n")
        if name.startswith("core."):
            flags[name] = not has_value or value.lower() not in ("", "false", "no", "off", "0")
        elif name.startswith("url."):
            rewrites[value] = name.removeprefix("url.").removesuffix(".insteadof")
        elif value:
            urls.setdefault(name, value)

    def rewritten(url: str) -> str:
        start = max(filter(url.startswith, rewrites), key=len, default="")
        return rewrites.get(start, "") + url.removeprefix(start)

    main = urls.pop("remote.origin.url", None) or urls.pop(next(iter(urls), ""), None)
    # Walking a long history is slow, and its start does not change.
    roots = before["roots"] if before and before["roots"] != [] else _first_commits(common)
    spellings = [main, rewritten(main)] if main else []
    return _Sighting(
        common, stamps[roots == []], spellings, list(map(rewritten, urls.values())), roots, flags
    )


def _others(store: Store, known: dict[str, Checkout]) -> Iterator[str]:
    """Checkouts that may have changed unseen, and at the very first those in which sessions have worked."""
    yield from (checkout["folder"] for checkout in known.values())
    for folder in () if known else (layout.SESSIONS, layout.ENDED):
        placed = store.fresh().load_all(folder, _Placed).values()
        for cwd in {session["project"]: session["cwd"] for session in placed}.values():
            if cwd and "\0" not in cwd and (found := git_folders.enclosing(cwd)):
                yield found.common


def _survey(store: Store, key: str, common: str, known: dict[str, Checkout]) -> dict[str, _Sighting]:
    seen = {key: _look(common, known.get(key))}
    give_up = time.monotonic() + OTHERS_SECONDS

    def visit(folder: str) -> None:
        other = git_folders.key(folder)
        if not other or other in seen or time.monotonic() > give_up or not git_folders.opened(folder, ""):
            return
        if other not in known or not families.is_fresh(known[other], folder):
            with suppress(DiaError):
                seen[other] = _look(folder, known.get(other))
                follow(seen[other])

    def follow(sighting: _Sighting) -> None:
        if sighting.urls and not remote_scope(sighting.urls[-1]):
            visit(_remote_folder(sighting.urls[-1], sighting.common))

    follow(seen[key])
    for folder in _others(store, known):
        visit(folder)
    return seen


def _new_name(key: str, sighting: _Sighting, known: dict[str, Checkout]) -> str:
    """Its folder's scope, unless another repository had that folder before."""
    name = git_folders.local_scope(sighting.common)

    def is_restored(earlier: Checkout) -> bool:
        if earlier["remotes"] or sighting.urls:
            return False
        return not earlier["roots"] or not set(earlier["roots"]).isdisjoint(sighting.roots or ())

    here = encodable(sighting.common)
    predecessors = [each for each in known.values() if each["name"] == name or each["folder"] == here]
    if restored := next(filter(is_restored, predecessors), None):
        return restored["name"]
    return f"{name.rpartition('-')[0]}-{git_folders.checksum(key)}" if predecessors else name


def _noted_scope(store: Store, key: str, common: str) -> list[str]:
    """Stores from before these records have a checkout's last scope in their cache."""
    name = f"repo-{key.partition('-')[0]}-{git_folders.checksum(common)}"
    noted = store.load_derived(layout.CACHE, name, _Noted)
    return [noted["scope"]] if noted else []


def _recorded(store: Store, seen: dict[str, _Sighting], known: dict[str, Checkout]) -> dict[str, Checkout]:
    names = {key: checkout["name"] for key, checkout in known.items()}
    names |= {key: _new_name(key, sighting, known) for key, sighting in seen.items() if key not in known}

    def scope(url: str, common: str) -> str:
        if remote := remote_scope(url):
            return remote
        folder = _remote_folder(url, common)
        return names.get(git_folders.key(folder) or "") or git_folders.local_scope(folder)

    def record(key: str, sighting: _Sighting) -> Checkout:
        remotes = list(dict.fromkeys(scope(url, sighting.common) for url in sighting.urls))
        if key in known:
            former = known[key]["former"] + known[key]["remotes"]
        else:
            is_first_here = names[key] == git_folders.local_scope(sighting.common)
            former = _noted_scope(store, key, sighting.common) if is_first_here else []
        if len(remotes) > 1 and not re.match(r"[^/]*\.[^/]*/", remotes[0]):
            # A shorthand such as `gh:acme/app` names no host.
            former.append(remotes.pop(0))
        return {
            "folder": encodable(sighting.common),
            "stamp": sighting.stamp,
            "name": names[key],
            "remotes": remotes,
            "other_remotes": [scope(url, sighting.common) for url in sighting.other_urls],
            "former": list(dict.fromkeys(former))[-MOST_FORMER:],
            "roots": sighting.roots,
            "ignores_case": sighting.flags.get("core.ignorecase", False),
            "composes": sighting.flags.get("core.precomposeunicode", False),
        }

    return {key: record(key, sighting) for key, sighting in seen.items()}


def examine(store: Store, key: str, common: str) -> tuple[str, Families]:
    """The checkout's scope, and every family as it is now."""
    known = store.fresh().load_all(CHECKOUTS, Checkout)
    try:
        seen = _survey(store, key, common, known)
    except DiaError:
        # git is missing or slow. A scope that changed for that would hide every claim.
        earlier = [families.scope_of(known[key])] if key in known else _noted_scope(store, key, common)
        return next(iter(earlier), git_folders.local_scope(common)), families.load(store)
    with store.if_writable(), locks.named(store, families.LOCK):
        changed = _recorded(store, seen, store.fresh().load_all(CHECKOUTS, Checkout))
        return families.scope_of(changed[key]), families.rebuild(store, changed)
    changed = _recorded(store, seen, known)
    return families.scope_of(changed[key]), families.unsaved((known | changed).values())
