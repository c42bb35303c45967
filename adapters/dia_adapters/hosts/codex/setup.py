"""What Codex needs installed: a plugin of hooks, and the store in its sandbox."""

from pathlib import Path
from shlex import quote
from typing import Any

from dia_adapters.hooks import cues
from dia_adapters.hooks.hook_commands import YEAR, as_json, command_lines, dia, hook, in_store
from dia_adapters.hosts.codex import prompt_script, trust
from dia_adapters.setup.needs import (
    File,
    Finding,
    Item,
    Key,
    Need,
    Places,
    ReadConfig,
    Setup,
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


def _events(places: Places) -> dict[str, list[dict[str, Any]]]:
    always = hook(places, "codex")
    # With exec, the watcher's parent is Codex itself. Each prompt replaces a watcher that has died.
    command = f"exec {dia(places, 'watcher', 'codex')}"
    watcher = {"type": "command", "command": command, "async": True, "timeout": YEAR}
    # It is seldom needed there, and must not compete with the prompt for a processor.
    spare_watcher = watcher | {"command": f"sleep 0.2; {command}"}
    prompted = always | {"command": f"{quote(str(prompt_script.path(places)))} || true"}
    return {
        "SessionStart": [{"hooks": [always, watcher]}],
        "UserPromptSubmit": [{"hooks": [prompted, spare_watcher]}],
        "PreToolUse": [{"matcher": "Edit|Write", "hooks": [always]}],
        "PostToolUse": [
            {"hooks": [hook(places, "codex", f"test -d {in_store(places, cues.folder('codex'))}")]}
        ],
        **{name: [{"hooks": [always]}] for name in ("Stop", "SubagentStart")},
        **{name: [{"hooks": [always | {"timeout": 3}]}] for name in ("Interrupt", "SessionEnd")},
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


def setup(places: Places, read_config: ReadConfig) -> Setup:
    path, market, events = config_folder(places) / "config.toml", places.data / "codex", _events(places)
    listing = {"name": "dia", "plugins": [{"name": "dia", "source": {"source": "local", "path": "./dia"}}]}
    needs: list[Need] = [File(market / ".agents" / "plugins" / "marketplace.json", as_json(listing))]
    needs.append(prompt_script.script(places))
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
        *_grant(path, read_config(path), str(places.root)),
    ]
    if custom_root(places):
        needs.append(Key(path, ("shell_environment_policy", "set", "DIA_ROOT"), str(places.root)))
    restart = "If Codex is running, quit it and run `codex app-server daemon stop` first."
    return Setup(needs, command_lines(events), [f"{APPROVE} {restart}"])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    statuses = trust.statuses(program, places, PLUGIN) if program else None
    if statuses is None:
        recorded = value_at(read_config(config_folder(places) / "config.toml"), "hooks", "state") or {}
        statuses = ["trusted" for key in recorded if key.startswith(f"{PLUGIN}:")]
    if set(statuses) != {"trusted"}:
        return [Finding("dia's hooks are not approved, so no mail reaches it", APPROVE, broken=True)]
    return []
