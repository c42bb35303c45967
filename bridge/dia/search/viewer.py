"""Whose view of history a question takes."""

from typing import NamedTuple


class Viewer(NamedTuple):
    """An agent, which sees its own mail and its repository's work. The person, who sees all, is None."""

    session_id: str
    # Each scope under which that repository's work may be stored.
    scopes: frozenset[str]
