"""The graph of what was declared: tasks, their dependencies, claims and paths. No I/O."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypedDict

from dia.core.sessions.repo import Repo
from dia.core.work import claims, ledger
from dia.core.work.claims import Claim, Target
from dia.core.work.ledger import Task


class TaskNode(TypedDict):
    id: str
    kind: Literal["task"]
    label: str
    status: str
    owner: str | None
    blocked_by: list[str]


class OtherNode(TypedDict):
    id: str
    kind: Literal["session", "path"]
    label: str


EdgeKind = Literal["depends_on", "touches", "claims"]
Edge = TypedDict("Edge", {"from": str, "to": str, "kind": EdgeKind, "source": Literal["declared"]})


class Graph(TypedDict):
    schema: int
    nodes: list[TaskNode | OtherNode]
    edges: list[Edge]
    cycles: list[list[str]]


def circles(waits_on: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Each group whose members all wait on each other. Tarjan's algorithm, with no recursion."""
    order: dict[str, int] = {}
    lowest: dict[str, int] = {}
    unplaced: list[str] = []
    groups = []

    def enter(node: str) -> tuple[str, Iterator[str], int]:
        order[node] = lowest[node] = len(order)
        unplaced.append(node)
        return node, (other for other in waits_on[node] if other in waits_on), len(unplaced) - 1

    for start in waits_on:
        path = [] if start in order else [enter(start)]
        while path:
            node, others, depth = path[-1]
            if (other := next(others, None)) is not None:
                if other not in order:
                    path.append(enter(other))
                elif other in lowest:
                    lowest[node] = min(lowest[node], order[other])
                continue
            path.pop()
            if lowest[node] < order[node]:
                lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[node])
                continue
            group, unplaced[depth:] = unplaced[depth:], []
            for member in group:
                del lowest[member]
            if len(group) > 1 or node in waits_on[node]:
                groups.append(sorted(group))
    return sorted(groups)


def closing_links(links: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
    """Links without which there is no circle. Of a simple ring, that is the last one given."""
    onward: dict[str, list[str]] = {}
    for start, end in links:
        onward.setdefault(start, []).append(end)
    closing, visited = set(), set()
    for root in (links[-1][1], *onward) if links else ():
        # In the order of the walk, each with the ends that it has still to try.
        path = {} if root in visited else {root: iter(onward.get(root, ()))}
        visited.add(root)
        while path:
            node = next(reversed(path))
            if (other := next(path[node], None)) is None:
                del path[node]
            elif other in path:
                closing.add((node, other))
            elif other not in visited:
                visited.add(other)
                path[other] = iter(onward.get(other, ()))
    return closing


def task_cycles(tasks: Iterable[Task]) -> list[list[str]]:
    return circles({task["id"]: task["deps"] for task in tasks if ledger.is_unfinished(task)})


def _around(focus: Task, tasks: list[Task], held: list[Claim], where: Repo) -> tuple[list[Task], list[Claim]]:
    near: list[Task] = [
        task if task is focus else task | {"deps": [], "touches": []}
        for task in tasks
        if task is focus or task["id"] in focus["deps"]
    ]
    is_here = focus["scope"] is None or where.owns(focus["scope"])
    covering = [
        claim
        for claim in held
        if (where.owns(claim["scope"]) if is_here else claim["scope"] == focus["scope"])
        and any(claims.meets(claim, Target(path, True), where.fold) for path in focus["touches"])
    ]
    return near, covering


def build(
    tasks: list[Task],
    held: list[Claim],
    where: Repo,
    name_of: Callable[[str], str],
    focus: Task | None = None,
) -> Graph:
    cycles = [cycle for cycle in task_cycles(tasks) if not focus or focus["id"] in cycle]
    if focus:
        tasks, held = _around(focus, tasks, held, where)

    def path_id(path: str, path_scope: str | None) -> str:
        path = path.rstrip("/")
        return (
            f"path:{path}" if path_scope is None or where.owns(path_scope) else f"path:{path_scope}//{path}"
        )

    drawn = {task["id"] for task in tasks}
    links: list[tuple[str, str, EdgeKind]] = []
    for task in tasks:
        links += [(f"task:{task['id']}", f"task:{dep}", "depends_on") for dep in task["deps"] if dep in drawn]
        links += [(f"task:{task['id']}", path_id(path, task["scope"]), "touches") for path in task["touches"]]
    links += sorted((f"session:{c['holder']}", path_id(c["path"], c["scope"]), "claims") for c in held)
    people = {claim["holder"] for claim in held} | {task["owner"] for task in tasks if task["owner"]}
    paths = {target for _, target, kind in links if kind != "depends_on"}
    nodes: list[TaskNode | OtherNode] = [
        TaskNode(
            id=f"task:{task['id']}",
            kind="task",
            label=task["title"],
            status=task["status"],
            owner=task["owner"],
            blocked_by=task["blocked_by"],
        )
        for task in tasks
    ]
    nodes += [OtherNode(id=f"session:{who}", kind="session", label=name_of(who)) for who in sorted(people)]
    nodes += [OtherNode(id=path, kind="path", label=path.removeprefix("path:")) for path in sorted(paths)]
    return {
        "schema": 1,
        "nodes": nodes,
        "edges": [
            {"from": a, "to": b, "kind": kind, "source": "declared"} for a, b, kind in dict.fromkeys(links)
        ],
        "cycles": [[f"task:{task_id}" for task_id in cycle] for cycle in cycles],
    }
