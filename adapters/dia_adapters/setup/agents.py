"""An agent's Markdown file, in opencode's form or in Claude Code's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from dia import front_matter
from dia_adapters.setup.needs import File, Need

SHARED_FIELDS = ("name", "description", "tools", "model", "color")
CLAUDE_FIELDS = (
    *("disallowedTools", "permissionMode", "maxTurns", "skills", "mcpServers", "hooks", "memory"),
    *("background", "effort", "isolation", "initialPrompt"),
)
OPENCODE_FIELDS = (
    *("mode", "permission", "permissions", "temperature", "top_p", "steps", "maxSteps", "hidden", "disable"),
    *("variant", "options", "prompt"),
)
# Claude Code's tools, by the name of opencode's permission for them.
TOOLS = {
    "read": ("Read",),
    "edit": ("Edit", "Write", "NotebookEdit", "MultiEdit"),
    "bash": ("Bash",),
    "glob": ("Glob",),
    "grep": ("Grep",),
    "list": ("LS",),
    "lsp": ("LSP",),
    "webfetch": ("WebFetch",),
    "websearch": ("WebSearch",),
    "task": ("Agent", "Task"),
    "todowrite": ("TodoWrite",),
    "skill": ("Skill",),
    "question": ("AskUserQuestion",),
}
# opencode's other names for those permissions, in its `tools` and in its second line.
_RENAMED = {"write": "edit", "patch": "edit", "multiedit": "edit", "shell": "bash", "subagent": "task"}
_ACTIONS = ("allow", "ask", "deny")

# For each tool, what to do, or what to do for each pattern. Of the entries that match, the last holds.
Permission = dict[str, str | dict[str, str]]


@dataclass(frozen=True)
class Rendering:
    """A persona as one host needs it."""

    needs: Sequence[Need]
    # How to start the host with it.
    start: str
    # What did not carry over.
    notes: Sequence[str] = ()
    # What the host will run or allow unasked, shown for consent.
    runs: Sequence[str] = ()
    is_selectable: bool = True


@dataclass(frozen=True)
class Agent:
    content: bytes
    fields: Mapping[str, Any]
    text: str
    # Whether every host reads these fields from the content as it is.
    is_regular: bool

    @property
    def is_restricted(self) -> bool:
        limiting = ("tools", "disallowedTools", "permission", "permissions", "permissionMode", "hooks")
        return any(self.fields.get(name) is not None for name in limiting)

    def with_fields(self, fields: Mapping[str, Any]) -> bytes:
        if self.is_regular and fields == self.fields:
            return self.content
        # JSON is YAML too.
        lines = (f"{name}: {as_json(value)}\n" for name, value in fields.items())
        return f"---\n{''.join(lines)}---\n{self.text}".encode()

    def tool_list(self, name: str) -> list[str] | None:
        """Claude Code's `tools` or `disallowedTools`."""
        value = self.fields.get(name)
        if value is None or (name == "tools" and isinstance(value, dict)):
            return None
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise bad_field(name, "a list of tools")
        return [tool for item in items for tool in re.findall(r"[\w*.-]+(?:\([^)]*\))?", item)]

    def permission(self) -> Permission:
        """opencode's `tools`, `permission` and `permissions` together, in the form that both lines obey."""
        found: Permission = {}
        if isinstance(tools := self.fields.get("tools"), dict):
            if not all(isinstance(value, bool) for value in tools.values()):
                raise bad_field("tools", "true or false for each tool")
            denied = {_RENAMED.get(tool, tool) for tool, is_on in tools.items() if not is_on}
            names = (_RENAMED.get(tool, tool) for tool in tools)
            found = {str(name): "deny" if name in denied else "allow" for name in names}
        for name in ("permissions", "permission"):
            if (value := self.fields.get(name)) is not None:
                found |= _from_rules(value) if isinstance(value, list) else _checked(name, value)
        return found


def as_json(value: Any) -> str:
    return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS).decode()


def bad_field(name: str, rule: str) -> ValueError:
    return ValueError(f'needs {rule} in "{name}"')


def _checked(name: str, value: Any) -> Permission:
    if value in _ACTIONS:
        return {"*": value}
    rules = value.values() if isinstance(value, dict) else [None]
    actions = (action for rule in rules for action in (rule.values() if isinstance(rule, dict) else [rule]))
    if not all(action in _ACTIONS for action in actions):
        raise bad_field(name, "allow, ask or deny for each tool")
    return dict(value)


def _from_rules(rules: list[Any]) -> Permission:
    """opencode 2's list, which opencode 1 would send to the model and not obey."""
    found: dict[str, dict[str, str]] = {}
    for rule in rules:
        if not isinstance(rule, dict) or rule.get("effect") not in _ACTIONS or "action" not in rule:
            raise bad_field("permissions", "an action and an effect for each rule")
        tool, pattern = _RENAMED.get(str(rule["action"]), str(rule["action"])), str(rule.get("resource", "*"))
        if tool == pattern == "*":
            found.clear()
        patterns = {} if pattern == "*" else found.get(tool, {})
        found.pop(tool, None)
        patterns.pop(pattern, None)
        found[tool] = patterns | {pattern: rule["effect"]}
    return {tool: patterns["*"] if list(patterns) == ["*"] else patterns for tool, patterns in found.items()}


def parse(content: bytes) -> Agent:
    """Raises ValueError, with words that go on from the file's name."""
    try:
        block, text = front_matter.split(front_matter.decoded(content))
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8") from None
    except ValueError as error:
        raise ValueError(f"has bad front matter: {error}") from None
    if block is None:
        return Agent(content, {}, text, True)
    try:
        return Agent(content, front_matter.fields(block), text, content.startswith((b"---\n", b"---\r\n")))
    except ValueError as error:
        known = (*SHARED_FIELDS, *CLAUDE_FIELDS, *OPENCODE_FIELDS)
        fields = front_matter.loose_fields(block, known)
        # An indented field would have been taken for a part of the one above it.
        lost = [name for name in ("tools", "disallowedTools", "permission") if name not in fields]
        if (
            not fields
            or re.search(r"[\x00-\x08\x0b-\x1f]", block)
            or len(block) > front_matter.LONGEST
            or re.search(rf"(?m)^\s+({'|'.join(lost)}):", block)
        ):
            raise ValueError(f"has bad front matter: {error}") from None
        return Agent(content, fields, text, False)


def from_entry(entry: Sequence[File]) -> Agent:
    if [file.path for file in entry] != [Path()]:
        raise ValueError("must be one Markdown file")
    return parse(entry[0].content)


def left_out(host: str, agent: Agent, kept: Mapping[str, Any], converted: Sequence[str]) -> list[str]:
    given = (name for name, value in agent.fields.items() if value not in (None, "inherit"))
    lost = [name for name in given if name not in kept and name not in converted]
    return [f"Left out for {host}, which cannot read them: {', '.join(lost)}."] if lost else []
