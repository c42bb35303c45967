"""What an entry of the command table is made of."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar

T = TypeVar("T", covariant=True)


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
    # Left out of the `dia` tool, which runs outside the sandbox.
    shell_only: bool = False


class Command(NamedTuple):
    name: str
    summary: str
    # "module:function", imported only when it runs. It takes a Call and returns an Output.
    handler: str
    params: tuple[Param, ...] = ()
    effect: Literal["read-only", "idempotent", "writes"] = "writes"
    takes_session: bool = False
    takes_json: bool = True
    in_tool: bool = False
    aliases: tuple[str, ...] = ()


class Output(Generic[T]):
    """A typed result, and how a person reads it. `T` gives the command's JSON schema."""

    def __init__(
        self,
        value: T,
        render: Callable[[], str],
        *,
        exit_code: int = 0,
        next_steps: Sequence[str] = (),
        is_styled: bool = False,
    ) -> None:
        self.value = value
        self.render = render
        self.exit_code = exit_code
        self.next_steps = next_steps
        # The text holds colours of its own, and its renderer has made all else printable.
        self.is_styled = is_styled


Handler = Callable[..., Output[Any]]
