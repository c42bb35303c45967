"""What a host with command hooks runs: one script for its hooks, and one that is its MCP server."""

from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from shlex import join, quote

from dia_adapters.hooks import desk, memo
from dia_adapters.hooks.dialect import Dialect
from dia_adapters.setup.launcher import launcher_path
from dia_adapters.setup.needs import File, Places, as_json

# Longer than the script waits by itself.
TIMEOUT_SECONDS = 15


class Relay:
    """The logic is in scripts because hosts expand variables in their configs, and show a hook's command."""

    def __init__(self, places: Places, dialect: type[Dialect]) -> None:
        folder, launcher = places.data / "hooks" / dialect.HOST, str(launcher_path(places))
        self._dialect, self._hook, self.server = dialect, str(folder / "hook"), str(folder / "serve")
        head = "#!/bin/sh\n# Written by `dia collab enable`.\n"
        hook = [
            f"launcher={quote(launcher)} desks={quote(str(desk.desks(places.cache)))}\n",
            *(f'set -- "$@" "${name}"\n' for name in dialect.VARIABLES),
            (resources.files("dia_adapters.hooks") / "relay.sh").read_text(),
        ]
        serve = f"exec {join(['sh', '-c', memo.LOOP, launcher, dialect.HOST])}\n"
        self.files = [
            File(folder / "hook", "".join([head, *hook]).encode(), executable=True),
            File(folder / "serve", (head + serve).encode(), executable=True),
        ]
        self.runs = [quote(self.server), f"{quote(self._hook)} EVENT ROLE"]

    def commands(self) -> dict[str, str]:
        """With `exec` the script's parent is the host, by whose pid it finds dia's process.

        A running host keeps its hooks after the script is removed, and may refuse a tool whose hook fails.
        """
        start = f"test -x {quote(self._hook)} || exit 0; exec {quote(self._hook)}"
        return {name: f"{start} {name} {role}" for name, role in self._dialect.HOOKS.items()}

    def extension(self, folder: Path, matchers: Mapping[str, str], **server: object) -> list[File]:
        """All the files for Gemini CLI or a fork of it, which count a timeout in milliseconds."""
        hooks = {}
        for name, command in self.commands().items():
            hook = {"type": "command", "name": "dia", "command": command, "timeout": TIMEOUT_SECONDS * 1000}
            hooks[name] = [{"hooks": [hook], **({"matcher": matchers[name]} if name in matchers else {})}]
        manifest = {
            "name": "dia",
            "version": "1.0.0",
            "mcpServers": {"dia": {"command": self.server, **server}},
        }
        return [
            *self.files,
            File(folder / f"{self._dialect.HOST}-extension.json", as_json(manifest)),
            File(folder / "hooks" / "hooks.json", as_json({"hooks": hooks})),
        ]
