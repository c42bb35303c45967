"""From what was ordered to the exact launch. It changes nothing."""

import os
import shutil
import time
from collections.abc import Sequence
from typing import TypedDict

from dia.agents import launches
from dia.agents.launches import Launch, Worktree
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import check_filled, check_length, shorten
from dia.core.mail import envelope, mailbox
from dia.core.sessions import addresses, presence, repo, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import config
from dia.core.store.store import Store
from dia.core.work import statuses, tasks
from dia.core.work.ledger import Task
from dia_adapters.launching import LAUNCHING, Launching, filled
from dia_cli.agents import prompts

PATIENCE = 60.0
# Linux takes 128 KiB for one argument, and a character may have four bytes.
LONGEST_PROMPT = 30_000


class Orders(TypedDict):
    agent: str
    cwd: str
    prompt: str | None
    task: str | None
    # Empty for the default name.
    worktree: str | None
    handle: str | None
    persona: str | None
    is_headless: bool
    host_args: list[str]


def program_of(names: Sequence[str]) -> str | None:
    found = next(filter(None, (shutil.which(os.path.expanduser(name)) for name in names)), None)
    return found and os.path.abspath(found)


def _program(names: Sequence[str]) -> str:
    if program := program_of(names):
        return program
    raise DiaError(
        "E_START", f"{names[0]} is not on the PATH", "Install it. `dia agent catalog` lists agents."
    )


def _acp_command(store: Store, agent: str) -> list[str]:
    from dia_cli.agents import added

    if spec := added.get(store, agent):
        return [_program([spec["command"]]), *spec["args"]]
    if (host := LAUNCHING.get(agent)) and host.acp:
        return [_program(host.programs), *host.acp]
    if host:
        hint = "Leave out --headless, or add a go-between: `dia agent catalog` lists some."
        raise DiaError("E_START", f"{agent} does not speak the Agent Client Protocol itself", hint)
    known = ", ".join(dict.fromkeys([*LAUNCHING, *(each["id"] for each in added.load(store))]))
    hint = f"There are {known}. `dia agent add` adds another."
    raise DiaError("E_NOT_FOUND", f"dia knows no agent {shorten(agent, 60)}", hint)


def _check_installed(store: Store, launch: Launch) -> None:
    if not config.load(store)["enabled"]:
        raise DiaError("E_START", "messaging is off, so it would get no mail", "Run: dia collab enable")
    if launch["is_headless"]:
        from dia_cli import extras

        extras.require("acp", "acp")
        return
    from pathlib import Path

    from dia_install import receipts

    inventory, agent, persona = receipts.load(Path(store.outside.data)), launch["agent"], launch["persona"]
    if agent not in inventory.under("adapter/"):
        hint = f"Run: dia collab enable --host {agent}"
        raise DiaError("E_START", f"{agent} is not connected, so its session would never register", hint)
    if persona and not LAUNCHING[agent].persona:
        raise DiaError("E_START", f"{agent} takes no persona", "Leave out --persona.")
    rendered = inventory.under("rendered/").get(persona or "")
    if persona and not (rendered and agent in rendered.about["hosts"]):
        hint = f"See `dia persona list`. For an agent of {agent}'s own, pass its flag after --."
        raise DiaError("E_NOT_FOUND", f"no persona {shorten(persona, 60)} is installed for {agent}", hint)


def _terminal_command(host: Launching, launch: Launch) -> list[str]:
    prompt = launch["prompt"]
    # Even after `--`, some hosts take one word for a subcommand.
    if prompt and host.prompt and host.prompt[0] == "--" and len(prompt.split()) == 1:
        prompt += " "
    values = ((host.resume, launch["resumes"]), (host.persona, launch["persona"]))
    return [
        _program(host.programs),
        *(host.terminal or ()),
        *(word for words, value in values if words and value for word in filled(words, value)),
        *launch["host_args"],
        *(filled(host.prompt, prompt) if host.prompt and prompt else ()),
    ]


def takes_prompt(launch: Launch) -> bool:
    return launch["is_headless"] or LAUNCHING[launch["agent"]].prompt is not None


