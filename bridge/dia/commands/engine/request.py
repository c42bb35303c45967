"""What goes into `runner.execute`, and what comes out, whichever way the command came."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dia.commands.engine.model import Command, Right
from dia.core.base.errors import DiaError
from dia.core.sessions.identity import Candidate, Identity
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
    def watches(self) -> Watches:
        from dia.watch import Watches

        return Watches()


class Screen:
    """Where the output goes. The defaults are for a pipe."""

    def __init__(self, columns: int = 80, rows: int = 50, has_colour: bool = False) -> None:
        self.columns, self.rows, self.has_colour = columns, rows, has_colour


class Values(NamedTuple):
    """A command with its handler's own arguments, for callers that have no command line."""

    name: str
    options: Mapping[str, Any] = {}


class Response(NamedTuple):
    command: str
    # What `--json` prints.
    value: Any
    # What the caller reads: the result or the refusal, with nothing in it that passes for the host's words.
    text: str
    exit_code: int = 0
    error: DiaError | None = None
    notes: Sequence[str] = ()
    next_steps: Sequence[str] = ()
    is_json: bool = False
    # Whether mail is marked once this is out.
    shows_mail: bool = False
    # Whether `value` is a list that goes on, and the request's `cursor` for its next part.
    truncated: bool = False
    next_cursor: str | None = None

    def result(self) -> Any:
        if self.error:
            raise self.error
        return self.value


class Streams:
    """The caller's side of a running command. This one has no input, and shows nothing on the way."""

    def begin(self, command: Command) -> None:
        """The command is understood and allowed, and is about to run."""

    def read(self, most: int) -> bytes:
        raise DiaError("E_USAGE", "there is no stdin here", "Give the text itself to --body.")

    def write(self, text: str) -> None:
        """Output that cannot wait for the response."""

    def progress(self, text: str) -> None:
        """A line on how it is going, which is no part of the result."""

    def screen(self) -> Screen:
        return Screen()

    def begin_waiting(self) -> None:
        """From here on the command only waits, and the caller's next one need not wait for it."""

    def is_cancelled(self) -> bool:
        return False

    def respond(self, response: Response) -> None:
        """Mail is marked only once this has returned, or a kill in between would hide it."""


class Request(NamedTuple):
    program: Program
    store: Store
    cwd: str
    command: Sequence[str] | Values
    who: Identity | None = None
    # The variables that may name the session, if `who` does not.
    candidates: Sequence[Candidate] = ()
    rights: tuple[Right, ...] = ()
    streams: Streams = Streams()
    # `value` spares rendering the text, and cuts no list.
    wants: Literal["text", "value"] = "text"
    # For callers that give up on a command after a while, in seconds.
    longest_wait: float | None = None
    # The part of a list to return: at most so many items, from an earlier response's `next_cursor` on.
    limit: int | None = None
    cursor: str | None = None
