"""What Codex needs installed: dia's MCP server, and a plugin of hooks that call it."""

from pathlib import Path
from shlex import join
from typing import Any

from dia.core.sessions.identity import OWN_VARIABLE
from dia_adapters import HOSTS
from dia_adapters.hooks import memo
from dia_adapters.hooks.serving import HOOK_TOOL
from dia_adapters.hosts.codex import hooks, trust
from dia_adapters.setup.launcher import launcher_path
from dia_adapters.setup.needs import (
    File,
    Finding,
    Item,
    Key,
    Need,
    Places,
    ReadConfig,
    Setup,
    as_json,
    custom_root,
    folder_from,
    shared_skills,
    value_at,
)

PROGRAMS: tuple[str, ...] = ("codex",)
TESTED_VERSIONS: tuple[str, ...] = ("0.177.4",)

PLUGIN = "dia@dia"
VERSION = "1.0.0"
APPROVE = 'Start Codex, and approve dia\'s hooks when it says "Hooks need review" (or with /hooks).'

skills_folder = shared_skills


def config_folder(places: Places) -> Path:
    return folder_from(places, "CODEX_HOME", places.home / ".codex")


def hook_definitions() -> dict[str, list[dict[str, Any]]]:
    """They never change, or Codex would ask for approval again."""

    def hook(event: str, fields: tuple[str, ...]) -> dict[str, Any]:
        given = {"event": event, **{name: f"${{{name}}}" for name in ("session_id", "cwd", *fields)}}
        return {"type": "mcp_tool", "server": "dia", "tool": HOOK_TOOL, "input": given, "timeout": 3}

    return {event: [{"hooks": [hook(event, fields)]}] for event, fields in hooks.FIELDS.items()}


def _server(places: Places) -> dict[str, Any]:
    # Codex passes on only the variables that are named.
    desktop = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "TMUX", "TMUX_PANE")
    passed = ["CODEX_HOME", "DIA_MSG", OWN_VARIABLE, *(host.variable for host in HOSTS.values()), *desktop]
    return {
        "command": "sh",
        "args": ["-c", memo.LOOP, str(launcher_path(places)), "codex"],
        "env_vars": passed,
    }


def _grant(path: Path, config: Any, root: str) -> list[Need]:
    """Codex has two ways to describe its sandbox, and the grant has to be in the one that is in force."""
    profile = value_at(config, "default_permissions")
    if profile is None and value_at(config, "sandbox_mode") == "read-only":
        profile = ":read-only"
    if not isinstance(profile, str):
        return [Item(path, ("sandbox_workspace_write", "writable_roots"), root)]
    if profile == ":danger-full-access":
        return []
    if not profile.startswith(":"):
        return [Key(path, ("permissions", profile, "filesystem", root), "write")]
    return [
        Key(path, ("default_permissions",), "dia"),
        Key(path, ("permissions", "dia", "extends"), profile),
        Key(path, ("permissions", "dia", "filesystem", root), "write"),
    ]


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    path, market, events = config_folder(places) / "config.toml", places.data / "codex", hook_definitions()
    server = _server(places)
    listing = {"name": "dia", "plugins": [{"name": "dia", "source": {"source": "local", "path": "./dia"}}]}
    needs: list[Need] = [File(market / ".agents" / "plugins" / "marketplace.json", as_json(listing))]
    # The source, and the copy that `codex plugin add` would make of it.
    for folder in (market / "dia", config_folder(places) / "plugins" / "cache" / "dia" / "dia" / VERSION):
        needs.append(File(folder / "hooks" / "hooks.json", as_json({"hooks": events})))
        needs.append(
            File(folder / ".codex-plugin" / "plugin.json", as_json({"name": "dia", "version": VERSION}))
        )
    needs += [
        Key(path, ("marketplaces", "dia", "source_type"), "local"),
        Key(path, ("marketplaces", "dia", "source"), str(market)),
        Key(path, ("plugins", PLUGIN, "enabled"), True),
        # Otherwise a session that was quit can be woken, with nobody watching, for another minute.
        Key(path, ("thread_unload_delay_secs",), 0),
        Key(path, ("mcp_servers", "dia"), server),
    ]
    if shell:
        needs += _grant(path, read_config(path), str(places.root))
    if custom_root(places):
        needs.append(Key(path, ("shell_environment_policy", "set", "DIA_ROOT"), str(places.root)))
    restart = "If Codex is running, quit it and run `codex app-server daemon stop` first."
    return Setup(needs, [join([server["command"], *server["args"]])], [f"{APPROVE} {restart}"])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    statuses = trust.statuses(program, places, PLUGIN) if program else None
    if statuses is None:
        recorded = value_at(read_config(config_folder(places) / "config.toml"), "hooks", "state") or {}
        statuses = ["trusted" for key in recorded if key.startswith(f"{PLUGIN}:")]
    if set(statuses) != {"trusted"}:
        return [Finding("dia's hooks are not approved, so no mail reaches it", APPROVE, broken=True)]
    return []
