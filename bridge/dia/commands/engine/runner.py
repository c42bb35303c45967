"""The one way to run a command: for the shell, the tool, MCP, the API and the board alike."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import orjson

from dia.commands.engine import parsing, table
from dia.commands.engine.call import Call
from dia.commands.engine.model import Command, Handler, Output
from dia.commands.engine.request import Request, Response, Values
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, printable
from dia.core.sessions import identity, sessions
from dia.core.upkeep import recovery
from dia.live.framing import defused


def handler_of(command: Command) -> Handler:
    module, _, function = command.handler.partition(":")
    handler: Handler = getattr(import_module(module), function)
    return handler


def available(call: Call) -> Iterator[Command]:
    if call.may("machine"):
        yield from table.commands()
        yield from call.program.more_commands()
    else:
        yield from (command for command in table.commands() if command.in_tool)


def safe_text(text: str) -> str:
    """All text passes through here on its way out, so no renderer has to remember that peers wrote some."""
    return defused(printable(text))


def json_text(value: object) -> str:
    """The escape leaves each value as it is, and no tag for a model to read."""
    return orjson.dumps(value).decode().replace("<", "\\u003c")


def error_text(error: DiaError) -> str:
    return safe_text("\n".join(filter(None, (str(error), error.hint))))


def _parsed(call: Call, words: Sequence[str]) -> tuple[Command, dict[str, Any]] | str:
    """The command and its options, or the help that was asked for."""
    in_shell, wants_value = call.may("machine"), call.as_json
    call.as_json = wants_value or "--json" in words
    parsing.check_words(words)
    if (found := parsing.find(available(call), words)) is None:
        from dia.commands.engine import overview

        return overview.help_or_refusal(list(available(call)), words, in_shell=in_shell)
    command = found[0]
    flags, others = parsing.split(*found)
    call.as_json = wants_value or "--json" in flags
    if any(flag in parsing.HELP for flag in flags):
        return parsing.parser_for(command, in_shell).format_help()
    options = parsing.options(command, flags, others, in_shell)
    if any(param.typed_as != "itself" for param in command.params):
        from dia.commands.engine import typed

        options |= typed.values(call.request, command, options)
    return command, options


def _given(call: Call, values: Values) -> tuple[Command, dict[str, Any]]:
    command = next(command for command in available(call) if command.name == values.name)
    return command, parsing.completed(command, values.options)


def _check_rights(call: Call, command: Command, options: dict[str, Any]) -> None:
    used = (param for param in command.params if options[parsing.keyword_of(param)])
    if not all(map(call.may, {*command.needs, *(right for param in used for right in param.needs)})):
        raise DiaError(
            "E_NOT_PERSON",
            f"only the person can run `dia {command.name}`",
            "Ask them to run it in a terminal of their own, outside any agent.",
        )


def _run(call: Call) -> tuple[str, Output[Any]]:
    asked = call.request.command
    found = _given(call, asked) if isinstance(asked, Values) else _parsed(call, asked)
    if isinstance(found, str):
        return "help", Output(found, found.rstrip)
    command, options = found
    _check_rights(call, command, options)
    options.pop("json", None)
    if (session_id := options.pop("session", None)) is not None:
        named = identity.named(call.store, sessions.check_id(session_id, "--session"))
        call.who = named._replace(by_proxy=True)
        # A session that may not be named is refused, also by a command that needs none.
        _ = call.me
    recovery.finish_interrupted(call.store)
    output = handler_of(command)(call, **options)
    if command.takes_session:
        # Even a command that needs no identity registers the one that it has.
        _ = call.onlooker
    return command.name, output


def _read_only_cure(call: Call) -> str:
    # --session and DIA_SESSION_ID name no host, but the session's record does.
    known = call.maybe_me if call.onlooker else None
    cures = call.program.sandbox_cures if call.may("machine") else {}
    cure = (call.who and cures.get(call.who.host)) or (known and cures.get(known["host"]))
    return cure or "Make the store writable. In a sandbox, use the dia tool or run `dia doctor`."


def _text_of(call: Call, output: Output[Any]) -> str:
    if call.request.wants == "value":
        return ""
    if call.as_json:
        return json_text(output.value)
    return output.render() if output.is_verbatim else safe_text(output.render())


def _notes(call: Call) -> list[str]:
    return [defused(one_line(note)) for note in call.store.notes]


def _response(call: Call) -> Response:
    try:
        name, output = _run(call)
        text = _text_of(call, output)
        return Response(
            name,
            output.value,
            text,
            output.exit_code,
            None,
            _notes(call),
            output.next_steps,
            call.as_json,
            bool(call.actions_after_output),
        )
    except BrokenPipeError:
        raise
    except OSError as error:
        refusal = DiaError("E_IO", str(error), "Mend that, then try again.")
    except DiaError as error:
        refusal = error
    if refusal.code == "E_READONLY" and refusal.hint is None:
        refusal.hint = _read_only_cure(call)
    return refused(refusal, is_json=call.as_json)._replace(notes=_notes(call))


def refused(error: DiaError, *, is_json: bool = False) -> Response:
    value = {"error": error.as_json()}
    return Response("", value, error_text(error), error.exit_code, error, is_json=is_json)


def execute(request: Request) -> Response:
    """Runs the command, hands the response to the request's streams, and then marks the mail in it.

    A refusal is a response too. The returned one also has the notes that the marking left.
    """
    call = Call(request)
    with call.held:
        response = _response(call)
        request.streams.respond(response)
        if not (response.error or request.streams.is_cancelled()):
            for action in call.actions_after_output:
                action()
    return response._replace(notes=_notes(call))
