"""Instants and durations: stored as UTC ISO 8601, computed as seconds since the epoch."""

import re
from datetime import UTC, datetime
from typing import Annotated

from dia.core.base.errors import DiaError

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {"d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([dhms])"
_LONGEST = 36500 * DAY


def stamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def instant(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def is_instant(text: str) -> bool:
    try:
        return 0 <= instant(text) < 2 * _LONGEST
    except ValueError, OverflowError, OSError:
        return False


Instant = Annotated[str, is_instant]


def _duration(text: str) -> float | None:
    text = text.strip().lower()
    if text == "0":
        return 0
    if not re.fullmatch(f"(?:{_PART}){{1,4}}", text):
        return None
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, text))
    return seconds if seconds < _LONGEST / 2 else None


def _check_not_months(flag: str, text: str) -> None:
    """Next to hours or seconds, as in 1H30M, a capital M can only be minutes."""
    if "M" in text and not re.search("(?i)[hs]", text):
        in_days = re.sub(r"([0-9.]+)M", lambda months: f"{float(months[1]) * 30:g}d", text)
        hint = f"Write {flag} {in_days} for months, or {flag} {text.lower()} for minutes."
        raise DiaError("E_USAGE", f"{flag} {text} could mean months or minutes", hint)


def parse_time(flag: str, text: str, now: float, *, ago: bool = False) -> float:
    """An ISO 8601 time, or a duration counted from now."""
    if (seconds := _duration(text)) is not None:
        _check_not_months(flag, text.strip())
        return max(0, now - seconds) if ago else now + seconds
    if is_instant(text):
        return instant(text)
    if re.fullmatch("[0-9]{1,6}", text):
        raise DiaError(
            "E_USAGE", f"{flag} {text} has no unit", f"Write {flag} {text}s, {text}m, {text}h or {text}d."
        )
    raise DiaError(
        "E_USAGE",
        f"{flag} cannot be {text[:60]!r}",
        "Give a duration (90s, 30m, 4h, 1d, 1h30m; under 50 years) or a time (2027-01-31T17:00).",
    )


def span(seconds: float) -> str:
    # A ttl of 4h still reads as 4h a moment after it was set.
    unit = next((unit for unit, size in _UNITS.items() if seconds >= size * 0.99), "s")
    return f"{round(seconds / _UNITS[unit])}{unit}"


def age(text: str, now: float) -> str:
    seconds = now - instant(text)
    return f"{span(abs(seconds))} ago" if seconds > -0.5 else f"in {span(-seconds)}"
