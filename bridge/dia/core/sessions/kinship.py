"""Which checkouts are clones of one repository. No I/O.

Neither fact decides alone. One remote has many spellings, and unrelated projects that were started from
one template share their first commit.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

from dia.core.sessions.families import Checkout, Family

Roots = frozenset[str]


def _current(checkout: Checkout) -> list[str]:
    return [*checkout["remotes"], checkout["name"]]


def _roots(checkouts: Iterable[Checkout]) -> Roots:
    return frozenset(root for checkout in checkouts for root in checkout["roots"] or ())


def _is_alias(host: str, other: str) -> bool:
    """`work`, `github.com-work` and `work.github.com` are how people name hosts in their ssh config."""
    return not re.search(r"\.([a-z]+|\d+)$", host) or host.endswith(f".{other}")


def _are_one_remote(a: str, a_roots: Roots, b: str, b_roots: Roots) -> bool:
    """For two scopes with different hosts or paths."""
    # Azure's https paths have a `_git` that its ssh paths lack.
    (a_host, *a_path), (b_host, *b_path) = (name.replace("/_git/", "/").split("/") for name in (a, b))
    if a_roots and b_roots:
        # Over one protocol a server may put more in front, as in /srv/git/app.
        shared = min(len(a_path), len(b_path))
        return a_path[-shared:] == b_path[-shared:] and not a_roots.isdisjoint(b_roots)
    return a_path == b_path and len(a_path) > 1 and (_is_alias(a_host, b_host) or _is_alias(b_host, a_host))


def _respelt(checkouts: list[Checkout]) -> Iterator[tuple[str, str]]:
    """Pairs of scopes that spell one remote."""
    users: dict[str, dict[str, list[Checkout]]] = defaultdict(lambda: defaultdict(list))
    for checkout in checkouts:
        for remote in checkout["remotes"]:
            if "/" in remote:
                users[remote.rpartition("/")[2]][remote].append(checkout)
    for namesakes in users.values():
        roots = {remote: _roots(each) for remote, each in namesakes.items()}
        yield from ((a, b) for a, b in combinations(roots, 2) if _are_one_remote(a, roots[a], b, roots[b]))


def _clones(checkouts: list[Checkout]) -> list[list[Checkout]]:
    """Groups them by what they are called now."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = leaders[above]
            name = above
        return name

    links = [(checkout["name"], remote) for checkout in checkouts for remote in checkout["remotes"]]
    for a, b in (*links, *_respelt(checkouts)):
        leaders[leader(a)] = leader(b)
    groups = defaultdict(list)
    for checkout in checkouts:
        groups[leader(checkout["name"])].append(checkout)
    return list(groups.values())


def _telling_first(name: str) -> tuple[bool, bool, str]:
    return "/" not in name, _is_alias(name.partition("/")[0], ""), name


def families(checkouts: list[Checkout]) -> list[Family]:
    """A checkout that changed its remote, or is a fork, still meets those that use the other remote.

    That goes no further: two projects that each left one template's remote do not meet.
    """
    groups = _clones(checkouts)
    current = [{name for checkout in group for name in _current(checkout)} for group in groups]
    roots = [_roots(group) for group in groups]
    group_of = {name: index for index, names in enumerate(current) for name in names}
    namesakes = defaultdict(list)
    for name in group_of:
        namesakes[name.rpartition("/")[2]].append(name)

    def users(name: str, history: Roots) -> set[int]:
        """The groups that go by this scope now, however they spell it."""
        return {
            group_of[other]
            for other in namesakes.get(name.rpartition("/")[2], ())
            if other == name or _are_one_remote(name, history, other, roots[group_of[other]])
        }

    former: list[set[str]] = [set() for _ in groups]
    neighbours: list[set[int]] = [set() for _ in groups]
    for index, group in enumerate(groups):
        history = roots[index]
        for checkout in group:
            for name in (*checkout["former"], *checkout["other_remotes"]):
                others = users(name, history)
                relatives = {other for other in others if history & roots[other]}
                if name in checkout["former"]:
                    relatives |= {other for other in others if not (history and roots[other])}
                    # A later remote with another history was a slip, and brings none of that one's tasks.
                    if relatives == others or name == checkout["former"][0]:
                        former[index].add(name)
                for other in relatives:
                    neighbours[index].add(other)
                    neighbours[other].add(index)
    return [
        {
            "current": sorted(current[index], key=_telling_first),
            "also": sorted(
                former[index].union(*(current[other] | former[other] for other in neighbours[index]))
                - current[index]
            ),
            "ignores_case": any(checkout["ignores_case"] for checkout in group),
            "composes": any(checkout["composes"] for checkout in group),
        }
        for index, group in enumerate(groups)
    ]
