"""A persona as a dsh profile."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import orjson

from dia_adapters.hosts.dsh.setup import config_folder
from dia_adapters.setup.agents import Rendering
from dia_adapters.setup.needs import File, Item, Need, Places

RESERVED: tuple[str, ...] = ("web", "headless", "sdk", "acp", "plugin", "node_modules")

TEXT = "persona.md"
PACKAGE = "package.json"
PATCH = "cordis.patch.yml"
ROOT = "cordis.yml"

# A section of its own, because the web profile's presets replace dsh's persona setting. The text goes
# through a variable, because dsh fails a turn whose prompt has braces that it cannot fill in.
PLUGIN = rb"""// Written by dia: adds persona.md, without its front matter, to the system prompt.
import { readFileSync } from "node:fs";

export const name = "dia-persona";
export const inject = ["systemPrompt"];

export function apply(ctx) {
  const markdown = readFileSync(new URL("persona.md", import.meta.url), "utf8");
  const text = markdown.replace(/^\uFEFF?---\r?\n[^]*?\n---\r?\n/, "").trim();
  ctx.systemPrompt.variable("dia_persona", () => text);
  ctx.systemPrompt.section({ name: "dia:persona", order: 1, text: "{{dia_persona}}" });
}
"""


def render(places: Places, id: str, entry: Sequence[File]) -> Rendering:
    return Rendering(_needs(places, id, entry), f"dsh --profile {id}")


def _needs(places: Places, id: str, entry: Sequence[File]) -> list[Need]:
    if any(file.path == Path() for file in entry):
        raise ValueError("must be a profile's folder")
    profile = _profile(places, id)
    defaults = {PACKAGE: _package(id), PATCH: b"[]\n", ROOT: b"[]\n"}
    files = {name: File(profile / name, content) for name, content in defaults.items()}
    files |= {str(file.path): File(profile / file.path, file.content, file.executable) for file in entry}
    if TEXT not in files:
        return list(files.values())
    plugin = File(profile / "dia-persona.mjs", PLUGIN)
    row = {"insert": [{"id": "dia-persona", "name": str(plugin.path)}]}
    return [plugin, *files.values(), Item(profile / PATCH, (), row)]


def host_writes(places: Places, id: str) -> Mapping[Path, Literal["settings", "output"]]:
    # dsh writes the root at each start, and the patch when the person chooses a model.
    return {_profile(places, id) / ROOT: "output", _profile(places, id) / PATCH: "settings"}


def skeleton(id: str, text: Path) -> tuple[Path, Mapping[Path, bytes | Path]]:
    folder = Path("platform", "dsh", id)
    return folder, {folder / PACKAGE: _package(id), folder / TEXT: text}


def _profile(places: Places, id: str) -> Path:
    return config_folder(places) / "profiles" / id


def _package(id: str) -> bytes:
    profile = {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]}
    package = {"name": f"dsh-profile-{id}", "private": True, "dependencies": {}, "dsh": {"profile": profile}}
    return orjson.dumps(package, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
