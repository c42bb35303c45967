"""Hands a notification to the desktop or to Apprise, each in a process that can be given up on."""

import hashlib
import html
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import orjson

from dia.core.base.text import one_line, shorten
from dia.core.base.times import Instant
from dia.core.store import outbox
from dia.core.store.store import Store
from dia.notify import settings
from dia.notify.wording import Notification

PATIENCE_SECONDS = 20

# The text comes as arguments, so none of it is ever script.
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


class Failure(TypedDict):
    at: Instant
    reason: str


def desktop_command(notification: Notification, platform: str = sys.platform) -> list[str]:
    if platform == "darwin":
        script = [word for line in _APPLESCRIPT for word in ("-e", line)]
        return ["osascript", *script, "--", *notification]
    # A title is plain text. In a body, notify-send reads backslashes, and the desktop reads markup.
    body = html.escape(notification.body, quote=False).replace("\\", "\\\\")
    return ["notify-send", "--app-name=dia", "--", notification.title, body]


def _attempt(store: Store, channel: str, notification: Notification) -> str | None:
    """Why it failed, if it did."""
    if channel == settings.LINK:
        outbox.put(store, settings.LINK, notification._asdict())
        return None
    if channel == settings.DESKTOP:
        command, given = desktop_command(notification), b""
        environment = os.environ | (settings.desktop_environment(store) or {})
    else:
        # A URL holds secrets, and everyone can read a process's arguments.
        command = [sys.executable, "-P", "-m", "dia.notify.through_apprise"]
        given, environment = orjson.dumps([channel, *notification]), dict(os.environ)
    # In another locale, notify-send refuses all but ASCII.
    environment["LC_ALL"] = "C.UTF-8"
    try:
        done = subprocess.run(
            command, input=given, env=environment, cwd="/", capture_output=True, timeout=PATIENCE_SECONDS
        )
    except FileNotFoundError:
        return f"{command[0]} is not installed"
    except subprocess.TimeoutExpired:
        return f"it gave no answer in {PATIENCE_SECONDS} s"
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    if done.returncode == 0:
        return None
    last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return shorten(one_line(last_line), 200) or f"it ended with status {done.returncode}"


def _failure_name(channel: str) -> str:
    return f"failed-{hashlib.sha256(channel.encode()).hexdigest()[:16]}"


def last_failure(store: Store, channel: str) -> Failure | None:
    """None once it has worked again."""
    return settings.records(store).load_derived(settings.FOLDER, _failure_name(channel), Failure)


def forget_failure(store: Store, channel: str) -> None:
    settings.records(store).remove(settings.FOLDER, f"{_failure_name(channel)}.json")


def _send_one(store: Store, channel: str, notification: Notification) -> str | None:
    reason = _attempt(store, channel, notification)
    with store.if_writable():
        if reason is None:
            forget_failure(store, channel)
        else:
            failure = {"at": store.stamp(), "reason": reason}
            settings.records(store).save_derived(settings.FOLDER, _failure_name(channel), failure)
    return reason


def send(store: Store, channels: Sequence[str], notification: Notification) -> list[str | None]:
    """To all at once. Returns why each one failed, or None."""
    with ThreadPoolExecutor(len(channels) or 1) as pool:
        return list(pool.map(lambda channel: _send_one(store, channel, notification), channels))
