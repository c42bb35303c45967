"""`dia adopt`."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.sessions import addresses, sessions
from dia.core.upkeep import adoption
from dia.core.upkeep.adoption import Taken


def adopt(call: Call, *, old: str, to: str | None = None, force: bool = False) -> Output[Taken]:
    store = call.store
    # A live session's mail is its own, unless the person says otherwise.
    force = force and call.may("oversight")
    if to is None:
        taken = adoption.adopt(store, call.me, adoption.former_at(store, call.me, old), force=force)
        what, later = f"Adopted {addresses.of(store, taken['session_id'])}", "comes to you"
    else:
        heir = sessions.forwarded(store, addresses.one(store, to))
        taken = adoption.hand_to(store, heir, adoption.former_at(store, heir, old), force=force)
        heir_name = addresses.of(store, heir["session_id"])
        what, later = f"Handed {addresses.of(store, taken['session_id'])} to {heir_name}", "goes there"
    text = f"{what}: {adoption.summary(taken)}. Later mail to it {later}."
    return Output(taken, lambda: text, next_steps=["dia in"] if to is None else [])
