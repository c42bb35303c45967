"""Whether the person can be told that they are needed. It sends nothing."""

import shutil
from importlib.util import find_spec

from dia.core.base import times
from dia.core.store.store import Store
from dia.notify import addresses, notifiers, settings
from dia.notify.wording import Notification
from dia_adapters.setup.needs import Finding
from dia_install.doctor.model import Check


def _finding(store: Store, channel: str, name: str) -> Finding | None:
    if channel == settings.DESKTOP:
        program = notifiers.desktop_command(Notification("", ""))[0]
        if not shutil.which(program):
            cure = "Install it (Debian's package is libnotify-bin), or run: dia notify off"
            return Finding(f"{program} is missing, so the desktop shows no notifications.", cure)
    elif not find_spec("apprise"):
        return Finding(f"Apprise is missing, which {name} needs.", f"Run: {addresses.install_command()}")
    if failure := notifiers.last_failure(store, channel):
        problem = (
            f"A notification to {name} failed {times.age(failure['at'], store.now())}: {failure['reason']}"
        )
        return Finding(problem, "Mend that, then run: dia notify test")
    return None


def check(store: Store) -> Check:
    names = {
        channel: channel if channel == settings.DESKTOP else addresses.without_secrets(channel)
        for channel in settings.channels(store)
    }
    nowhere = (
        "no desktop here; dia notify add URL adds an address" if settings.load(store)["enabled"] else "off"
    )
    findings = (_finding(store, channel, name) for channel, name in names.items())
    return Check("notify", ", ".join(names.values()) or nowhere, list(filter(None, findings)))
