"""What Cline needs installed: one plugin."""

from pathlib import Path

from dia_adapters.plugins.plugin_files import bridge_command, plugin_files
from dia_adapters.setup.needs import File, Finding, Places, ReadConfig, Setup, folder_from, shared_skills

PROGRAMS: tuple[str, ...] = ("cline",)
TESTED_VERSIONS: tuple[str, ...] = ("3.0.76",)

ENTRY = b'import { plugin } from "../dia/hosts/cline/plugin.mjs";\nexport default plugin;\n'
UNLOADS = "Cline unloads a plugin that was idle for 30 minutes, and mail then waits for your next prompt."

skills_folder = shared_skills


def config_folder(places: Places) -> Path:
    return folder_from(places, "CLINE_DIR", places.home / ".cline")


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    # Beside `plugins`, where Cline would take each file for a plugin.
    folder = config_folder(places)
    entry = File(folder / "plugins" / "dia.js", ENTRY)
    todo = ["Restart any Cline that is running.", UNLOADS]
    return Setup([*plugin_files(places, folder / "dia", "cline"), entry], [bridge_command(places)], todo)


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    return []
