"""What Gemini CLI needs installed: an extension of hooks and an MCP server, and a rule for the tool."""

from pathlib import Path

from dia_adapters.hooks.relay_files import Relay
from dia_adapters.hosts.gemini.hooks import SHELL, SUBAGENT, Gemini
from dia_adapters.setup import needs
from dia_adapters.setup.needs import File, Finding, Places, ReadConfig, Setup

PROGRAMS: tuple[str, ...] = ("gemini",)
TESTED_VERSIONS: tuple[str, ...] = ("0.72.0",)

# An extension's own allow rules are ignored.
POLICY = b'[[rule]]\nmcpName = "dia"\ntoolName = "dia"\ndecision = "allow"\npriority = 100\n'

skills_folder = needs.shared_skills


def config_folder(places: Places) -> Path:
    return needs.folder_from(places, "GEMINI_CLI_HOME", places.home) / ".gemini"


def setup(places: Places, read_config: ReadConfig, *, shell: bool) -> Setup:
    folder, relay = config_folder(places), Relay(places, Gemini)
    # An automatic PreCompress comes before every request, whether it compresses or not.
    matchers = {"BeforeTool": f"^({Gemini.TOOL}|{SHELL}|{SUBAGENT})$", "PreCompress": "manual"}
    wanted = [
        *relay.extension(folder / "extensions" / "dia", matchers),
        File(folder / "policies" / "dia.toml", POLICY),
    ]
    return Setup(wanted, relay.runs, ["Restart any Gemini CLI that is running. It cannot be woken."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    return needs.hooks_are_off(
        read_config, config_folder(places) / "settings.json", "hooksConfig.enabled", False
    )
