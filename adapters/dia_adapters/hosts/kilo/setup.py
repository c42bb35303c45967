"""What Kilo needs installed: opencode's plugin, under Kilo's own name."""

from pathlib import Path

from dia.commands.engine import tool
from dia_adapters.hosts.opencode.setup import server_plugin
from dia_adapters.plugins.plugin_files import bridge_command
from dia_adapters.setup import needs
from dia_adapters.setup.needs import Finding, Key, Need, Places, ReadConfig, Setup

PROGRAMS: tuple[str, ...] = ("kilo", "kilocode")
TESTED_VERSIONS: tuple[str, ...] = ("7.7.7",)

# These agents are offered only the tools that are named for them.
READING_AGENTS = ("ask", "plan")

skills_folder = needs.shared_skills


def config_folder(places: Places) -> Path:
    return needs.folder_from(places, "XDG_CONFIG_HOME", places.home / ".config") / "kilo"


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    path = config_folder(places) / "kilo.json"
    wanted: list[Need] = [*server_plugin(places, config_folder(places) / "plugins", "kilo")]
    for agent in READING_AGENTS:
        rules = needs.value_at(read_config(path), "agent", agent, "permission") or {}
        # The person's own rule stands, be it for this tool or one word for all tools.
        if isinstance(rules, dict) and tool.NAME not in rules:
            wanted.append(Key(path, ("agent", agent, "permission", tool.NAME), "allow"))
    return Setup(wanted, [bridge_command(places)], ["Restart any Kilo that is running."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    return []
