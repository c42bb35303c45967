"""Whose view of history a question takes."""

from typing import NamedTuple

from dia.core.sessions.repo import Repo


class Viewer(NamedTuple):
    """An agent, which sees its own mail and its repository's work. The person, who sees all, is None."""

    session_id: str
    where: Repo
