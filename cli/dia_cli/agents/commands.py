"""`dia start` and `dia resume`."""

import os
import re
import time
from collections.abc import Sequence
from typing import TypedDict

from dia.agents.launches import Launch
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia.core.sessions import addresses
from dia_cli.agents import holding, planning, starting, windows
from dia_cli.agents.planning import Orders
from dia_cli.agents.starting import Started
from dia_cli.shell import Terminal

# How long a resumed host that was given no prompt is watched. Some register only at the first one.
QUIET_RESUME_SECONDS = 5


class Asked(TypedDict):
    # The question to the person.
    id: str
    command: list[str]
    cwd: str


def _patience(timeout: str | None) -> float:
    if timeout is None:
        return planning.PATIENCE
    now = time.time()
    return max(1, round(times.parse_time("--timeout", timeout, now) - now))


def _has_this_terminal(call: Call) -> bool:
    """Whether the host can take it over. Whoever wants JSON waits for an answer."""
    is_in_shell = isinstance(call.streams, Terminal) and not call.as_json
    return is_in_shell and os.isatty(0) and os.isatty(1) and not windows.is_inside()


def _report(launch: Launch, started: Started) -> str:
    verb = "Resumed" if launch["resumes"] else "Started"
    task = f" on {started['task']}" if started["task"] else ""
    look = f"dia peek {started['address']}" if launch["is_headless"] else windows.way_there(launch)
    return f"{verb} {started['address']}{task} in {started['cwd']}. To see it: {look}"


def _carry_out(call: Call, launch: Launch, cwd: str, detach: bool) -> Output[list[Started]]:
    store = call.store
    becomes_host = not (launch["is_headless"] or detach) and _has_this_terminal(call)
    if not (becomes_host or launch["is_headless"]):
        windows.require()
    launch = holding.hold(store, launch, cwd)
    if becomes_host:
        starting.become(store, launch)
    start = starting.spawn(store, launch, detach=detach)
    is_quiet = launch["resumes"] and not (launch["prompt"] or launch["is_headless"])
    if (session_id := start.wait(QUIET_RESUME_SECONDS if is_quiet else None)) is None:
        store.note("It is listed as live from its next prompt at the latest.")
    started = starting.described(store, launch, session_id or launch["resumes"] or "")
    return Output([started], lambda: _report(start.launch, started))


def _refuse_with(flag: str, given: dict[str, object]) -> None:
    if other := next((name for name, value in given.items() if value not in (None, False, [])), None):
        raise DiaError("E_USAGE", f"{other} does not go with {flag}", "Leave it out.")


def start(
    call: Call,
    *,
    agent: str | None,
    prompt: str | None,
    task: str | None,
    worktree: str | None,
    handle: str | None,
    persona: str | None,
    headless: bool,
    workers: str | None,
    land: bool,
    detach: bool,
    timeout: str | None,
    approve: str | None,
    host_args: Sequence[str],
) -> Output[list[Started] | Asked]:
    if slip := next(
        (word for word in (agent, prompt) if word and re.fullmatch(r"--?\w[\w-]*(=\S*)?", word)), None
    ):
        hint = "Arguments for the host come after --. See `dia start --help`."
        raise DiaError("E_USAGE", f"`dia start` has no flag {shorten(slip.partition('=')[0], 40)}", hint)
    for_one: dict[str, object] = {"a prompt": prompt, "--task": task, "--worktree": worktree}
    if approve is not None:
        from dia_cli.agents import asking

        for_any = {"--handle": handle, "--persona": persona, "--headless": headless, "--workers": workers}
        _refuse_with(
            "--approve", {"an agent": agent, **for_one, **for_any, "--land": land, "--": list(host_args)}
        )
        launch, request = asking.approved(call.store, approve)
        call.streams.progress(request["text"])
        return _carry_out(call, launch | {"patience": _patience(timeout)}, request["orders"]["cwd"], detach)
    if agent is None:
        raise DiaError(
            "E_USAGE", "name the agent to start", "For example: dia start codex --task ID --worktree"
        )
    if land and workers is None:
        raise DiaError("E_USAGE", "--land goes with --workers", "For one task: dia wt land ID")
    orders = Orders(
        agent=agent,
        cwd=call.cwd,
        prompt=prompt,
        task=task,
        worktree=worktree,
        handle=handle,
        persona=persona,
        is_headless=headless,
        host_args=list(host_args),
    )
    if call.is_for_agent:
        from dia_cli.agents import asking

        _refuse_with("an agent's request", {"--workers": workers, "--": list(host_args)})
        question, launch = asking.ask(call.store, call.me, orders)
        text = f"Nothing has started. The person was asked ({question}), and you get their answer as mail."
        return Output(
            Asked(id=question, command=asking.shown_command(launch), cwd=launch["cwd"]), lambda: text
        )
    if workers is not None:
        from dia_cli.agents import workers as crew

        _refuse_with("--workers", {"--task": task, "--worktree NAME": worktree or None})
        return crew.work(call, orders, workers, lands=land, detach=detach, patience=_patience(timeout))
    launch = planning.plan(call.store, orders) | {"patience": _patience(timeout)}
    return _carry_out(call, launch, call.cwd, detach)


def resume(call: Call, *, address: str, detach: bool, timeout: str | None) -> Output[list[Started]]:
    launch = planning.resumption(call.store, addresses.one(call.store, address))
    return _carry_out(call, launch | {"patience": _patience(timeout)}, call.cwd, detach)
