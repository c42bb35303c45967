"""A machine's two keys. One logs in to the hub. The other seals its mail and signs the rest.

The libraries are imported where they are used, so that dia lists its commands without them.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import orjson

from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.link import wire
from dia.link.wire import Card

if TYPE_CHECKING:
    from nacl.public import Box
    from nacl.signing import SigningKey

_CARD = "dia-card"
_SIGNATURE_BYTES = 64


def new_login() -> str:
    import nkeys

    seed: bytes = nkeys.encode_seed(os.urandom(32), nkeys.PREFIX_BYTE_USER)
    return seed.decode()


def public_login(seed: str) -> str:
    import nkeys

    public: bytes = nkeys.from_seed(bytearray(seed.encode())).public_key
    return public.decode()


def new_secret() -> str:
    return os.urandom(32).hex()


@lru_cache(1)
def _signing_key(secret: str) -> SigningKey:
    from nacl.signing import SigningKey

    return SigningKey(bytes.fromhex(secret))


def public_key(secret: str) -> str:
    return bytes(_signing_key(secret).verify_key).hex()


def fingerprint(key: str) -> str:
    """For two people to compare."""
    digest = hashlib.sha256(bytes.fromhex(key)).hexdigest()
    return "-".join(digest[start : start + 4] for start in range(0, 20, 4))


def _check_digits(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def card(name: str, login: str, secret: str) -> str:
    """All that the hub needs to know of a machine, as one word. It holds no secret."""
    text = f"{_CARD}:{name}:{public_login(login)}:{public_key(secret)}"
    return f"{text}:{_check_digits(text)}"


def read_card(typed: str) -> Card:
    """A chat may have wrapped it, or put it in quotes."""
    text, _, digits = "".join(typed.split()).strip("`'\"“”‘’.").rpartition(":")
    try:
        kind, name, login, key = text.split(":")
        if (kind, digits) != (_CARD, _check_digits(text)):
            raise ValueError("mistyped")
        return conform({"name": name, "login": login, "key": key}, Card)
    except ValueError:
        hint = f"Give the whole word that `dia link join` printed. It starts with {_CARD}:"
        raise DiaError("E_USAGE", "that is no machine's card, or it was cut or changed", hint) from None


@contextmanager
def _failing_as(problem: str) -> Iterator[None]:
    from nacl.exceptions import CryptoError

    try:
        yield
    except CryptoError:
        raise ValueError(problem) from None


def _encoded(record: Any) -> bytes:
    return orjson.dumps({**record, "protocol": wire.PROTOCOL})


@lru_cache(256)
def _box(secret: str, key: str) -> Box:
    from nacl.public import Box
    from nacl.signing import VerifyKey

    theirs = VerifyKey(bytes.fromhex(key)).to_curve25519_public_key()
    return Box(_signing_key(secret).to_curve25519_private_key(), theirs)


def seal(secret: str, key: str, record: Any) -> bytes:
    with _failing_as("that machine's key cannot be used"):
        return bytes(_box(secret, key).encrypt(_encoded(record)))


def unseal(secret: str, key: str, sealed: bytes) -> bytes:
    with _failing_as("it is not sealed with that machine's key"):
        return _box(secret, key).decrypt(sealed)


def sign(secret: str, record: Any) -> bytes:
    return bytes(_signing_key(secret).sign(_encoded(record)))


def unverified(signed: bytes) -> bytes:
    return signed[_SIGNATURE_BYTES:]


def verify(key: str, signed: bytes) -> bytes:
    from nacl.signing import VerifyKey

    with _failing_as("it is not signed with that machine's key"):
        return VerifyKey(bytes.fromhex(key)).verify(signed)
