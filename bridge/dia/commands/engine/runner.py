"""The one way to run a command: for the shell, the tool, MCP, the API and the board alike."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

from dia.commands.engine import guesses, paging, parsing, rendering, table
from dia.commands.engine.call import Call
from dia.commands.engine.model import Command, Handler, Output
from dia.commands.engine.rendering import error_text, json_text, safe_text
from dia.commands.engine.request import Request, Response, Values
from dia.core.base.errors import DiaError
from dia.core.sessions import sessions
from dia.core.upkeep import recovery

__all__ = ["available", "error_text", "execute", "handlers_of", "json_text", "refused", "safe_text"]


@cache
def _imported(name: str) -> Handler:
    module, _, function = name.partition(":")
    handler: Handler = getattr(import_module(module), function)
    return handler


def handlers_of(command: Command) -> list[Handler]:
    """Its own, and those of its switches."""
    return [
        _imported(name) for name in (command.handler, *(param.handler for param in command.params)) if name
    ]


def available(call: Call) -> Iterator[Command]:
    if call.may("machine"):
        yield from table.commands()
        yield from call.program.more_commands()
    else:
        yield from (command for command in table.commands() if command.in_tool)


def _parsed(call: Call, words: Sequence[str]) -> tuple[Command, dict[str, Any]] | str:
    """The command and its options, or the help that was asked for."""
    in_shell, wants_value = call.may("machine"), call.as_json
    call.as_json = wants_value or "--json" in words
    parsing.check_words(words)
    words = guesses.respelled(words)
    if (found := parsing.find(available(call), words)) is None:
        from dia.commands.engine import overview

        if not in_shell and (elsewhere := parsing.find(table.commands(), words)):
            raise overview.only_in_shell(elsewhere[0], words)
        return overview.help_or_refusal(
            list(available(call)), words, in_shell=in_shell, is_bounded=call.is_bounded
        )
    command, rest = found
    flags, others = parsing.split(command, rest)
    call.as_json = wants_value or "--json" in flags
    if any(flag in parsing.HELP for flag in flags):
        from dia.commands.engine import usage

        return usage.help_of(command, in_shell)
    options = parsing.options(command, rest, in_shell, (flags, others))
    if any(param.typed_as != "itself" for param in command.params):
        from dia.commands.engine import typed

        options |= typed.values(call.request, command, options)
    return command, options


def _given(call: Call, values: Values) -> tuple[Command, dict[str, Any]]:
    command = next(command for command in available(call) if command.name == values.name)
    return command, parsing.completed(command, values.options)


def _check_rights(call: Call, command: Command, options: dict[str, Any]) -> None:
    used = (param for param in command.params if param.needs and options[parsing.keyword_of(param)])
    flags = [param.name for param in used if not all(map(call.may, param.needs))]
    if flags or not all(map(call.may, command.needs)):
        raise DiaError(
            "E_NOT_PERSON",
            f"only the person can run `dia {' '.join([command.name, *flags])}`",
            "Ask them to run it in a terminal of their own, outside any agent.",
        )


def _in_window(call: Call, command: Command, output: Output[Any]) -> None:
    """For a list that its handler did not cut."""
    window, items = call.window, output.value
    if isinstance(items, list) and command.effect == "read-only" and not window.is_used:
        start = window.start(items)
        shown = items[start : start + (window.limit or len(items))]
        window.end(items, start + len(shown))
        output.narrow(shown)


def _run(call: Call) -> tuple[str, Output[Any], str]:
    """The command's name, its output and the text of that."""
    asked = call.request.command
    found = _given(call, asked) if isinstance(asked, Values) else _parsed(call, asked)
    if isinstance(found, str):
        output = Output(found, found.rstrip)
        return "help", output, rendering.text_of(call, output)
    command, options = found
    _check_rights(call, command, options)
    call.streams.begin(command)
    options.pop("json", None)
    first_line = None
    if parsing.is_paged(command):
        first_line = paging.whole_number("--from-line", options.pop("from_line") or "1")
    # A bad cursor is refused before anything is done.
    _ = call.window
    if (session := options.pop("session", None)) is not None:
        call.act_as(session)
    elif command.defaults_to_person and call.may("voice") and not (call.who or call.request.candidates):
        call.act_as(sessions.HUMAN)
    recovery.finish_interrupted(call.store)
    if command.takes_session and call.store.is_linked():
        from dia.live import linking

        call.held.enter_context(linking.using(call.store))
    diverting = {
        param.handler: options.pop(parsing.keyword_of(param)) for param in command.params if param.handler
    }
    handler = next((name for name, is_given in diverting.items() if is_given), command.handler)
    output = _imported(handler)(call, **options)
    if command.takes_session:
        # Even a command that needs no identity registers the one that it has.
        _ = call.onlooker
    _in_window(call, command, output)
    return (
        command.name,
        output,
        rendering.text_of(call, output, is_script=not command.takes_json, first_line=first_line),
    )


def _read_only_cure(call: Call) -> str:
    # --session and DIA_SESSION_ID name no host, but the session's record does.
    known = call.maybe_me if call.onlooker else None
    cures = call.program.sandbox_cures if call.may("machine") else {}
    cure = (call.who and cures.get(call.who.host)) or (known and cures.get(known["host"]))
    return cure or "Make the store writable. In a sandbox, use the dia tool or run `dia doctor`."


def _response(call: Call) -> Response:
    try:
        name, output, text = _run(call)
        rest = call.window.next
        return Response(
            name,
            output.value,
            text,
            output.exit_code,
            notes=rendering.notes(call),
            next_steps=output.next_steps,
            is_json=call.as_json,
            shows_mail=bool(call.actions_after_output),
            truncated=rest is not None,
            next_cursor=str(rest) if rest else None,
        )
    except BrokenPipeError:
        raise
    except OSError as error:
        refusal = DiaError("E_IO", str(error), "Mend that, then try again.")
    except DiaError as error:
        refusal = error
    if refusal.code == "E_READONLY" and refusal.hint is None:
        refusal.hint = _read_only_cure(call)
    return refused(refusal, is_json=call.as_json)._replace(notes=rendering.notes(call))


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
    if call.store.has_mailed_person:
        from dia.notify import noticing

        noticing.look(call.store)
    return response._replace(notes=rendering.notes(call))
