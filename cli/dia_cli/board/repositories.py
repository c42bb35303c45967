"""Which repository the person means. The board shows all of them, and may have been started in none."""

from collections.abc import Sequence

from dia.commands.sessions.who import Listed
from dia_cli.board.backend import Backend


def folder_for(backend: Backend, session: Listed | None, live: Sequence[Listed]) -> str:
    """The chosen session's; or else the board's own, if that is a repository or no session is in one."""
    if session and session["cwd"]:
        return session["cwd"]
    in_git = (each["cwd"] for each in live if each["cwd"] and each["branch"])
    return backend.cwd if backend.call().repo.in_git else next(in_git, backend.cwd)
