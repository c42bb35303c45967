"""Which stored scopes mean one repository.

A checkout is one git folder with its worktrees. A family is the checkouts that are clones of one
repository. Claims, tasks and sessions keep the scope that their checkout had when they were written, so
a family answers to several.
"""

from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from dia.core.sessions import git_folders
from dia.core.store import layout, locks
from dia.core.store.store import Store

CHECKOUTS = (*layout.COLLAB, "repos")
LOCK = "repos"
_DERIVED = "families"
_DERIVED_LIMIT = 16 << 20


class Checkout(TypedDict):
    folder: str
    stamp: str
    # Its scope while it has no remote.
    name: str
    # The scopes of `origin`, or else of the first remote: as it is written, and after `insteadOf`.
    remotes: list[str]
    other_remotes: list[str]
    # Oldest first.
    former: list[str]
    # Its first commits. None where they are not known, as in a shallow clone.
    roots: list[str] | None
    ignores_case: bool
    composes: bool


class Family(TypedDict):
    # What its checkouts are called now, the most telling first.
    current: list[str]
    # The other scopes that it answers to.
    also: list[str]
    ignores_case: bool
    composes: bool


class _Derived(TypedDict):
    families: list[Family]


class Kin(NamedTuple):
    """What one scope stands for."""

    shown: str
    names: frozenset[str]
    ignores_case: bool = False
    composes: bool = False

    def fold(self, path: str) -> str:
        """The same for all spellings that the file system takes for one file."""
        if self.ignores_case:
            path = path.lower()
        if self.composes and not path.isascii():
            import unicodedata

            path = unicodedata.normalize("NFC", path)
        return path


class Families:
    def __init__(self, families: list[Family]) -> None:
        self._families = families
        self._found: dict[str, Kin] = {}

    def kin(self, scope: str) -> Kin:
        if scope not in self._found:
            found = [family for family in self._families if scope in family["current"]]
            found = found or [family for family in self._families if scope in family["also"]]
            self._found[scope] = Kin(
                next((name for family in found for name in family["current"]), scope),
                frozenset([scope]).union(*(family["current"] + family["also"] for family in found)),
                any(family["ignores_case"] for family in found),
                any(family["composes"] for family in found),
            )
        return self._found[scope]

    def meet(self, a: str | None, b: str | None) -> bool:
        """Whether two stored scopes are one repository."""
        if a is None or b is None:
            return a == b
        return a == b or b in self.kin(a).names or a in self.kin(b).names

    def shown(self, scope: str) -> str:
        """One name for each repository."""
        return self.kin(scope).shown


def scope_of(checkout: Checkout) -> str:
    return next(iter(checkout["remotes"]), checkout["name"])


def is_fresh(checkout: Checkout, common: str) -> bool:
    return checkout["stamp"] == git_folders.stamp(common, is_empty=checkout["roots"] == [])


def _grouped(checkouts: Iterable[Checkout]) -> list[Family]:
    from dia.core.sessions import kinship

    return kinship.families(list(checkouts))


def rebuild(store: Store, changed: dict[str, Checkout]) -> Families:
    """Saves these checkouts, and groups all anew. Hold the lock."""
    # Without the derived file, whoever comes after a crash groups them.
    store.remove(layout.CACHE, f"{_DERIVED}.json")
    for key, checkout in changed.items():
        store.save(CHECKOUTS, key, checkout)
    found = _grouped(store.load_all(CHECKOUTS, Checkout).values())
    store.save_derived(layout.CACHE, _DERIVED, {"families": found})
    return Families(found)


def unsaved(checkouts: Iterable[Checkout]) -> Families:
    """For a store that cannot be written."""
    return Families(_grouped(checkouts))


def load(store: Store) -> Families:
    if derived := store.load_derived(layout.CACHE, _DERIVED, _Derived, _DERIVED_LIMIT):
        return Families(derived["families"])
    if not store.keys(CHECKOUTS):
        return Families([])
    with store.if_writable(), locks.named(store, LOCK):
        return rebuild(store, {})
    return unsaved(store.load_all(CHECKOUTS, Checkout).values())
