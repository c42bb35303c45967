"""What an entry of the command table is made of."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

# What a caller may do, beyond an agent's own mail, claims and tasks. The `dia` tool has none of them.
Right = Literal[
    # dia runs with the caller's own permissions, so it may read files and run programs for it.
    "machine",
    # The caller is no agent: it may see everyone's mail, and act as any session.
    "oversight",
    # The caller is the person, at a terminal.
    "voice",
]
Effect = Literal["read-only", "idempotent", "writes"]


class Param(NamedTuple):
    """A flag (`--to`) or a positional (`id`). The handler gets it as a keyword of that name."""

    name: str
    help: str
    # A switch takes no value; `optional` may leave it out; `many` is one or more; `any` is zero or more.
    takes: Literal["one", "switch", "optional", "many", "any"] = "one"
    metavar: str | None = None
    required: bool = False
    choices: tuple[str, ...] | None = None
    default: str | None = None
    keyword: str | None = None
    needs: tuple[Right, ...] = ()
    # How a command line's word becomes the value: a list with commas, text that `-` takes from stdin, or
    # the content of a file.
    typed_as: Literal["itself", "commas", "text", "file"] = "itself"
    # A switch that has another handler run in place of the command's own.
    handler: str | None = None
    # A positional that also takes each word with a dash that is none of the command's flags.
    takes_dashes: bool = False
    # A repeatable flag that also takes each word after `--`.
    takes_rest: bool = False


class Command(NamedTuple):
    name: str
    summary: str
    # "module:function", imported only when it runs. It takes a Call and returns an Output.
    handler: str
    params: tuple[Param, ...] = ()
    effect: Effect = "writes"
    takes_session: bool = False
    takes_json: bool = True
    needs: tuple[Right, ...] = ("machine",)
    aliases: tuple[str, ...] = ()
    # At a terminal of the person's own, with no session named, it acts as the person.
    defaults_to_person: bool = False

    @property
    def in_tool(self) -> bool:
        return not self.needs


class Output[T]:
    """A typed result, and how a person reads it. `T` gives the command's JSON schema."""

    def __init__(
        self,
        value: T,
        render: Callable[[], str],
        *,
        exit_code: int = 0,
        next_steps: Sequence[str] = (),
        is_verbatim: bool = False,
        rest: str | None = None,
        left_out: str | None = None,
    ) -> None:
        self._value = value
        self.render = render
        self.exit_code = exit_code
        self.next_steps = next_steps
        # The text keeps its control codes: it is a script of dia's, or has colours around printable text.
        self.is_verbatim = is_verbatim
        # For a command that cannot be run again: the one that shows what an agent's text had no room for.
        self.rest = rest
        # A line on what an agent's budget kept out of `value`. The tool prints it below the JSON.
        self.left_out = left_out

    @property
    def value(self) -> T:
        """Read-only, so that an output of one type passes for an output of a union."""
        return self._value

    def narrow(self, part: Any) -> None:
        self._value = part


Handler = Callable[..., Output[Any]]


def switch(name: str, help: str, keyword: str | None = None, *, needs: tuple[Right, ...] = ()) -> Param:
    return Param(name, help, "switch", keyword=keyword, needs=needs)


def command(
    name: str,
    handler: str,
    effect: Effect,
    summary: str,
    *params: Param,
    needs: tuple[Right, ...] = (),
    aliases: tuple[str, ...] = (),
    defaults_to_person: bool = False,
) -> Command:
    """A row of a subject's table. `handler` is below `dia.commands`."""
    return Command(
        name,
        summary,
        f"dia.commands.{handler}",
        params,
        effect,
        True,
        True,
        needs,
        aliases,
        defaults_to_person,
    )


LIMIT = Param("--limit", "show at most this many; 0 shows all", metavar="N")
DRY_RUN = switch("--dry-run", "only say what would be done")
