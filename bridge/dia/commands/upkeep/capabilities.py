"""`dia capabilities`: the command table, for programs."""

from typing import Literal, TypedDict

from dia import __version__
from dia.commands.engine import parsing, runner, schemas
from dia.commands.engine.call import Call
from dia.commands.engine.model import Command, Output, Param
from dia.commands.engine.schemas import Schema
from dia.commands.text import display
from dia.core.base.errors import Failure


class Parameter(TypedDict):
    name: str
    help: str
    positional: bool
    takes: Literal["one", "switch", "optional", "many", "any"]
    required: bool
    choices: list[str]
    default: str | None
    in_tool: bool


class Capability(TypedDict):
    name: str
    summary: str
    aliases: list[str]
    parameters: list[Parameter]
    read_only: bool
    idempotent: bool
    in_tool: bool
    # None for a command that has no --json.
    result_schema: Schema | None


class Capabilities(TypedDict):
    version: str
    commands: list[Capability]
    error_schema: Schema


class Refusal(TypedDict):
    error: Failure


def _parameter(command: Command, param: Param) -> Parameter:
    return Parameter(
        name=param.name,
        help=param.help,
        positional=not param.name.startswith("-"),
        takes=param.takes,
        required=parsing.is_required(param),
        choices=list(param.choices or ()),
        default=param.default,
        in_tool=command.in_tool and not param.needs,
    )


def _capability(command: Command) -> Capability:
    return Capability(
        name=command.name,
        summary=command.summary,
        aliases=list(command.aliases),
        parameters=[_parameter(command, param) for param in parsing.params_of(command)],
        read_only=command.effect == "read-only",
        idempotent=command.effect != "writes",
        in_tool=command.in_tool,
        result_schema=schemas.of_result(runner.handlers_of(command)) if command.takes_json else None,
    )


def capabilities(call: Call) -> Output[Capabilities]:
    commands = list(runner.available(call))
    found = Capabilities(
        version=__version__, commands=list(map(_capability, commands)), error_schema=schemas.document(Refusal)
    )
    rows = [(each.name, each.effect, "tool" if each.in_tool else "", each.summary) for each in commands]
    closing = "With --json: each command's parameters and the JSON Schema of its result."
    return Output(found, lambda: "\n".join([*display.columns(rows), "", closing]))
