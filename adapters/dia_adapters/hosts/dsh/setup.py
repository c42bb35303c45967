"""What dsh needs installed."""

from pathlib import Path

from dia_adapters.plugins.plugin_files import bridge_command, plugin_files
from dia_adapters.setup.needs import (
    Finding,
    Item,
    Need,
    Places,
    ReadConfig,
    Setup,
    folder_from,
    shared_skills,
)

PROGRAMS: tuple[str, ...] = ("dsh",)
TESTED_VERSIONS: tuple[str, ...] = ("0.1.0-rc.8", "0.2.1-rc.2")

skills_folder = shared_skills


def config_folder(places: Places) -> Path:
    return folder_from(places, "DSH_HOME", places.home / ".dsh")


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    # Beside the row that names it: dsh 0.1 does not start if a plugin's file is missing.
    folder = config_folder(places) / "dia"
    row = {"insert": [{"id": "dia", "name": str(folder / "hosts" / "dsh" / "plugin.mjs")}]}
    needs: list[Need] = [
        *plugin_files(places, folder, "dsh"),
        Item(config_folder(places) / "cordis.patch.yml", (), row),
    ]
    return Setup(needs, [bridge_command(places)], ["Restart any dsh that is running."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    return []
