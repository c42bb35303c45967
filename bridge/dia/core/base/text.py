"""Text from users and peers: its limits, and what makes it safe to show."""

import re
from typing import Annotated

from dia.core.base.errors import DiaError

LINE_LIMIT = 300

_SAFE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,127}")
_CONTROLS = [*range(0x09), *range(0x0B, 0x20), *range(0x7F, 0xA0)]
_BIDI = [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_PRINTABLE = dict.fromkeys(_CONTROLS + _BIDI, "\ufffd") | dict.fromkeys([0x0D, 0x2028, 0x2029], "\n")
# Colours and cursor moves, a link or a window title, and the choice of a character set.
_TERMINAL_CODE = r"\x1b(?:\[[0-?]{0,60}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2100}(?:\x07|\x1b\\)|[()][0-9A-B])"


def printable(text: str) -> str:
    """Keeps lines and tabs, and nothing else that a terminal would act on."""
    if "\x1b" in text:
        text = re.sub(_TERMINAL_CODE, "", text)
    return text.replace("\r\n", "\n").translate(_PRINTABLE)


def one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def size(text: str) -> int:
    """In bytes, which is what hosts count when they cut a command's output."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def cut_to(text: str, most_bytes: int) -> str:
    """The longest start of the text that fits."""
    return text[:most_bytes].encode(errors="replace")[:most_bytes].decode(errors="ignore")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def check_length(field: str, text: str | None, limit: int = LINE_LIMIT) -> None:
    if text is not None and len(text) > limit:
        raise DiaError(
            "E_TOO_LARGE", f"the {field} has {len(text)} characters; the limit is {limit}", "Shorten it."
        )


def check_filled(field: str, text: str) -> None:
    if not text.strip():
        raise DiaError("E_USAGE", f"the {field} is empty", f"Give the {field} some text.")


def is_safe_name(name: str) -> bool:
    """Safe as a file name, as a shell word and in a terminal."""
    return _SAFE_NAME.fullmatch(name) is not None


def is_machine_name(name: str) -> bool:
    return re.fullmatch(r"[a-z][a-z0-9-]{0,31}", name) is not None


def is_session_id(text: str) -> bool:
    """That of a session on another machine ends in `@MACHINE`."""
    name, at, machine = text.partition("@")
    return is_safe_name(name) and (not at or is_machine_name(machine))


Name = Annotated[str, is_safe_name]
MachineName = Annotated[str, is_machine_name]
SessionId = Annotated[str, is_session_id]
