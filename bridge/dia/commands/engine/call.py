"""One run of one command: who runs it, from where, and what it may reach."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from dia.commands.engine.model import Command
from dia.core.base.errors import DiaError
from dia.core.sessions import identity, repo, sessions
from dia.core.sessions.identity import Candidate, Identity
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store

if TYPE_CHECKING:
    from dia.watch import Watches


class Program:
    """What the entry point passes down, once for a process."""

    def __init__(
        self,
        more_commands: Callable[[], Sequence[Command]] = tuple,
        sandbox_cures: Mapping[str, str] | None = None,
    ) -> None:
        # The set-up commands, which cost time to import.
        self.more_commands = more_commands
        self.sandbox_cures = sandbox_cures or {}

    @cached_property
    def watches(self) -> "Watches":
        from dia.watch import Watches

        return Watches()


class Screen:
    """Where the output goes. The defaults are for a pipe."""

    def __init__(self, columns: int = 80, rows: int = 50, has_colour: bool = False) -> None:
        self.columns, self.rows, self.has_colour = columns, rows, has_colour


class Shell:
    """What only a command line has. The `dia` tool runs outside the sandbox, and has none of it."""

    def __init__(
        self,
        candidates: list[Candidate],
        read_stdin: Callable[[int], bytes],
        write: Callable[[str], None],
        screen: Callable[[], Screen] = Screen,
    ) -> None:
        self.candidates, self.read_stdin, self.write, self.screen = candidates, read_stdin, write, screen


class Call:
    """Use it as a context manager around both the command and the printing of its output."""

    def __init__(
        self,
        program: Program,
        store: Store,
        cwd: str,
        who: Identity | None = None,
        shell: Shell | None = None,
    ) -> None:
        self.program, self.store, self.cwd, self.who, self.shell = program, store, cwd, who, shell
        self.as_json = False
        self.is_cancelled = False
        self.held = ExitStack()
        self._after_output: list[Callable[[], None]] = []

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        with self.held:
            for action in self._after_output if error_type is None and not self.is_cancelled else ():
                action()

    def after_output(self, action: Callable[[], None]) -> None:
        """Mail is marked only once it has been printed, or a kill in between would hide it."""
        self._after_output.append(action)

    @cached_property
    def repo(self) -> repo.Repo:
        return repo.find(self.store, self.cwd)

    @cached_property
    def maybe_me(self) -> Session | None:
        if self.who is None and self.shell:
            self.who = identity.resolve(self.store, self.shell.candidates)
        if self.who is None:
            return None
        return sessions.seen(
            self.store, self.who.session_id, self.who.host, self.cwd, by_proxy=self.who.by_proxy
        )

    @property
    def my_id(self) -> str | None:
        return self.maybe_me["session_id"] if self.maybe_me else None

    @property
    def onlooker(self) -> str | None:
        """For commands that need no identity, and so must not fail over one."""
        try:
            return self.my_id
        except DiaError:
            return None

    @property
    def me(self) -> Session:
        if self.maybe_me is None:
            raise DiaError(
                "E_NO_SESSION",
                "this shell has no session identity",
                "A person passes --session human. A program sets DIA_SESSION_ID or passes --session ID.",
            )
        return self.maybe_me
