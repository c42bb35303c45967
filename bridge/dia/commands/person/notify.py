"""`dia notify`."""

from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.store.store import Store
from dia.notify import addresses, notifiers, settings
from dia.notify.notifiers import Failure
from dia.notify.wording import Notification


class Channel(TypedDict):
    # What `dia notify remove` takes. The desktop has none.
    number: int | None
    address: str
    failure: Failure | None


class Notifying(TypedDict):
    enabled: bool
    channels: list[Channel]


def _listed(store: Store) -> Notifying:
    chosen = settings.load(store)
    channels = [
        Channel(
            number=number, address=addresses.without_secrets(url), failure=notifiers.last_failure(store, url)
        )
        for number, url in enumerate(chosen["urls"], 1)
    ]
    if settings.desktop_environment(store) is not None:
        failure = notifiers.last_failure(store, settings.DESKTOP)
        channels.insert(0, Channel(number=None, address=settings.DESKTOP, failure=failure))
    return Notifying(enabled=chosen["enabled"], channels=channels)


def _output(call: Call, lead: str = "", *, works: str = "", exit_code: int = 0) -> Output[Notifying]:
    found = _listed(call.store)

    def outcome(failure: Failure | None) -> str:
        return (
            f"failed {times.age(failure['at'], call.store.now())}: {failure['reason']}" if failure else works
        )

    rows = [
        (str(each["number"] or "-"), each["address"], outcome(each["failure"])) for each in found["channels"]
    ]
    state = (
        "Notifications are on." if found["enabled"] else "Notifications are off; `dia notify on` ends that."
    )
    lines = display.columns(rows) or ["There is no desktop here. `dia notify add URL` adds an address."]
    return Output(found, lambda: "\n".join([f"{lead}{state}", *lines]), exit_code=exit_code)


def show(call: Call) -> Output[Notifying]:
    return _output(call)


def add(call: Call, *, url: str) -> Output[Notifying]:
    addresses.check(url := url.strip())
    with settings.editing(call.store) as chosen:
        chosen["urls"] = list(dict.fromkeys([*chosen["urls"], url]))
    return _output(call, "Added; `dia notify test` tries it. ")


def remove(call: Call, *, which: str) -> Output[Notifying]:
    with settings.editing(call.store) as chosen:
        named = [
            url
            for number, url in enumerate(chosen["urls"], 1)
            if which in (str(number), url, addresses.without_secrets(url))
        ]
        if len(named) != 1:
            raise DiaError(
                "E_NOT_FOUND", "that names no one address", "Give its number in `dia notify list`."
            )
        chosen["urls"].remove(named[0])
    notifiers.forget_failure(call.store, named[0])
    return _output(call, "Removed. ")


def test(call: Call) -> Output[Notifying]:
    channels = settings.channels(call.store, even_if_off=True)
    reasons = notifiers.send(call.store, channels, Notification("dia can reach you", "This is a test."))
    return _output(call, works="sent", exit_code=int(any(reasons) or not channels))


def _switch(call: Call, enabled: bool) -> Output[Notifying]:
    with settings.editing(call.store) as chosen:
        chosen["enabled"] = enabled
    return _output(call)


def on(call: Call) -> Output[Notifying]:
    return _switch(call, True)


def off(call: Call) -> Output[Notifying]:
    return _switch(call, False)
