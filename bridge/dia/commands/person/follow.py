"""`dia follow`."""

from typing import Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.mail import envelope, following, mailbox
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.core.work import ledger, tasks
from dia.live import forecast


class Followed(TypedDict):
    kind: Literal["session", "task"]
    id: str
    # Whether a message will come. If not, `already` is idle, ended, approval, error or how the task ended.
    following: bool
    already: str | None


def _is_about_to_wake(store: Store, session: Session) -> bool:
    """One who sends it work and then follows it wants to hear when that work is done."""
    mode = forecast.delivery(store, session, wake=True)["mode"]
    mail = mailbox.inbox(store, session["session_id"])
    return mode == "next-step" or (mode == "wake" and any(m["wake"] and envelope.is_new(m) for m in mail))


def _session(store: Store, me: str, address: str) -> Output[Followed]:
    session = sessions.forwarded(store, addresses.one(store, address))
    key, name = session["session_id"], addresses.short(session)
    if key == me or sessions.is_person(key):
        raise DiaError("E_USAGE", f"{name} cannot be followed", "Name another session, or a task.")
    # Entered before the look, so that a change in between is not missed.
    following.add(store, "sessions", key, me)
    stop = following.stop_of(store, key)
    if stop == "idle" and _is_about_to_wake(store, session):
        stop = None
    if stop:
        following.remove(store, "sessions", key, me)
        text = f"{name} {following.STOPS[stop]} already. No message will come."
    elif presence.of(store, key) == "manual":
        text = f"{name} has no adapter, so you get a message only when it has been silent for a day."
    else:
        text = f"You get one message when {name} next goes idle, ends or needs the person."
    return Output(Followed(kind="session", id=key, following=not stop, already=stop), lambda: text)


def _task(store: Store, me: str, typed: str) -> Output[Followed]:
    key = tasks.get(store, typed)["id"]
    following.add(store, "tasks", key, me)
    task = tasks.get(store, key)
    already = ledger.outcome(task)
    if already:
        following.remove(store, "tasks", key, me)
    end = "lands or is given up" if task["worktree"] else "finishes"
    text = f"{key} is {already} already." if already else f"You get one message when {key} {end}."
    return Output(Followed(kind="task", id=key, following=not already, already=already), lambda: text)


def follow(call: Call, *, target: str) -> Output[Followed]:
    me = call.me["session_id"] if call.is_for_agent else call.my_id or sessions.HUMAN
    if target.startswith("t-") and sessions.get(call.store, target) is None:
        return _task(call.store, me, target)
    return _session(call.store, me, target)
