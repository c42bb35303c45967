"""A host with no product: a bare event wakes it by the route that dia takes."""

import json
import os
import shlex
from pathlib import Path

from benchmarks.hosts.stage import Stage
from benchmarks.sampling import word
from tests.hosts.drivers.base import write_file

PLUGINS = Path(__file__).with_name("floors")
# A wake runs the hooks of a prompt, of which dia needs two.
_EMPTY = {"type": "command", "command": "true"}
EMPTY_HOOKS = ({"hooks": [_EMPTY, _EMPTY | {"async": True}]},)


class PluginFloor(Stage):
    """A few lines of plugin watch a folder."""

    def prepare(self):
        world, name = self.world, self.host.name
        self.folder = world.folder("floor")
        world.env["FLOOR"] = str(self.folder)
        if name == "dsh":
            row = {"insert": [{"id": "floor", "name": str(PLUGINS / "dsh.mjs")}]}
            write_file(world.home / ".dsh/cordis.patch.yml", [row])
        else:
            entry = "floor.js" if name == "opencode1" else "floor/tui.js"
            write_file(world.home / ".config/opencode/plugins" / entry, (PLUGINS / f"{name}.js").read_text())

    def ring(self, body):
        draft = self.world.root / word()
        draft.write_text(json.dumps({"id": self.session.id, "text": body}))
        draft.rename(self.folder / draft.name)


class PipeFloor(Stage):
    """sh cannot watch a folder, so here it reads a named pipe."""

    def prepare(self):
        self.pipe = self.world.root / "floor"
        os.mkfifo(self.pipe)

    def ring(self, body):
        # This fails, and does not hang, if nobody is reading.
        fd = os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK)
        os.write(fd, f"{self.session.id} {body}\n".encode())
        os.close(fd)


class ClaudeFloor(PipeFloor):
    prompt_hooks = ()

    def prepare(self):
        super().prepare()
        hook = {
            "type": "command",
            "command": f'read -r id text <{self.pipe}; printf %s "$text" >&2; exit 2',
            "asyncRewake": True,
            "rewakeMessage": "dia:",
            "rewakeSummary": "dia: mail from a peer",
        }
        plugin = self.world.home / ".claude/skills/floor"
        write_file(plugin / ".claude-plugin/plugin.json", {"name": "floor", "version": "1.0.0"})
        events = {"Stop": [{"hooks": [hook]}], "UserPromptSubmit": self.prompt_hooks}
        write_file(plugin / "hooks/hooks.json", {"hooks": events})
        self.world.env["CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"] = "1000"


class CodexFloor(PipeFloor):
    def prepare(self):
        super().prepare()
        world = self.world
        native = shlex.quote(str(world.home / ".codex/packages/app-server-daemon/current/codex"))
        loop = f'while read -r id text <{self.pipe}; do {native} queue --thread "$id" --message "$text"; done'
        world.tmux.open("floor", ["sh", "-c", loop], world.project, world.env)


class HookedClaudeFloor(ClaudeFloor):
    prompt_hooks = EMPTY_HOOKS


class HookedCodexFloor(CodexFloor):
    def prepare(self):
        super().prepare()
        write_file(self.world.home / ".codex/hooks.json", {"hooks": {"UserPromptSubmit": EMPTY_HOOKS}})


HOOKED_FLOORS = {"claude": HookedClaudeFloor, "codex": HookedCodexFloor}
FLOORS = {"opencode": PluginFloor, "dsh": PluginFloor, "claude": ClaudeFloor, "codex": CodexFloor}
