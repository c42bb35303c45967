"""What Pi needs installed: one extension."""

from pathlib import Path

from dia_adapters.plugins.plugin_files import bridge_command, plugin_files
from dia_adapters.setup.needs import File, Finding, Places, ReadConfig, Setup, folder_from, shared_skills

PROGRAMS: tuple[str, ...] = ("pi",)
TESTED_VERSIONS: tuple[str, ...] = ("1.12.0",)

skills_folder = shared_skills


def config_folder(places: Places) -> Path:
    return folder_from(places, "PI_CODING_AGENT_DIR", places.home / ".pi" / "agent")


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    folder = config_folder(places) / "extensions" / "dia"
    entry = File(folder / "index.js", b'export { default } from "./hosts/pi/extension.mjs";\n')
    todo = ["Restart any Pi that is running, or type /reload in it."]
    return Setup([*plugin_files(places, folder, "pi"), entry], [bridge_command(places)], todo)


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    return []
