"""Apprise addresses, as the person adds and sees them."""

import shlex
import sys
from typing import Any

from dia.core.base.errors import DiaError
from dia.core.base.text import check_length, one_line

LONGEST = 4000


def install_command() -> str:
    return shlex.join(["uv", "pip", "install", "--python", sys.executable, "apprise"])


def _service(url: str) -> Any:
    try:
        import apprise
    except ImportError:
        problem = f"this needs the extra dia-collab[notify]. Install it: {install_command()}"
        raise DiaError("E_EXTRA", problem) from None
    return apprise.Apprise.instantiate(url)


def check(url: str) -> None:
    check_length("address", url, LONGEST)
    if not url.isprintable() or _service(url) is None:
        hint = "Give an Apprise URL, such as ntfys://ntfy.sh/TOPIC or mailto://USER:PASSWORD@HOST."
        raise DiaError("E_USAGE", "Apprise does not understand that address", hint)


def without_secrets(url: str) -> str:
    """Any part but the scheme may be a token or a private topic, so only its ends are shown."""
    scheme, _, rest = one_line(url).partition("://")
    place = rest.partition("?")[0].rstrip("/").rpartition("@")[2]
    return f"{scheme}://{place[:4]}…{place[-2:]}" if len(place) > 12 else f"{scheme}://…"
