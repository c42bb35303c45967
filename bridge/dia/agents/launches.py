"""The record of each start. It names programs and processes, so it lies outside the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from dia.core.base import times
from dia.core.base.errors import Failure
from dia.core.base.text import Name, SessionId
from dia.core.sessions import presence
from dia.core.store import locks
from dia.core.store.store import Store

FOLDER = ("launches",)
# By the launch's id, until whoever waits for it has seen how it went.
STARTING = (*FOLDER, "starting")
# By the session's id.
STARTED = (*FOLDER, "started")
# Agents' requests to start another, by the id of the question to the person.
REQUESTS = (*FOLDER, "requests")
# An empty file for each headless agent that has just asked for its tool, by the session's id.
LISTED = (*FOLDER, "listed")

CUE_LENGTH = 500
KEPT = 90 * times.DAY


class Worktree(TypedDict):
    name: str
    is_new_branch: bool
    # Where it started. None until it has been made.
    commit: str | None


class Handoff(TypedDict):
    """An agent's request, which the person has approved."""

    question: Name
    asker: Name
    text: str | None


class Launch(TypedDict):
    id: Name
    # The store that it belongs to.
    root: str
    agent: Name
    is_headless: bool
    is_worker: bool
    command: list[str]
    # The part of the command that a resumed session keeps.
    host_args: list[str]
    persona: str | None
    cwd: str
    prompt: str | None
    # The part of the prompt by which its session is known. Without one, it is the next in that folder.
    cue: str | None
    handle: Name
    task: Name | None
    former_owner: SessionId | None
    worktree: Worktree | None
    # What the agent has to do before it starts on the task.
    advice: str | None
    handoff: Handoff | None
    resumes: Name | None
    patience: float
    # The process that is or will be the host, and a time at which it was running.
    pid: int
    running_at: float
    tmux_socket: str | None
    pane: str | None
    session_id: Name | None
    # A headless agent's own name for the conversation.
    conversation: str | None
    failure: Failure | None


def records(store: Store) -> Store:
    return Store(store.outside.data, patience=store.patience)


@contextmanager
def locked(store: Store) -> Iterator[None]:
    with locks.held(records(store), FOLDER, "lock"):
        yield


def cue_of(text: str) -> str:
    """Hosts change a prompt's white space."""
    return " ".join(text.split())


def starting(store: Store, launch_id: str) -> Launch | None:
    return records(store).load_derived(STARTING, launch_id, Launch)


def all_starting(store: Store) -> list[Launch]:
    found = (starting(store, key) for key in records(store).keys(STARTING))
    return sorted(
        (each for each in found if each and each["root"] == store.root), key=lambda e: e["running_at"]
    )


def pending(store: Store) -> list[Launch]:
    """Those that have no session yet, oldest first."""
    return [each for each in all_starting(store) if each["session_id"] is None]


def save(store: Store, launch: Launch) -> None:
    """Hold the lock."""
    records(store).save_derived(STARTING, launch["id"], launch)


def forget(store: Store, launch: Launch) -> None:
    records(store).remove(STARTING, f"{launch['id']}.json")


def of_session(store: Store, session_id: str) -> Launch | None:
    found = records(store).load_derived(STARTED, session_id, Launch)
    return found if found and found["root"] == store.root else None


def landing_lock(git_folder: str) -> str:
    """A run of `--workers --land` holds this lock, in FOLDER."""
    return f"landing-{os.stat(git_folder).st_ino}"


def is_landed_for(store: Store, session_id: str, git_folder: str) -> bool:
    """Whether a run of workers commits and lands what this session hands in."""
    launch = of_session(store, session_id)
    is_worker = launch is not None and launch["is_worker"]
    return is_worker and locks.is_held(records(store), FOLDER, landing_lock(git_folder))


def keep(store: Store, session_id: str, launch: Launch) -> None:
    """What it takes to stop and resume the session. That needs no prompt."""
    kept = launch | {"session_id": session_id, "command": launch["command"][:1], "handoff": None}
    records(store).save_derived(STARTED, session_id, kept | {"prompt": None, "cue": None})


def forget_old(store: Store) -> None:
    for key in records(store).keys(STARTED):
        status = records(store).stat(STARTED, name := f"{key}.json")
        if status and store.now() - status.st_mtime > KEPT and presence.is_gone(store, key):
            records(store).remove(STARTED, name)


def pass_on(store: Store, former_id: str, session_id: str) -> None:
    """The conversation was cleared, and its process goes on under another id."""
    if launch := of_session(store, former_id):
        keep(store, session_id, launch)
        records(store).remove(STARTED, f"{former_id}.json")
