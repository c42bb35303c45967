"""`--limit`, for lists that are too long to make whole and then cut."""

from dia.core.base.errors import DiaError


def most(limit: str | None, usual: int | None) -> int | None:
    """None stands for all."""
    if limit is None:
        return usual
    if not (limit.isascii() and limit.isdigit() and len(limit) < 10):
        raise DiaError("E_USAGE", "--limit takes a whole number", "For example: --limit 10")
    return int(limit) or None
