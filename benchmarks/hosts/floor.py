"""Hosts with no product. In a floor, a few lines of tool wake the other session by dia's route."""

import json
import os
import sys
from pathlib import Path

from benchmarks.hosts.stage import Stage
from dia_adapters.hosts.codex import setup as codex_setup
from tests.hosts.drivers.base import write_file
from tests.hosts.harness.steps import dia

PLUGINS = Path(__file__).with_name("floors")


class Bare(Stage):
    """Nothing at all is installed."""

    def prepare(self):
        pass


class Floor(Stage):
    def sending(self, body, *, wakes=True):
        return dia(self.session.id if wakes else "", body)


class PluginFloor(Floor):
    def prepare(self):
        world = self.world
        world.env["FLOOR"] = str(world.folder("floor"))
        if self.host.name == "dsh":
            row = {"insert": [{"id": "floor", "name": str(PLUGINS / "dsh.mjs")}]}
            write_file(world.home / ".dsh/cordis.patch.yml", [row])
        else:
            for entry, source in (("floor.js", "opencode.js"), ("terminal/tui.js", "opencode2-terminal.js")):
                write_file(world.home / ".config/opencode/plugins" / entry, (PLUGINS / source).read_text())


class ClaudeFloor(Floor):
    def prepare(self):
        self.world.env["FLOOR"] = str(self.world.root / "floor")
        os.mkfifo(self.world.env["FLOOR"])
        plugin = self.world.home / ".claude/skills/dia"
        write_file(plugin / ".claude-plugin/plugin.json", {"name": "dia", "version": "1.0.0"})
        write_file(plugin / "hooks/hooks.json", {"modules": ["./floor.js"]})
        write_file(plugin / "hooks/floor.js", (PLUGINS / "claude.js").read_text())


class CodexFloor(Floor):
    def prepare(self):
        config = self.world.home / ".codex/config.toml"
        arguments = [
            str(PLUGINS / "codex.py"),
            str(config.parent / "packages/app-server-daemon/current/codex"),
        ]
        server = (
            f"[mcp_servers.dia]\ncommand = {json.dumps(sys.executable)}\nargs = {json.dumps(arguments)}\n"
        )
        config.write_text(f"{config.read_text()}\n{server}")


class HookedCodexFloor(CodexFloor):
    """With dia's hooks, each answered at once with nothing."""

    def prepare(self):
        super().prepare()
        write_file(self.world.home / ".codex/hooks.json", {"hooks": codex_setup.hook_definitions()})


FLOORS = {"opencode": PluginFloor, "dsh": PluginFloor, "claude": ClaudeFloor, "codex": CodexFloor}
HOOKED_FLOORS = {"codex": HookedCodexFloor}
