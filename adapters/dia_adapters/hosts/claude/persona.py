"""A persona as a Claude Code agent: one Markdown file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from dia_adapters.hosts.claude.setup import config_folder
from dia_adapters.setup import agents
from dia_adapters.setup.agents import TOOLS, Permission, Rendering
from dia_adapters.setup.needs import File, Places

RESERVED: tuple[str, ...] = ("claude", "explore", "plan", "general-purpose", "statusline-setup")

_OWN_TOOL = "mcp__dia__dia"
_EVERYTHING = ("*", "**", "**/*")
_CONVERTED = ("tools", "permission", "permissions", "mode", "steps", "maxSteps")


def _is_denied(rule: str | dict[str, str]) -> bool:
    """Claude Code gives an agent a tool whole or not at all, so exceptions to a ban are lost."""
    return rule == "deny" or (isinstance(rule, dict) and "deny" in map(rule.get, _EVERYTHING))


def _tools(permission: Permission) -> dict[str, str]:
    if _is_denied(permission.get("*", "allow")):
        allowed = (
            tool
            for name, tools in TOOLS.items()
            if not _is_denied(permission.get(name, "deny"))
            for tool in tools
        )
        return {"tools": ", ".join(allowed)}
    denied = [
        tool for name, tools in TOOLS.items() if _is_denied(permission.get(name, "allow")) for tool in tools
    ]
    return {"disallowedTools": ", ".join(denied)} if denied else {}


def _finer_rules(permission: Permission) -> list[str]:
    return [
        name
        for name, rule in permission.items()
        if not _is_denied(rule) and {"ask", "deny"} & set(rule.values() if isinstance(rule, dict) else [rule])
    ]


def _unasked(fields: Mapping[str, Any]) -> list[str]:
    names = [name for name in ("hooks", "mcpServers") if fields.get(name)]
    if fields.get("permissionMode") not in (None, "default", "plan", "dontAsk"):
        names.append("permissionMode")
    return [f"in Claude Code, the agent's {name}: {agents.as_json(fields[name])}" for name in names]


def render(places: Places, id: str, entry: Sequence[File]) -> Rendering:
    agent = agents.from_entry(entry)
    given, permission = agent.fields, agent.permission()
    fields = {name: value for name, value in given.items() if name not in agents.OPENCODE_FIELDS}
    # Without both of these, Claude Code ignores the file.
    fields |= {"name": id, "description": str(given.get("description") or id)}
    if agent.tool_list("tools") is None:
        fields.pop("tools", None)
    if re.search("[/#]", str(given.get("model"))):
        del fields["model"]
    denied = agent.tool_list("disallowedTools")
    for name, tools in _tools(permission).items():
        if name == "disallowedTools":
            fields[name] = ", ".join([*(denied or ()), tools])
        else:
            fields.setdefault(name, tools or [])
    if isinstance(steps := given.get("steps", given.get("maxSteps")), int):
        fields.setdefault("maxTurns", steps)
    notes = agents.left_out("Claude Code", agent, fields, _CONVERTED)
    if finer := _finer_rules(permission):
        notes.append(
            f"In Claude Code, your own permission rules decide on {', '.join(finer)}, not the agent's."
        )
    if "tools" in fields and _OWN_TOOL not in str(fields["tools"]):
        notes.append(f"In Claude Code it cannot use dia's tool until its tools include {_OWN_TOOL}.")
    file = File(config_folder(places) / "agents" / f"{id}.md", agent.with_fields(fields))
    return Rendering([file], f"claude --agent {id}", notes, _unasked(fields))


def host_writes(places: Places, id: str) -> Mapping[Path, Literal["settings", "output"]]:
    return {}


def skeleton(id: str, text: Path) -> tuple[Path, Mapping[Path, bytes | Path]]:
    return text, {}
