"""`dia graph`."""

import re

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.text import one_line
from dia.core.sessions import sessions
from dia.core.work import claims, tasks
from dia.core.work.graph import Graph, OtherNode, TaskNode, build

CYCLE_EXIT = 3
DEEPEST_INDENT = 12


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
    roots.sort(key=lambda key: (nodes[key]["kind"] != "task", key in waited_for))
    lines, unfolded = [], set()
    for root in roots:
        pending = [] if root in unfolded else [(root, 0)]
        while pending:
            key, depth = pending.pop()
            node, start = nodes[key], "  " * min(depth, DEEPEST_INDENT)
            if node["kind"] == "task":
                owner = f" ({one_line(nodes['session:' + node['owner']]['label'])})" if node["owner"] else ""
                again = " (see above)" * (key in unfolded and key in below)
                lines.append(f"{start}{'needs ' * bool(depth)}{key[5:]} {_caption(node)}{owner}{again}")
            elif node["kind"] == "session":
                lines.append(f"{_caption(node)} ({key[8:]})")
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


def graph(call: Call, *, task: str | None = None, form: str = "tree") -> Output[Graph]:
    store, call.as_json = call.store, call.as_json or form == "json"
    every_task = tasks.around(store, task) if task else tasks.listed(store, finished=True)
    focus = next((each for each in every_task if each["id"] == task), None)

    def name_of(session_id: str) -> str:
        session = sessions.get(store, session_id)
        return session["display_name"] if session else session_id

    drawn = build(every_task, claims.read(store), call.repo.scope, name_of, focus)
    draw = {"dot": _dot, "mermaid": _mermaid}.get(form, tree)
    return Output(drawn, lambda: draw(drawn), exit_code=CYCLE_EXIT if drawn["cycles"] else 0)
