"""A persona as an opencode agent: one Markdown file, which both lines read.

opencode 1 does not start at all while one agent has a field that it cannot read.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from dia_adapters.hosts.opencode.setup import config_folder
from dia_adapters.setup import agents
from dia_adapters.setup.agents import TOOLS, Agent, Permission, Rendering
from dia_adapters.setup.needs import File, Key, Places

RESERVED: tuple[str, ...] = ("build", "plan", "general", "explore", "title", "summary", "compaction")

AGENT = """\
---
description: Say here when to choose {id}
mode: primary
---

You are {id}. Replace this text with what you do and how you do it.
"""


_COLOURS = {
    **{name: name for name in ("primary", "secondary", "accent", "success", "warning", "error", "info")},
    "red": "#ef4444",
    "orange": "#f97316",
    "yellow": "#eab308",
    "green": "#22c55e",
    "cyan": "#06b6d4",
    "blue": "#3b82f6",
    "purple": "#a855f7",
    "magenta": "#d946ef",
    "pink": "#ec4899",
}
# What each field must hold.
_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "mode": ("primary, subagent or all", lambda value: value in ("primary", "subagent", "all")),
    "options": ("a map", lambda value: isinstance(value, dict)),
    **dict.fromkeys(("description", "variant", "prompt"), ("text", lambda value: isinstance(value, str))),
    **dict.fromkeys(("temperature", "top_p"), ("a number", lambda value: type(value) in (int, float))),
    **dict.fromkeys(("hidden", "disable"), ("true or false", lambda value: isinstance(value, bool))),
    **dict.fromkeys(("steps", "maxSteps"), ("a count", lambda value: type(value) is int and value > 0)),
}
_WITHOUT_PATTERNS = ("todowrite", "question", "webfetch", "websearch", "doom_loop")
# opencode names an MCP server's tools SERVER_TOOL.
_MCP_TOOLS = "*_*"
# Collections describe their agents with these, and no provider takes them.
_CATALOGUE = ("id", "category", "type", "version", "author", "license", "dependencies", "tags")
_CONVERTED = ("name", "tools", "disallowedTools", "permissions", "maxTurns")


def _mcp_name(tool: str) -> str:
    server, _, name = tool.removeprefix("mcp__").partition("__")
    return f"{server}_{name or '*'}"


def _limits_of_claude(agent: Agent) -> Permission:
    """Nothing is allowed outright, since that would override what the person has set to ask or deny."""
    found: Permission = {}
    if (allowed := agent.tool_list("tools")) is not None and "*" not in allowed:
        names = {tool.partition("(")[0].lower() for tool in allowed}
        found = {name: "deny" for name, tools in TOOLS.items() if names.isdisjoint(map(str.lower, tools))}
        found[_MCP_TOOLS] = "deny"
        found |= {_mcp_name(tool): "ask" for tool in allowed if tool.startswith("mcp__")}
        commands = [match[1] for tool in allowed if (match := re.fullmatch(r"Bash\((.+)\)", tool))]
        if commands and "Bash" not in allowed:
            found["bash"] = {"*": "deny"} | {command.replace(":*", " *"): "ask" for command in commands}
    denied = agent.tool_list("disallowedTools") or []
    names = {tool.partition("(")[0].lower() for tool in denied}
    found |= {name: "deny" for name, tools in TOOLS.items() if not names.isdisjoint(map(str.lower, tools))}
    found |= {_mcp_name(tool): "deny" for tool in denied if tool.startswith("mcp__")}
    if agent.fields.get("permissionMode") == "plan":
        found["edit"] = "deny"
    return found


def _fields(id: str, agent: Agent) -> dict[str, Any]:
    given = {name: value for name, value in agent.fields.items() if value is not None}
    lists_tools = agent.tool_list("tools") is not None
    has_alias = "/" not in str(given.get("model", "/"))
    # opencode hands the fields that it does not know to the model's provider.
    is_foreign = lists_tools or has_alias or any(name in given for name in agents.CLAUDE_FIELDS)
    known = (*agents.SHARED_FIELDS, *agents.OPENCODE_FIELDS)
    fields = {
        name: value
        for name, value in given.items()
        if name in known or not (is_foreign or name in _CATALOGUE)
    }
    if is_foreign:
        # As in Claude Code, it can be started and can be handed work.
        fields.setdefault("mode", "all")
    if fields.get("name", id) != id:
        del fields["name"]
    if has_alias or not isinstance(fields.get("model", ""), str):
        del fields["model"]
    elif "#" in fields.get("model", ""):
        fields["model"], _, fields["variant"] = fields["model"].partition("#")
    colour = str(fields.pop("color", ""))
    if colour.lower() in _COLOURS or re.fullmatch("#[0-9a-fA-F]{6}", colour):
        fields["color"] = _COLOURS.get(colour.lower(), colour)
    if "maxTurns" in given:
        fields.setdefault("steps", given["maxTurns"])
    permission, limits = agent.permission(), _limits_of_claude(agent)
    if lists_tools or limits or "permissions" in fields:
        fields = {name: value for name, value in fields.items() if name not in ("tools", "permissions")}
        fields["permission"] = permission | limits
    for name in _WITHOUT_PATTERNS:
        if isinstance(permission.get(name), dict):
            raise agents.bad_field(f"permission.{name}", "allow, ask or deny")
    for name, (rule, is_valid) in _RULES.items():
        if name in fields and not is_valid(fields[name]):
            raise agents.bad_field(name, rule)
    return fields


def render(places: Places, id: str, entry: Sequence[File]) -> Rendering:
    agent = agents.from_entry(entry)
    fields = _fields(id, agent)
    file = File(config_folder(places) / "agents" / f"{id}.md", agent.with_fields(fields))
    notes = agents.left_out("opencode", agent, fields, _CONVERTED)
    if fields.get("mode") == "subagent":
        return Rendering([file], f"mention @{id} in opencode", notes, is_selectable=False)
    is_selectable = not (fields.get("hidden") or fields.get("disable"))
    return Rendering([file], f"opencode --agent {id}", notes, is_selectable=is_selectable)


def host_writes(places: Places, id: str) -> Mapping[Path, Literal["settings", "output"]]:
    return {}


def skeleton(id: str, text: Path) -> tuple[Path, Mapping[Path, bytes | Path]]:
    return text, {text: AGENT.format(id=id).encode()}


def default_agent(places: Places, id: str) -> Key:
    # Where both files exist, opencode lets the one with comments win.
    commented = config_folder(places) / "opencode.jsonc"
    return Key(commented if commented.exists() else commented.with_suffix(".json"), ("default_agent",), id)
