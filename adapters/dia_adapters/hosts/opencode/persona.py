"""A persona as an opencode agent: one Markdown file, which both lines read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from dia_adapters.hosts.opencode.setup import config_folder
from dia_adapters.setup.needs import File, Key, Need, Places

RESERVED: tuple[str, ...] = ("build", "plan", "general", "explore", "title", "summary", "compaction")
SELECT = "opencode --agent {id}"

AGENT = """\
---
description: Say here when to choose {id}
mode: primary
---

You are {id}. Replace this text with what you do and how you do it.
"""


def render(places: Places, id: str, entry: Sequence[File]) -> list[Need]:
    if [file.path for file in entry] != [Path()]:
        raise ValueError("must be one Markdown file")
    return [File(config_folder(places) / "agents" / f"{id}.md", entry[0].content)]


def host_writes(places: Places, id: str) -> Mapping[Path, Literal["settings", "output"]]:
    return {}


def skeleton(id: str, text: Path) -> tuple[Path, Mapping[Path, bytes | Path]]:
    return text, {text: AGENT.format(id=id).encode()}


def default_agent(places: Places, id: str) -> Key:
    # Where both files exist, opencode lets the one with comments win.
    commented = config_folder(places) / "opencode.jsonc"
    return Key(commented if commented.exists() else commented.with_suffix(".json"), ("default_agent",), id)