def _completed(store: Store, launch: Launch) -> Launch:
    if launch["is_headless"]:
        launch["command"] = [*_acp_command(store, launch["agent"]), *launch["host_args"]]
    else:
        launch["command"] = _terminal_command(LAUNCHING[launch["agent"]], launch)
    _check_installed(store, launch)
    return launch


def _has_terminal(store: Store, agent: str) -> bool:
    if (host := LAUNCHING.get(agent)) is None or host.terminal is None:
        return False
    if program_of(host.programs):
        return True
    from dia_cli.agents import added

    return added.get(store, agent) is None


def _blank(store: Store, orders: Orders, handle: str) -> Launch:
    if encodable(orders["cwd"]) != orders["cwd"]:
        raise DiaError("E_ENCODING", "this folder's path is not UTF-8", "Rename it.")
    return Launch(
        id=os.urandom(4).hex(),
        root=store.root,
        agent=orders["agent"],
        is_headless=orders["is_headless"] or not _has_terminal(store, orders["agent"]),
        is_worker=False,
        command=[],
        host_args=orders["host_args"],
        persona=orders["persona"],
        cwd=os.path.realpath(orders["cwd"]),
        prompt=None,
        cue=None,
        handle=handle,
        task=None,
        former_owner=None,
        worktree=None,
        advice=None,
        handoff=None,
        resumes=None,
        patience=PATIENCE,
        pid=os.getpid(),
        running_at=time.time(),
        tmux_socket=None,
        pane=None,
        session_id=None,
        conversation=None,
        failure=None,
    )


def check_agent(store: Store, orders: Orders) -> Launch:
    """Raises if this agent cannot be started here at all."""
    return _completed(store, _blank(store, orders, "agent"))


def check_free(store: Store, task: Task) -> None:
    statuses.after(task, "take")
    if task["blocked_by"]:
        hint = "Start it when they have landed, or let `dia start AGENT --workers N` see to the order."
        raise DiaError("E_TASK", f"{task['id']} still waits for {', '.join(task['blocked_by'][:10])}", hint)
    if (owner := task["owner"]) not in (None, sessions.HUMAN) and not presence.is_gone(store, owner or ""):
        problem = f"{task['id']} belongs to {addresses.of(store, owner or '')}"
        raise DiaError("E_TAKEN", problem, f"To free it: dia task release {task['id']}")


def _task(store: Store, orders: Orders) -> Task | None:
    if orders["task"] is None:
        return None
    task = tasks.get(store, orders["task"])
    check_free(store, task)
    if task["scope"] and not repo.find(store, orders["cwd"]).owns(task["scope"]):
        raise DiaError("E_TASK", f"{task['id']} belongs to another repository", "Run it there.")
    return task


def _place(launch: Launch, orders: Orders, task: Task | None) -> bool:
    """Returns whether it works in a worktree that is its own."""
    name, made = orders["worktree"], task and task["worktree"]
    if name is None and not made:
        return False
    from dia.worktrees import checkouts, repository

    found = repository.read(launch["cwd"])
    # An agent can write the ledger, so git has to confirm the folder.
    if tree := next((each for each in found.trees if each.path == made and each.git_folder), None):
        if task and name and name not in (tree.branch, tree.name):
            raise DiaError("E_TASK", f"{task['id']} has a worktree already: {made}", "Leave out the name.")
        launch["cwd"] = os.path.realpath(tree.path)
    elif name is not None:
        name = name or (task["id"] if task else launch["handle"])
        launch["cwd"] = os.path.realpath(checkouts.path_for(found, name))
        launch["worktree"] = Worktree(
            name=name, is_new_branch=not checkouts.has_branch(found, name), commit=None
        )
    return tree is not None or name is not None


def default_handle(store: Store, agent: str, task_id: str | None) -> str:
    stem = agent[:24].lstrip("._-")
    # A handle that was held before would bring that session's mail along.
    if task_id and addresses.holder_of(store, handle := f"{stem}-{task_id.removeprefix('t-')[:4]}") is None:
        return handle
    return f"{stem}-{os.urandom(2).hex()}"


