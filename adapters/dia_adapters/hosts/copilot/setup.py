"""What Copilot needs installed: hooks and an MCP server, and an extension that wakes."""

from pathlib import Path

from dia_adapters.hooks.relay_files import TIMEOUT_SECONDS, Relay
from dia_adapters.hosts.copilot.hooks import Copilot
from dia_adapters.plugins.plugin_files import bridge_command, plugin_files
from dia_adapters.setup import needs
from dia_adapters.setup.needs import File, Finding, Key, Need, Places, ReadConfig, Setup

PROGRAMS: tuple[str, ...] = ("copilot",)
TESTED_VERSIONS: tuple[str, ...] = ("1.0.102",)

ENTRY = b"""import { joinSession } from "@github/copilot-sdk/extension";
import { watch } from "./hosts/copilot/extension.mjs";
watch(await joinSession({}));
"""

skills_folder = needs.shared_skills


def config_folder(places: Places) -> Path:
    return needs.folder_from(places, "COPILOT_HOME", places.home / ".copilot")


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    folder, relay = config_folder(places), Relay(places, Copilot)
    hooks = {
        name: [{"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS}]
        for name, command in relay.commands().items()
    }
    server = {"type": "local", "command": relay.server, "args": [], "tools": ["*"]}
    wanted: list[Need] = [
        *relay.files,
        *plugin_files(places, folder / "extensions" / "dia", "copilot"),
        File(folder / "extensions" / "dia" / "extension.mjs", ENTRY),
        File(folder / "hooks" / "dia.json", needs.as_json({"version": 1, "hooks": hooks})),
        Key(folder / "mcp-config.json", ("mcpServers", "dia"), server),
    ]
    notes = [f"{each.problem}. {each.cure}" for each in check(places, read_config, None, None)]
    return Setup(
        wanted, [*relay.runs, bridge_command(places)], ["Restart any Copilot that is running."], notes
    )


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    settings = config_folder(places) / "settings.json"
    findings = needs.hooks_are_off(read_config, settings, "disableAllHooks", True)
    if findings or needs.value_at(read_config(settings), "experimental") is True:
        return findings
    problem = "Copilot is woken only with its experimental features on, so mail waits for your next prompt"
    return [Finding(problem, f'If you want them, set "experimental": true in {settings}.')]
