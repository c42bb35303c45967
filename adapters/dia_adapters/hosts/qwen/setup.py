"""What Qwen Code needs installed: an extension of hooks and an MCP server."""

from pathlib import Path

from dia_adapters.hooks.relay_files import Relay
from dia_adapters.hosts.qwen.hooks import Qwen
from dia_adapters.setup import needs
from dia_adapters.setup.needs import Finding, Item, Need, Places, ReadConfig, Setup

PROGRAMS: tuple[str, ...] = ("qwen",)
TESTED_VERSIONS: tuple[str, ...] = ("0.35.1",)

NO_WAKES = {"crossSessionInbound": ("hold", "refuse"), "crossSessionMessaging": (False,)}

skills_folder = needs.shared_skills


def config_folder(places: Places) -> Path:
    return needs.folder_from(places, "QWEN_HOME", places.home / ".qwen")


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    folder, relay = config_folder(places), Relay(places, Qwen)
    matchers = {"PreToolUse": Qwen.TOOL, "Notification": "idle_prompt"}
    wanted: list[Need] = [
        *relay.extension(folder / "extensions" / "dia", matchers, alwaysLoadTools=True),
        Item(folder / "settings.json", ("permissions", "allow"), Qwen.TOOL),
    ]
    return Setup(wanted, relay.runs, ["Restart any Qwen Code that is running."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    settings = config_folder(places) / "settings.json"
    return needs.hooks_are_off(read_config, settings, "disableAllHooks", True) + [
        Finding(f"agents.{key} stops dia's wakes", f"Remove it from {settings}.")
        for key, values in NO_WAKES.items()
        if needs.value_at(read_config(settings), "agents", key) in values
    ]
