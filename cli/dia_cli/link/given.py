"""What the person gives to `dia link` and `dia hub`: URLs and certificates."""

import os
import re
import ssl
from collections.abc import Sequence
from pathlib import Path

from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia_cli import extras

DEFAULT_PORT = 4222
_LARGEST_FILE = 512 << 10


def require_libraries() -> None:
    for module in ("nats", "nkeys", "nacl"):
        extras.require("link", module)


def urls(typed: Sequence[str]) -> list[str]:
    """Each as `tls://HOST:PORT`."""
    found = []
    for url in (part for word in typed for part in word.replace(",", " ").split()):
        match = re.fullmatch(
            r"(?:tls://)?([a-z0-9][a-z0-9.-]{0,252}|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?", url.lower()
        )
        if match is None or not 0 < int(match[2] or DEFAULT_PORT) < 65536:
            raise DiaError(
                "E_USAGE", f"{shorten(url, 80)} is no hub's address", "Give tls://HOST or tls://HOST:PORT."
            )
        found.append(f"tls://{match[1]}:{int(match[2] or DEFAULT_PORT)}")
    return list(dict.fromkeys(found))


def path(cwd: str, typed: str) -> str:
    whole = os.path.join(cwd, os.path.expanduser(typed))
    if not os.path.isfile(whole) or os.path.getsize(whole) > _LARGEST_FILE:
        raise DiaError("E_USAGE", f"{typed} is no file of at most 512 KiB", "Give a file in PEM format.")
    return os.path.normpath(whole)


def authority(file: str) -> str:
    """The certificates in a file, without whatever else it holds."""
    text = Path(file).read_text(encoding="utf-8-sig", errors="replace")
    found = "\n".join(re.findall(r"(?s)-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----", text))
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=found)
    except ValueError, TypeError, ssl.SSLError:
        hint = "Give a file in PEM format and UTF-8, with a line -----BEGIN CERTIFICATE-----."
        raise DiaError("E_USAGE", f"{file} holds no certificate that can be read", hint) from None
    return found


def check_pair(certificate: str, key: str) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        hint = "Give both in PEM format, and the key with no passphrase."
        raise DiaError("E_USAGE", f"{certificate} and {key} are no certificate and its key", hint) from None
