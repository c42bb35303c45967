"""A command line as a request: this process's streams, identity and rights."""

import os
from collections.abc import Sequence

from dia import outside
from dia.commands.engine import runner
from dia.commands.engine.model import Command, Right
from dia.commands.engine.request import Program, Request, Response, Screen, Streams
from dia.core.sessions import identity
from dia.core.store.store import Store, root_from
from dia_adapters import HOSTS
from dia_cli import process

_SANDBOX_CURE = (
    "The sandbox keeps the shell from writing dia's store. Use the dia tool instead, with the same words: "
    '{"args":["out",…]}. In Codex it is tools.mcp__dia__dia.'
)


class Terminal(Streams):
    def begin(self, command: Command) -> None:
        # One with no JSON is a screen or a server, and an agent would read every tick.
        if command.takes_json and os.isatty(2) and not outside.is_agents_shell():
            process.start_ticker(command.name)

    def read(self, most: int) -> bytes:
        return process.read_stdin(most)

    def write(self, text: str) -> None:
        process.write(text)

    def progress(self, text: str) -> None:
        process.write(runner.safe_text(text), 2)

    def screen(self) -> Screen:
        if not os.isatty(1):
            return Screen()
        columns, rows = os.get_terminal_size(1)
        has_colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return Screen(columns or 80, rows or 24, has_colour)

    def respond(self, response: Response) -> None:
        if response.error:
            process.write(response.text, 2)
            if response.is_json:
                process.write(runner.json_text(response.value))
        elif response.text:
            process.write(response.text)


def _more_commands() -> Sequence[Command]:
    from dia_cli import table
    from dia_cli.link import table as link_table
    from dia_cli.setup import table as setup_table

    return (*table.COMMANDS, *setup_table.COMMANDS, *link_table.COMMANDS)


def _rights() -> tuple[Right, ...]:
    if outside.is_agents_shell():
        return ("machine",)
    return ("machine", "oversight", "voice") if os.isatty(0) else ("machine", "oversight")


def _candidates(store: Store) -> list[identity.Candidate]:
    found = process.candidates()
    for name, host in HOSTS.items():
        is_unnamed = not (host.names_scripts or os.environ.get(host.variable))
        if found and is_unnamed and any(map(os.environ.get, host.marks)):
            found = identity.without_inherited(store, found, name)
    return found


def request(words: Sequence[str]) -> Request:
    program = Program(_more_commands, dict.fromkeys(HOSTS, _SANDBOX_CURE))
    store = Store(root_from(os.environ), find_outside=outside.find)
    candidates = _candidates(store)
    limits = (HOSTS[each.host].longest_wait for each in candidates if each.host in HOSTS)
    found = Request(program, store, process.cwd(), words, None, candidates, _rights(), Terminal())
    return found._replace(longest_wait=min(filter(None, limits), default=None))
