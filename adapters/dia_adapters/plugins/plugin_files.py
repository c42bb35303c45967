"""The files of a JavaScript plugin. They are installed as they lie here, with their settings beside them."""

from importlib import resources
from pathlib import Path
from shlex import quote

import orjson

from dia.commands.engine import tool
from dia.core.sessions.identity import OWN_VARIABLE
from dia.live.notices import FIXED_WAKE
from dia_adapters import HOSTS
from dia_adapters.setup.launcher import launcher_path
from dia_adapters.setup.needs import File, Places


def plugin_files(places: Places, folder: Path, host: str, *, shares: str | None = None) -> list[File]:
    """A host that `shares` another's plugin gets that one's files, with settings of its own."""
    settings = {
        "host": host,
        "sessionVariable": HOSTS[host].variable,
        "launcher": str(launcher_path(places)),
        "fixedWake": FIXED_WAKE,
        "root": str(places.root),
        "identityVariables": [OWN_VARIABLE, *(each.variable for each in HOSTS.values())],
        "tool": {"name": tool.NAME, "description": tool.DESCRIPTION, "parameters": tool.PARAMETERS},
    }
    lines = [f"export const {name} = {orjson.dumps(value).decode()};\n" for name, value in settings.items()]
    package = resources.files("dia_adapters")
    return [
        File(folder / "plugins/settings.mjs", "".join(lines).encode()),
        *(
            File(folder / part / entry.name, entry.read_bytes())
            for part in ("plugins", f"hosts/{shares or host}")
            for entry in sorted((package / part).iterdir(), key=lambda entry: entry.name)
            if entry.name.endswith(".mjs")
        ),
    ]


def bridge_command(places: Places) -> str:
    return f"{quote(str(launcher_path(places)))} serve --stdio"
