"""What opencode needs installed. The same files serve both of its lines."""

from pathlib import Path

from dia_adapters.plugins.plugin_files import bridge_command, plugin_files
from dia_adapters.setup.needs import File, Finding, Places, ReadConfig, Setup, folder_from, shared_skills

PROGRAMS: tuple[str, ...] = ("opencode", "opencode2")
TESTED_VERSIONS: tuple[str, ...] = ("1.19.5", "2.2.5")

OFFLINE = "With any plugin, opencode 1 stalls for about 75 s when it is started offline"
OFFLINE_CURE = "Start it once online, or set npm_config_offline=true."

skills_folder = shared_skills


def config_folder(places: Places) -> Path:
    default = folder_from(places, "XDG_CONFIG_HOME", places.home / ".config") / "opencode"
    return folder_from(places, "OPENCODE_CONFIG_DIR", default)


def server_plugin(places: Places, plugins: Path, host: str) -> list[File]:
    entry = File(plugins / "dia.js", b'export { default } from "./dia/hosts/opencode/server.mjs";\n')
    return [*plugin_files(places, plugins / "dia", host, shares="opencode"), entry]


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    plugins = config_folder(places) / "plugins"
    terminal = File(plugins / "dia" / "tui.js", b'export { default } from "./hosts/opencode/terminal.mjs";\n')
    todo = ["Restart any opencode that is running.", f"{OFFLINE}. {OFFLINE_CURE}"]
    return Setup([terminal, *server_plugin(places, plugins, "opencode")], [bridge_command(places)], todo)


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    has_fetched = (config_folder(places) / "node_modules").is_dir()
    if (version or "").startswith("1.") and not has_fetched and not places.env.get("npm_config_offline"):
        return [Finding(OFFLINE, OFFLINE_CURE)]
    return []
