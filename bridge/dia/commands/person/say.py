"""`dia say`."""

from collections.abc import Sequence

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.mail import envelope, threads, voice
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session
from dia.live import forecast
from dia.live.forecast import Delivery


class Said(Message):
    delivery: Delivery


def _recipients(call: Call, to: str) -> list[Session]:
    store = call.store
    if envelope.is_message_id(to):
        return [voice.addressee(store, threads.get(store, to))]
    if addresses.is_group(to):
        return addresses.members(
            store, to, sessions.blank(store, sessions.HUMAN) | {"project": call.repo.scope}
        )
    session = addresses.one(store, to)
    if session["session_id"] == sessions.HUMAN:
        raise DiaError("E_USAGE", "@human is you", "Name a session; `dia who` lists them.")
    return [session]


def _outlook(call: Call, recipient: Session) -> Delivery:
    return forecast.delivery(call.store, recipient, wake=True, voice=True)


def say(
    call: Call, *, to: str, text: Sequence[str], requires_reply: bool = False, seen: str | None = None
) -> Output[Said | list[Said]]:
    store, words = call.store, " ".join(text)
    if call.who and call.who.by_proxy and call.who.session_id != sessions.HUMAN:
        raise DiaError("E_USAGE", "`dia say` always speaks as you", "Leave out --session, or use `dia out`.")
    recipients = _recipients(call, to)
    outlooks = [_outlook(call, recipient) for recipient in recipients]
    if envelope.is_message_id(to):
        messages = [voice.answer(store, to, words, requires_reply=requires_reply, seen=seen)]
        if "permission" in messages[0]["refs"] and outlooks[0]["reason"] == "approval":
            outlooks[0]["hint"] = "That answers its request for permission."
    else:
        messages = voice.say(store, recipients, words, requires_reply=requires_reply)
    said: list[Said] = [
        {**message, "delivery": outlook} for message, outlook in zip(messages, outlooks, strict=True)
    ]
    lines = [
        f"Said {each['id']} to {addresses.short(recipient)}. {each['delivery']['hint']}"
        for each, recipient in zip(said, recipients, strict=True)
    ]
    return Output(said if addresses.is_group(to) else said[0], lambda: "\n".join(lines))
