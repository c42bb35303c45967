"""Runs a command line, for the shell and for the `dia` tool alike."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import orjson

from dia.commands.engine import parsing, table
from dia.commands.engine.call import Call
from dia.commands.engine.model import Command, Handler, Output
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, printable
from dia.core.sessions import identity, sessions
from dia.core.upkeep import recovery


class Job(NamedTuple):
    name: str
    run: Callable[[], Output[Any]]
    may_block: bool = False


def handler_of(command: Command) -> Handler:
    module, _, function = command.handler.partition(":")
    handler: Handler = getattr(import_module(module), function)
    return handler


def available(call: Call) -> list[Command]:
    if call.shell:
        return [*table.COMMANDS, *call.program.more_commands()]
    return [command for command in table.COMMANDS if command.in_tool]


def _text(text: str) -> Job:
    return Job("help", lambda: Output(text, text.rstrip))


def _no_such_command(call: Call, words: Sequence[str]) -> Job:
    from dia.commands.engine import overview

    return _text(overview.help_or_refusal(available(call), words, in_shell=call.shell is not None))


def _cure(call: Call) -> str:
    # --session and DIA_SESSION_ID name no host, but the session's record does.
    known = call.maybe_me if call.onlooker else None
    cures = call.program.sandbox_cures
    cure = (call.who and cures.get(call.who.host)) or (known and cures.get(known["host"]))
    return cure or "Make the store writable. In a sandbox, use the dia tool or run `dia doctor`."


def perform(call: Call, handler: Callable[..., Output[Any]], **options: Any) -> Output[Any]:
    try:
        recovery.finish_interrupted(call.store)
        return handler(call, **options)
    except DiaError as error:
        if error.code == "E_READONLY" and error.hint is None:
            error.hint = _cure(call)
        raise


def prepare(call: Call, words: Sequence[str]) -> Job:
    call.as_json = "--json" in words
    parsing.check_words(words)
    found = parsing.find(table.COMMANDS, words)
    if not found or not (call.shell or found[0].in_tool):
        found = parsing.find(available(call), words)
    if not found:
        return _no_such_command(call, words)
    command, in_shell = found[0], call.shell is not None
    flags, others = parsing.split(*found)
    call.as_json = "--json" in flags
    if any(flag in parsing.HELP for flag in flags):
        return _text(parsing.parser_for(command, in_shell).format_help())
    options = parsing.options(command, flags, others, in_shell)
    options.pop("json", None)
    if (session_id := options.pop("session", None)) is not None:
        named = identity.named(call.store, sessions.check_id(session_id, "--session"))
        call.who = named._replace(by_proxy=True)
    handler = handler_of(command)

    def run() -> Output[Any]:
        output = perform(call, handler, **options)
        if command.takes_session:
            # Even a command that needs no identity registers the one that it has.
            _ = call.onlooker
        return output

    return Job(command.name, run, table.may_block(command, options))


def error_text(error: DiaError) -> str:
    return printable("\n".join(filter(None, (str(error), error.hint))))


def tool_text(call: Call, output: Output[Any]) -> str:
    """What the same command line would print in a shell."""
    text = orjson.dumps(output.value).decode() if call.as_json else printable(output.render())
    return "\n".join([text, *map(one_line, [] if call.as_json else call.store.notes)])
