"""`dia graph`."""

import re

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base import times
from dia.core.base.text import one_line, plural
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.work import claims, ledger, ready, tasks
from dia.core.work.graph import Graph, OtherNode, TaskNode, build
from dia.core.work.ledger import Task

CYCLE_EXIT = 3
DEEPEST_INDENT = 12
LATEST_FINISHED = 20


def _caption(node: TaskNode | OtherNode) -> str:
    status = f" [{node['status']}]" if node["kind"] == "task" else ""
    return one_line(node["label"]) + status


def _dot(drawn: Graph) -> str:
    def quote(text: str) -> str:
        return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("&", "&amp;") + '"'

    names = {node["id"]: f"n{number}" for number, node in enumerate(drawn["nodes"])}
    shapes = {"task": "box", "session": "ellipse", "path": "note"}
    lines = [
        f"  {names[node['id']]} [id={quote(one_line(node['id']))}, label={quote(_caption(node))}, "
        f"shape={shapes[node['kind']]}];"
        for node in drawn["nodes"]
    ]
    lines += [
        f"  {names[edge['from']]} -> {names[edge['to']]} [label={edge['kind']}];" for edge in drawn["edges"]
    ]
    return "\n".join(["digraph dia {", *lines, "}"])


def _mermaid(drawn: Graph) -> str:
    def quote(text: str) -> str:
        return '"' + (re.sub(r"[^\w ,./-]", lambda match: f"#{ord(match[0])};", text) or " ") + '"'

    names = {node["id"]: f"n{number}" for number, node in enumerate(drawn["nodes"])}
    shapes = {"task": "[{}]", "session": "([{}])", "path": "[/{}/]"}
    lines = [
        f"  {names[node['id']]}{shapes[node['kind']].format(quote(_caption(node)))}"
        for node in drawn["nodes"]
    ]
    lines += [f"  {names[edge['from']]} -->|{edge['kind']}| {names[edge['to']]}" for edge in drawn["edges"]]
    return "\n".join(["flowchart LR", *lines])


def tree(drawn: Graph) -> str:
    """Each task above what it waits for. A task is unfolded once."""
    nodes = {node["id"]: node for node in drawn["nodes"]}
    below: dict[str, list[str]] = {}
    claimers: dict[str, list[str]] = {}
    for edge in drawn["edges"]:
        below.setdefault(edge["from"], []).append(edge["to"])
        if edge["kind"] == "claims":
            claimers.setdefault(edge["to"], []).append(one_line(nodes[edge["from"]]["label"]))
    waited_for = {edge["to"] for edge in drawn["edges"]}
    roots = [key for key, node in nodes.items() if node["kind"] == "task" or key in below]
    finished = {n["id"] for n in drawn["nodes"] if n["kind"] == "task" and n["status"] in ledger.FINISHED}
    roots.sort(key=lambda key: (key in finished, nodes[key]["kind"] != "task", key in waited_for))
    lines, unfolded = [], set()
    for root in roots:
        pending = [] if root in unfolded else [(root, 0)]
        while pending:
            key, depth = pending.pop()
            node, start = nodes[key], "  " * min(depth, DEEPEST_INDENT)
            if node["kind"] == "task":
                owner = f" ({one_line(nodes['session:' + node['owner']]['label'])})" if node["owner"] else ""
                again = " (see above)" if key in unfolded and key in below else ""
                needs = "needs " if depth else ""
                lines.append(f"{start}{needs}{key[5:]} {_caption(node)}{owner}{again}")
            elif node["kind"] == "session":
                lines.append(_caption(node))
            elif nodes[root]["kind"] == "session":
                lines.append(f"{start}claims {_caption(node)}")
            else:
                held = f" (claimed by {', '.join(claimers[key])})" if key in claimers else ""
                lines.append(f"{start}touches {_caption(node)}{held}")
            if key not in unfolded:
                unfolded.add(key)
                pending += [(child, depth + 1) for child in reversed(below.get(key, []))]
    for cycle in drawn["cycles"]:
        ids = [key[5:] for key in cycle]
        inside = ",".join(key[5:] for key in below.get(cycle[0], []) if key in cycle) or "ID"
        lines.append(f"⚠ cycle: {', '.join(ids)}. To break it: dia task unlink {ids[0]} --depends {inside}")
    return "\n".join(lines) or "No tasks and no claims."


def _tasks(call: Call, everything: bool) -> tuple[list[Task], int]:
    """The open ones, the latest finished ones and what those wait for; and how many more have finished."""
    from dia.search import history

    store, here, belongs = call.store, call.repo, ready.belonging(call.repo)
    opened = {task["id"]: task for task in tasks.listed(store)}
    chosen = {key: t for key, t in opened.items() if everything or belongs(t["scope"], t["folder"])}
    finished, count = history.finished_tasks(
        store, None if everything else here, None if everything else LATEST_FINISHED
    )
    # A task of another repository may hold one of these up, or be in a circle with it.
    pending = list(chosen.values())
    for task in pending:
        beyond = {dep: opened[dep] for dep in task["deps"] if dep in opened and dep not in chosen}
        chosen |= beyond
        pending += beyond.values()
    missing = {dep for task in pending for dep in task["deps"]} - chosen.keys() - {t["id"] for t in finished}
    needed = list(history.tasks(store, missing).values()) if missing else []
    chosen |= {task["id"]: ledger.derive(task, {}) for task in (*reversed(finished), *needed)}
    count -= len(finished) + sum(belongs(task["scope"], task["folder"]) for task in needed)
    return sorted(chosen.values(), key=lambda task: times.instant(task["created_at"])), count


def graph(
    call: Call, *, task: str | None = None, form: str = "tree", everything: bool = False
) -> Output[Graph]:
    store, call.as_json = call.store, call.as_json or form == "json"
    # JSON for a program is whole.
    everything = everything or (call.as_json and not call.is_bounded)
    held, focus, left_out = claims.read(store), None, 0
    if task:
        task_id, chosen = tasks.get(store, task)["id"], tasks.around(store, task)
        focus = next(each for each in chosen if each["id"] == task_id)
    else:
        chosen, left_out = _tasks(call, everything)
        held = [claim for claim in held if everything or call.repo.owns(claim["scope"])]
    if left_out > 0:
        store.note(f"{plural(left_out, 'earlier finished task')} left out; --all draws everything")

    # The owners of old tasks can be thousands, and one pass over their folder is quicker.
    owners = {each["owner"] for each in chosen if each["owner"]}
    ended = store.load_all(layout.ENDED, Session, keys=owners)

    def name_of(session_id: str) -> str:
        session = ended.get(session_id) or sessions.get_or_blank(store, session_id)
        # In JSON the address is in the node's id.
        return (
            addresses.title(session) or addresses.short(session) if call.as_json else addresses.label(session)
        )

    drawn = build(chosen, held, call.repo, name_of, focus)
    draw = {"dot": _dot, "mermaid": _mermaid}.get(form, tree)
    return Output(drawn, lambda: draw(drawn), exit_code=CYCLE_EXIT if drawn["cycles"] else 0)