def check_prompt(prompt: str) -> None:
    check_filled("prompt", prompt)
    check_length("prompt", prompt, LONGEST_PROMPT)
    if "\0" in prompt:
        raise DiaError("E_ENCODING", "the prompt holds a NUL character", "Give it as plain text.")


def with_prompt(store: Store, launch: Launch, fixed: str | None, typed: str | None) -> Launch:
    """dia's own sentence comes first, since hosts report only the start of a long prompt."""
    prompt = "\n\n".join(filter(None, (fixed, typed))) or None
    if not takes_prompt(launch):
        if typed:
            hint = "Leave out the prompt and type it there, or add --headless."
            raise DiaError("E_START", f"{launch['agent']}'s terminal takes no first prompt", hint)
        prompt = None
    # A host may report a slash command or a shell escape as something else, or not at all.
    is_reported = prompt and not prompt.lstrip().startswith(("/", "!"))
    cue = launches.cue_of(prompt or "")[: launches.CUE_LENGTH] if is_reported else None
    return _completed(store, launch | {"prompt": prompt, "cue": cue})


def plan(store: Store, orders: Orders, *, asker: str | None = None, lands: bool = False) -> Launch:
    """An `asker`'s prompt is no part of the launch's own: it comes as mail."""
    if orders["prompt"] is not None:
        check_prompt(orders["prompt"])
    task = _task(store, orders)
    launch = _blank(store, orders, "agent")
    if launch["agent"] not in LAUNCHING:
        _acp_command(store, launch["agent"])
    launch["task"] = task["id"] if task else None
    handle = orders["handle"]
    launch["handle"] = addresses.check_handle(
        default_handle(store, launch["agent"], launch["task"]) if handle is None else handle
    )
    is_apart = _place(launch, orders, task)
    typed = None if asker else orders["prompt"]
    fixed = prompts.first(
        launch,
        has_typed=bool(typed),
        is_asked=bool(asker and orders["prompt"]),
        is_apart=is_apart,
        lands=lands,
    )
    return with_prompt(store, launch, fixed, typed)


def resumption(store: Store, session: Session) -> Launch:
    session_id, name = session["session_id"], addresses.short(session)
    if machine := sessions.machine_of(session_id):
        raise DiaError("E_START", f"{name} is a session of the machine {machine}", "Resume it there.")
    earlier, host = launches.of_session(store, session_id), LAUNCHING.get(session["host"])
    if presence.of(store, session_id) == "manual" or not (earlier or host):
        raise DiaError(
            "E_START", f"{name} ran in no host that dia can open", "`dia adopt` hands its work on."
        )
    if not presence.confirm_gone(store, [session_id]):
        raise DiaError("E_LIVE", f"{name} is live", f"See `dia peek {name}`.")
    cwd = earlier["cwd"] if earlier else session["cwd"] or ""
    if "\0" in cwd or not os.path.isdir(cwd):
        raise DiaError("E_CWD", f"{name} ran in {cwd}, which is gone", "`dia adopt` hands its work on.")
    orders = Orders(
        agent=earlier["agent"] if earlier else session["host"],
        cwd=cwd,
        prompt=None,
        task=None,
        worktree=None,
        handle=None,
        persona=earlier["persona"] if earlier else None,
        is_headless=bool(earlier and earlier["is_headless"]),
        host_args=earlier["host_args"] if earlier else [],
    )
    launch = _blank(store, orders, session["handle"] or addresses.short_id(session_id))
    launch["resumes"], launch["is_worker"] = session_id, bool(earlier and earlier["is_worker"])
    launch["conversation"] = earlier["conversation"] if earlier else session_id
    owned = [task["id"] for task in tasks.listed(store) if task["owner"] == session_id]
    launch["task"] = next(iter(owned), None)
    # A turn costs money, so there is one only if there is something to do.
    has_work = owned or any(map(envelope.is_new, mailbox.inbox(store, session_id)))
    takes_it = launch["is_headless"] or LAUNCHING[launch["agent"]].resumes_with_prompt
    return with_prompt(store, launch, prompts.RESUMED if has_work and takes_it else None, None)
