"""The command lines of hooks. They never change, or Codex would ask for approval again.

Codex runs them with the person's own shell, so they keep to what sh, zsh and fish share.
"""

from pathlib import Path
from shlex import join, quote
from typing import Any

import orjson

from dia.core.store.layout import Folder
from dia_adapters.setup.launcher import launcher_path
from dia_adapters.setup.needs import Places

HOOK_SECONDS = 5
YEAR = 365 * 24 * 3600


def in_store(places: Places, folder: Folder) -> str:
    return quote(str(Path(places.root, *folder)))


def dia(places: Places, *words: str) -> str:
    return " ".join((quote(str(launcher_path(places))), *words))


def hook(places: Places, host: str, gate: str = "") -> dict[str, object]:
    # Exit 2, as from a script that has gone, would discard the person's prompt.
    command = f"{gate and f'{gate} && '}{dia(places, 'hook', host)} || true"
    return {"type": "command", "command": command, "timeout": HOOK_SECONDS}


def command_lines(events: dict[str, list[dict[str, Any]]]) -> list[str]:
    entries = (entry for groups in events.values() for group in groups for entry in group["hooks"])
    lines = (join([e["command"], *e["args"]]) if "args" in e else e["command"] for e in entries)
    return list(dict.fromkeys(lines))


def as_json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
