"""What Kimi Code needs installed: hooks, an MCP server, and a rule that allows the tool."""

from pathlib import Path

from dia_adapters.hooks.relay_files import TIMEOUT_SECONDS, Relay
from dia_adapters.hosts.kimi.hooks import Kimi
from dia_adapters.setup import needs
from dia_adapters.setup.needs import Finding, Item, Key, Need, Places, ReadConfig, Setup

PROGRAMS: tuple[str, ...] = ("kimi",)
TESTED_VERSIONS: tuple[str, ...] = ("2.12.0",)

skills_folder = needs.shared_skills


def config_folder(places: Places) -> Path:
    return needs.folder_from(places, "KIMI_CODE_HOME", places.home / ".kimi-code")


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    config, relay = config_folder(places) / "config.toml", Relay(places, Kimi)
    wanted: list[Need] = [
        *relay.files,
        Key(config_folder(places) / "mcp.json", ("mcpServers", "dia"), {"command": relay.server}),
        Item(config, ("permission", "rules"), {"decision": "allow", "pattern": Kimi.TOOL}),
    ]
    for name, command in relay.commands().items():
        matcher = {"matcher": Kimi.TOOL} if name == "PreToolUse" else {}
        wanted.append(
            Item(
                config, ("hooks",), {"event": name, **matcher, "command": command, "timeout": TIMEOUT_SECONDS}
            )
        )
    return Setup(wanted, relay.runs, ["Restart any Kimi Code that is running. It cannot be woken."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    return []
