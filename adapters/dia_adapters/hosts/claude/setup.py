"""What Claude Code needs installed: a plugin that holds one mod."""

from pathlib import Path

from dia_adapters.plugins.plugin_files import bridge_command, plugin_files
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
    value_at,
    version_numbers,
)

PROGRAMS: tuple[str, ...] = ("claude",)
TESTED_VERSIONS: tuple[str, ...] = ("2.1.358",)

GRANT = ("sandbox", "filesystem", "allowWrite")


def config_folder(places: Places) -> Path:
    return folder_from(places, "CLAUDE_CONFIG_DIR", places.home / ".claude")


def skills_folder(places: Places) -> Path:
    return config_folder(places) / "skills"


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    plugin, settings = skills_folder(places) / "dia", config_folder(places) / "settings.json"
    manifest = {"name": "dia", "version": "1.0.0", "description": "Mail between coding-agent sessions"}
    needs: list[Need] = [
        *plugin_files(places, plugin / "hooks", "claude"),
        File(plugin / "hooks" / "hooks.json", as_json({"modules": ["./hosts/claude/register.mjs"]})),
        File(plugin / ".claude-plugin" / "plugin.json", as_json(manifest)),
    ]
    if shell:
        needs.append(Item(settings, GRANT, str(places.root)))
    if custom_root(places):
        needs.append(Key(settings, ("env", "DIA_ROOT"), str(places.root)))
    return Setup(needs, [bridge_command(places)], ["Restart any Claude Code that is running."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    settings = config_folder(places) / "settings.json"
    if version and version_numbers(version) < version_numbers(TESTED_VERSIONS[0]):
        problem = f"dia's mod was tested from {TESTED_VERSIONS[0]} on, and no mod runs before 2.1.287"
        return [Finding(problem, "Upgrade claude.", broken=version_numbers(version) < [2, 1, 287])]
    if value_at(read_config(settings), "disableAllHooks") is True:
        return [Finding("disableAllHooks is set, so no mail reaches it", f"Remove it from {settings}.", True)]
    return []
