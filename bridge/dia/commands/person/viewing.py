"""What the commands that look into history share."""

from dia.commands.engine import paging
from dia.commands.engine.call import Call
from dia.search.viewer import Viewer


def viewer(call: Call) -> Viewer | None:
    """None for the person."""
    return Viewer(call.onlooker or "", call.repo) if call.is_for_agent else None


def most(call: Call, limit: str | None, usual: int | None) -> int | None:
    """How many to ask the index for, since its lists are too long to make whole and then cut. None is all."""
    if limit is not None:
        return paging.whole_number("--limit", limit) or None
    return usual if call.window.limit is None else call.window.limit or None
