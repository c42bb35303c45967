"""One session takes over another's handle, open mail, claims and tasks."""

from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.mail import envelope, intents, sending, threads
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


def _move_mail(store: Store, former: str, heir: Session, renew: bool) -> list[str]:
    moved = []
    for thread, message in threads.each(store, sorted(store.keys(layout.inbox(former)))):
        if message["to"]["session_id"] == former and envelope.is_open(message):
            moved.append(sending.redirect(thread, message, heir, renew=renew)["id"])
    for marker in store.names(layout.sent(former)):
        store.move(layout.sent(former), layout.sent(heir["session_id"]), marker)
    return moved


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
    taken["messages"] = _move_mail(store, former_id, heir, renew)
    taken["claims"] = claims.transfer(store, former_id, heir)
    taken["tasks"] = tasks.transfer(store, former_id, heir["session_id"])
    return taken


def former_at(store: Store, me: Session, address: str) -> str:
    """The handle moves with the first run, so in a second it names the heir."""
    named = addresses.one(store, address)["session_id"]
    if named != me["session_id"] or not address.startswith("@"):
        return named
    others = (sessions.get_or_blank(store, key) for key in sessions.all_ids(store))
    adopted = (session for session in others if session["forward_to"] == named and not session["handle"])
    return max(adopted, key=lambda session: session["last_seen"], default=me)["session_id"]


def adopt(store: Store, me: Session, former_id: str, *, force: bool, renew: bool = True) -> Taken:
    """With `renew`, the questions that the former session had been shown are put to the heir anew."""
    if former_id in (me["session_id"], sessions.HUMAN):
        raise DiaError(
            "E_ADOPT", f"{me['session_id']} cannot adopt {former_id}", "Name a session that has ended."
        )
    if not force and not presence.confirm_gone(store, [former_id]):
        raise DiaError("E_LIVE", f"{former_id} is live", "Ask it to hand over, or pass --force.")
    with intents.noted(store, {"action": "adopt", "subject": former_id, "letters": []}):
        with sessions.editing(store, me["session_id"]) as own:
            own["forward_to"] = None
        with sessions.editing(store, former_id) as former:
            former["forward_to"] = me["session_id"]
        return hand_over(store, former_id, renew=renew)
