"""Where notifications go. The addresses name URLs and hold secrets, so they lie outside the store."""

import os
import pwd
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from dia.core.store import locks
from dia.core.store.store import Store

DESKTOP = "desktop"
# The machine from which the person linked this one. It is also the subject of such an item in the outbox.
LINK = "notify"
FOLDER = ("notify",)


class Settings(TypedDict):
    enabled: bool
    urls: list[str]


class _Stored(TypedDict):
    enabled: bool | None
    urls: list[str] | None


def load(store: Store) -> Settings:
    stored = Store(store.outside.config).load((), "notify", _Stored) or _Stored(enabled=None, urls=None)
    return {"enabled": stored["enabled"] is not False, "urls": stored["urls"] or []}


@contextmanager
def editing(store: Store) -> Iterator[Settings]:
    with locks.held(records(store), FOLDER, "settings.lock"):
        settings = load(store)
        yield settings
        Store(store.outside.config).save((), "notify", settings)


def records(store: Store) -> Store:
    """What has been told, and what failed, is below FOLDER in here."""
    return Store(store.outside.data)


def _is_accounts_home(store: Store) -> bool:
    """False under a scratch HOME, as in tests and benchmarks, which must not reach the real desktop."""
    try:
        home = pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        return False
    return store.outside.data.startswith(os.path.join(home, "")) and os.path.expanduser("~") == home


def desktop_environment(store: Store) -> dict[str, str] | None:
    """What a desktop notifier needs beyond this process's environment, or None where there is no desktop."""
    if store.outside.data.startswith(f"{store.root}-"):  # A scratch store, such as the demo's.
        return None
    if sys.platform == "darwin":
        return {} if _is_accounts_home(store) else None
    if any(os.environ.get(name) for name in ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")):
        return {}
    # Some hosts empty the environment of what they start.
    bus = f"/run/user/{os.getuid()}/bus"
    if _is_accounts_home(store) and os.path.exists(bus):
        return {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={bus}"}
    return None


def channels(store: Store, *, even_if_off: bool = False) -> list[str]:
    """DESKTOP and the URLs, as far as they are in use."""
    settings = load(store)
    if not (settings["enabled"] or even_if_off):
        return []
    return settings["urls"] if desktop_environment(store) is None else [DESKTOP, *settings["urls"]]


def routes(store: Store) -> list[str]:
    """The person's own machine while that is connected, and else this one's channels."""
    if store.is_linked() and load(store)["enabled"]:
        from dia.core.sessions import peers

        online = (peers.get(store, machine) for machine in peers.state(store)["online"])
        if any(peer and peer["takes_notifications"] for peer in online):
            return [LINK]
    return channels(store)
