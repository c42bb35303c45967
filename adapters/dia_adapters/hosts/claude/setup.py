"""What Claude Code needs installed: a plugin of hooks, and a few settings that a plugin cannot carry."""

from pathlib import Path
from typing import Any

from dia.commands.engine import table
from dia.core.store import config, layout
from dia.core.store.store import Store
from dia_adapters.hooks import cues
from dia_adapters.hooks.hook_commands import YEAR, as_json, command_lines, dia, hook, in_store
from dia_adapters.hosts.claude.hooks import WAKING
from dia_adapters.setup.launcher import launcher_path
from dia_adapters.setup.needs import (
    File,
    Finding,
    Item,
    Key,
    Need,
    Places,
    ReadConfig,
    Setup,
    custom_root,
    folder_from,
    value_at,
)

PROGRAMS: tuple[str, ...] = ("claude",)
TESTED_VERSIONS: tuple[str, ...] = ("2.1.358",)

WAKE_CAP = ("env", "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP")
GRANT = ("sandbox", "filesystem", "allowWrite")
SESSION = '"$CLAUDE_CODE_SESSION_ID"'


def config_folder(places: Places) -> Path:
    return folder_from(places, "CLAUDE_CONFIG_DIR", places.home / ".claude")


def skills_folder(places: Places) -> Path:
    return config_folder(places) / "skills"


def _events(places: Places) -> dict[str, list[dict[str, Any]]]:
    always = hook(places, "claude")
    cued = hook(places, "claude", f"test -e {in_store(places, cues.folder('claude'))}/{SESSION}")
    not_woken = f"test ! -e {in_store(places, WAKING)}/{SESSION}"
    holders = in_store(places, layout.HOLDERS)
    others_hold = f'set -- {holders}/* && test -e "$1" && test "$*" != {holders}/{SESSION}'
    # Run directly: a shell exits 2, which means "wake", when a script has gone.
    waking = {
        "type": "command",
        "command": str(launcher_path(places)),
        "args": ["watcher", "claude"],
        "asyncRewake": True,
        "rewakeMessage": "dia:",
        "rewakeSummary": "dia: mail from a peer",
        "timeout": YEAR,
    }
    unattended = f'test "$CLAUDE_CODE_ENTRYPOINT" = cli || exec {dia(places, "watcher", "claude", "--quiet")}'
    return {
        "SessionStart": [
            {"hooks": [always, waking, {"type": "command", "command": unattended, "async": True}]}
        ],
        "UserPromptSubmit": [{"hooks": [hook(places, "claude", not_woken), waking]}],
        "PostToolBatch": [{"hooks": [cued]}],
        "PostToolUse": [
            {"matcher": "Edit|Write|NotebookEdit", "hooks": [always]},
            {"matcher": "Read", "hooks": [hook(places, "claude", others_hold)]},
        ],
        "Stop": [{"hooks": [always, waking]}],
        **{
            name: [{"hooks": [always]}]
            for name in ("StopFailure", "SubagentStart", "SubagentStop", "SessionEnd")
        },
    }


def _wake_cap(places: Places) -> int:
    return max(100, 2 * config.load(Store(str(places.root)))["wake_budget"])


def setup(places: Places, read_config: ReadConfig) -> Setup:
    plugin, settings = skills_folder(places) / "dia", config_folder(places) / "settings.json"
    events = _events(places)
    manifest = {"name": "dia", "version": "1.0.0", "description": "Mail between coding-agent sessions"}
    verbs = [command.name for command in table.commands() if command.in_tool]
    needs: list[Need] = [
        File(plugin / "hooks" / "hooks.json", as_json({"hooks": events})),
        File(plugin / ".claude-plugin" / "plugin.json", as_json(manifest)),
        *(Item(settings, ("permissions", "allow"), f"Bash(dia {verb} *)") for verb in (*verbs, "--help")),
        Item(settings, GRANT, str(places.root)),
    ]
    own_cap = str(value_at(read_config(settings), *WAKE_CAP))
    if not own_cap.isdecimal() or int(own_cap) < _wake_cap(places):
        needs.append(Key(settings, WAKE_CAP, str(_wake_cap(places))))
    if custom_root(places):
        needs.append(Key(settings, ("env", "DIA_ROOT"), str(places.root)))
    return Setup(needs, command_lines(events), ["Restart any Claude Code that is running."])


def check(places: Places, read_config: ReadConfig, program: str | None, version: str | None) -> list[Finding]:
    settings = config_folder(places) / "settings.json"
    if value_at(read_config(settings), "disableAllHooks") is True:
        return [Finding("disableAllHooks is set, so no mail reaches it", f"Remove it from {settings}.", True)]
    return []
