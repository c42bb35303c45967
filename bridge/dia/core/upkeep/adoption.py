"""One session takes over another's handle, open mail, claims and tasks."""

from collections.abc import Sequence
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.mail import depositing, envelope, intents, mailbox, sending, threads
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout
from dia.core.store.store import Store
from dia.core.work import claims, tasks


class Taken(TypedDict):
    session_id: str
    handle: str | None
    messages: list[str]
    claims: list[str]
    tasks: list[str]


def _move_mail(
    store: Store, former: str, heir: Session, *, renew: bool = True, handle: str | None = None
) -> list[str]:
    """With a `handle`, only what was sent to that."""
    moved = []
    for thread, message in threads.each(store, sorted(store.keys(layout.inbox(former)))):
        is_wanted = handle is None or message["address"] in (None, f"@{handle}")
        if is_wanted and message["to"]["session_id"] == former and envelope.is_open(message):
            moved.append(depositing.redirect(thread, message, heir, renew=renew)["id"])
    return moved


def _collect_handles_mail(store: Store, taker: str, handle: str) -> list[str]:
    heir = sessions.get_or_blank(store, taker)
    formers = (sessions.get_or_blank(store, owner) for owner in mailbox.owners(store))
    return [
        message_id
        for former in formers
        if former["lost_handle"] == handle.lower()
        for message_id in _move_mail(store, former["session_id"], heir, handle=handle.lower())
    ]


def take_handle(store: Store, session_id: str, handle: str) -> list[str]:
    """Returns the open mail that came with it from its ended holder."""
    with intents.noted(store, {"action": "handle", "subject": session_id, "letters": []}):
        try:
            addresses.take_handle(store, session_id, handle)
        except DiaError as error:
            if error.code != "E_HANDLE_TAKEN":
                raise
            refusal = error
        else:
            return _collect_handles_mail(store, session_id, handle)
    raise refusal


def finish_taking_handle(store: Store, session_id: str) -> None:
    if handle := sessions.get_or_blank(store, session_id)["handle"]:
        holder = addresses.holder_of(store, handle)
        addresses.take_handle(store, session_id, handle, given_by=holder["session_id"] if holder else None)
        _collect_handles_mail(store, session_id, handle)


def hand_over(store: Store, former_id: str, *, renew: bool = True) -> Taken:
    """Everything that follows from `forward_to`. It can be run again."""
    former = sessions.get_or_blank(store, former_id)
    heir = sessions.forwarded(store, former)
    taken = Taken(session_id=former_id, handle=None, messages=[], claims=[], tasks=[])
    if heir["session_id"] == former_id:
        return taken
    # An heir keeps a handle of its own. The other one then reaches it by forwarding.
    if former["handle"] and heir["handle"] in (None, former["handle"]) and heir["host"] != sessions.HUMAN:
        addresses.take_handle(store, heir["session_id"], former["handle"], given_by=former_id)
        taken["handle"] = former["handle"]
    taken["messages"] = _move_mail(store, former_id, heir, renew=renew)
    for marker in store.names(layout.sent(former_id)):
        store.move(layout.sent(former_id), layout.sent(heir["session_id"]), marker)
    taken["claims"] = claims.transfer(store, former_id, heir)
    taken["tasks"] = tasks.transfer(store, former_id, heir["session_id"])
    return taken


def former_at(store: Store, me: Session, address: str) -> str:
    """A handle that has moved to the heir already still stands for the session that it came from."""
    named = addresses.one(store, address)["session_id"]
    if named != me["session_id"] or not address.startswith("@"):
        return named
    others = (sessions.get_or_blank(store, key) for key in sessions.all_ids(store))
    formers = (
        session
        for session in others
        if (session["forward_to"] == named and not session["handle"])
        or (session["lost_handle"] == address[1:].lower() and not session["forward_to"])
    )
    return max(formers, key=lambda session: session["last_seen"], default=me)["session_id"]


def adopt(
    store: Store,
    me: Session,
    former_id: str,
    *,
    force: bool,
    renew: bool = True,
    letters: Sequence[Letter] = (),
) -> Taken:
    """With `renew`, the questions that the former session had been shown are put to the heir anew."""
    name = addresses.of(store, former_id)
    if former_id in (me["session_id"], sessions.HUMAN):
        raise DiaError(
            "E_ADOPT", f"{addresses.short(me)} cannot adopt {name}", "Name a session that has ended."
        )
    if machine := sessions.machine_of(former_id) or sessions.machine_of(me["session_id"]):
        problem = f"a session of {machine} cannot adopt one of another machine, or be adopted by one"
        raise DiaError("E_ADOPT", problem, "To move a task: dia task assign ID --to ADDRESS")
    if not force and not presence.confirm_gone(store, [former_id]):
        command = f"dia adopt {name} --to {addresses.short(me)} --force"
        raise DiaError("E_LIVE", f"{name} is live", f"Ask it to hand over. The person can insist: {command}")
    with intents.noted(store, {"action": "adopt", "subject": former_id, "letters": list(letters)}):
        with sessions.editing(store, me["session_id"]) as own:
            own["forward_to"] = None
        with sessions.editing(store, former_id) as former:
            former["forward_to"] = me["session_id"]
        taken = hand_over(store, former_id, renew=renew)
        for letter in letters:
            sending.post(store, letter)
    return taken


def summary(taken: Taken) -> str:
    counts = {"message": taken["messages"], "claim": taken["claims"], "task": taken["tasks"]}
    parts = [plural(len(ids), noun) for noun, ids in counts.items()]
    return ", ".join([*parts, f"@{taken['handle']}"] if taken["handle"] else parts)


def hand_to(store: Store, heir: Session, former_id: str, *, force: bool) -> Taken:
    """The person gives one session's work to another, which did not ask for it and so is told."""
    if presence.is_gone(store, heir["session_id"]):
        raise DiaError("E_ADOPT", f"{addresses.short(heir)} has ended too", "`dia who` lists live sessions.")
    letter = intents.telling(
        heir["session_id"],
        f"The work of {addresses.short_id(former_id)} was handed to you",
        "See `dia in`, `dia task list --mine` and `dia claims --mine`.",
        f"handed:{former_id}",
        wake=any(task["owner"] == former_id for task in tasks.listed(store)),
    )
    return adopt(
        store, heir, former_id, force=force, letters=[] if heir["session_id"] == sessions.HUMAN else [letter]
    )
