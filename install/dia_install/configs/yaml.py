"""YAML, edited by splicing its text, since writing it out again would change the user's layout."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import orjson
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode


class Constructor(SafeConstructor):
    """Reads a host's own tags, such as `!!js`, as inert text."""


Constructor.add_constructor(None, lambda _, node: f"{node.tag} {node.value}")


def parse(text: str) -> Any:
    reader = _yaml()
    reader.Constructor = Constructor
    try:
        return reader.load(text)
    except MarkedYAMLError as error:
        # The library's whole message quotes the file, which may hold secrets.
        problem = error.problem.partition(" with value ")[0]
        raise ValueError(f"{problem} at line {error.problem_mark.line + 1}") from error
    except (YAMLError, LookupError, TypeError) as error:
        raise ValueError("it holds a character or a tagged value that YAML forbids") from error


def insert(text: str, trail: Sequence[str | int], addition: dict[str, Any] | list[Any]) -> str:
    if parse(text) is None:
        return _ended(text) + _block(addition)
    parent = _find(text, trail)
    if not parent.flow_style:
        at = parent.end_mark.index
        if at < len(text):
            at = _line_start(text, at)
        column = _member_start(text, parent, 0) - _line_start(text, _member_start(text, parent, 0))
        return _ended(text[:at]) + textwrap.indent(_block(addition), " " * column) + text[at:]
    if not trail and not parent.value:
        before, after = text[: parent.start_mark.index], text[parent.end_mark.index :]
        return _ended(before + after.lstrip(" ").removeprefix("\n")) + _block(addition)
    at = _end(parent.value[-1]) if parent.value else parent.end_mark.index - 1
    return text[:at] + (", " if parent.value else "") + _flow(addition)[1:-1] + text[at:]


def replace(text: str, trail: Sequence[str | int], value: Any) -> str:
    node = _find(text, trail)
    return text[: node.start_mark.index] + _flow(value) + text[_end(node) :]


def delete(text: str, trail: Sequence[str | int]) -> str:
    parent = _find(text, trail[:-1])
    position = _position(parent, trail[-1])
    start, end = _member_start(text, parent, position), _end(parent.value[position])
    if parent.flow_style:
        if position:
            return text[: _end(parent.value[position - 1])] + text[end:]
        return text[:start] + text[end:].lstrip().removeprefix(",").lstrip(" ")

    first = _line_start(text, start)
    last = text.find("\n", end - 1) + 1 or len(text)
    kept = [line for line in text[first:last].splitlines(keepends=True) if line.lstrip().startswith("#")]
    if len(parent.value) == 1:
        margin = " " * (start - first + 1 if trail[:-1] else 0)
        kept.append(margin + ("{}" if isinstance(parent, MappingNode) else "[]") + "\n")
    return text[:first] + "".join(kept) + text[last:]


def _yaml() -> YAML:
    return YAML(typ="safe", pure=True)


def _find(text: str, trail: Sequence[str | int]) -> Any:
    node = _yaml().compose(text)
    for name in trail:
        member = node.value[_position(node, name)]
        node = member if isinstance(name, int) else member[1]
    return node


def _position(parent: Any, name: str | int) -> int:
    return name if isinstance(name, int) else [key.value for key, _ in parent.value].index(name)


def _member_start(text: str, parent: Any, position: int) -> int:
    member = parent.value[position]
    start: int = (member[0] if isinstance(member, tuple) else member).start_mark.index
    return start if parent.flow_style or isinstance(member, tuple) else text.rfind("-", 0, start)


def _end(member: Any) -> int:
    """Where the last value of a member ends. A block's own end mark lies past the comments that follow it."""
    node = member[1] if isinstance(member, tuple) else member
    return (
        int(node.end_mark.index) if isinstance(node, ScalarNode) or node.flow_style else _end(node.value[-1])
    )


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _ended(text: str) -> str:
    return text and text.removesuffix("\n") + "\n"


def _flow(value: Any) -> str:
    return orjson.dumps(value).decode()


def _block(value: Any) -> str:
    writer = YAML()
    writer.width = 1 << 20
    out = io.StringIO()
    writer.dump(value, out)
    return out.getvalue()
