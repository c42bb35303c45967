"""JSON, with comments and trailing commas, edited by splicing its text."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

GAP = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
# Unlike orjson, this decoder can read one value in the middle of a text.
DECODER = json.JSONDecoder()


@dataclass
class Node:
    value: Any
    start: int
    end: int
    members: list[Member] = field(default_factory=list)


@dataclass
class Member:
    name: str | int
    start: int
    node: Node
    comma: int | None


def parse(text: str) -> Any:
    root = _root(text)
    return root and root.value


def insert(text: str, trail: Sequence[str | int], addition: dict[str, Any] | list[Any]) -> str:
    root = _root(text)
    if root is None:
        return (text and text.removesuffix("\n") + "\n") + _dump(addition, "  ", "") + "\n"
    parent = _find(root, trail)
    last = parent.members[-1] if parent.members else None
    if last and "\n" not in text[parent.start : parent.end]:
        member = _dump(addition, None, "")[1:-1]
        return _splice(text, last.node.end, last.node.end, f", {member}")

    margin = _margin(text, parent.start)
    step = (_margin(text, root.members[0].start) if root.members else "") or "  "
    if last:
        step = _margin(text, last.start).removeprefix(margin) or step
    member = _dump(addition, step, margin)[1:-1].rstrip()
    close = parent.end - 1
    at = len(text[:close].rstrip())
    if last and last.comma is not None:
        member += ","
    text = _splice(text, at, at, member if "\n" in text[at:close] else f"{member}\n{margin}")
    return _splice(text, last.node.end, last.node.end, ",") if last and last.comma is None else text


def replace(text: str, trail: Sequence[str | int], value: Any) -> str:
    node = _find(_root(text), trail)
    return _splice(text, node.start, node.end, _dump(value, None, ""))


def delete(text: str, trail: Sequence[str | int]) -> str:
    parent = _find(_root(text), trail[:-1])
    member = _member(parent, trail[-1])
    start, end = member.start, member.node.end
    if len(parent.members) == 1 and not (text[parent.start + 1 : start] + text[end : parent.end - 1]).strip():
        return _splice(text, parent.start + 1, parent.end - 1, "")

    if member.comma is not None:
        text = _splice(text, member.comma, member.comma + 1, "")
    before, after = text[:start].rstrip(" \t"), text[end:].lstrip(" \t")
    if not before.endswith("\n"):
        text = before + text[end:]
    elif after.startswith(("\n", "\r\n")):
        text = before + after.partition("\n")[2]
    else:
        text = text[:start] + after
    if member.comma is None and len(parent.members) > 1 and (comma := parent.members[-2].comma):
        text = _splice(text, comma, comma + 1, "")
    return text


def _root(text: str) -> Node | None:
    start = _skip(text, 0)
    if start == len(text):
        return None
    root = _node(text, start)
    if (rest := _skip(text, root.end)) != len(text):
        raise json.JSONDecodeError("Extra data", text, rest)
    return root


def _node(text: str, start: int) -> Node:
    close = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if close is None:
        value, end = DECODER.raw_decode(text, start)
        return Node(value, start, end)

    members: list[Member] = []
    at = _skip(text, start + 1)
    while not text.startswith(close, at):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError(f"Expecting ',' or '{close}'", text, at)
        name, value_start = _name(text, at) if close == "}" else (len(members), at)
        node = _node(text, value_start)
        after = _skip(text, node.end)
        comma = after if text.startswith(",", after) else None
        members.append(Member(name, at, node, comma))
        at = after if comma is None else _skip(text, comma + 1)
    values = {member.name: member.node.value for member in members}
    return Node(values if close == "}" else list(values.values()), start, at + 1, members)


def _name(text: str, start: int) -> tuple[str, int]:
    if not text.startswith('"', start):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, start)
    name, end = DECODER.raw_decode(text, start)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return name, _skip(text, colon + 1)


def _skip(text: str, at: int) -> int:
    gap = GAP.match(text, at)
    assert gap
    return gap.end()


def _find(node: Node | None, trail: Sequence[str | int]) -> Node:
    assert node
    for name in trail:
        node = _member(node, name).node
    return node


def _member(parent: Node, name: str | int) -> Member:
    # Of two members with one name, hosts read the last.
    return next(member for member in reversed(parent.members) if member.name == name)


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _dump(value: Any, step: str | None, margin: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + margin)


def _splice(text: str, start: int, end: int, new: str) -> str:
    return text[:start] + new + text[end:]
