"""When the terminal's bell rings: for what would raise a notification."""

from dia.commands.status.status import Status
from dia.core.base import times
from dia.notify import causes


def due_times(status: Status) -> dict[str, float]:
    """For each thing that the person is to be told of, from when."""
    due = {mail["id"]: 0.0 for mail in status["human_inbox"] if mail["new"]}
    for session in status["sessions"]:
        if session["needs"] and session["needs_since"]:
            need = causes.Need(
                session["session_id"], session["needs"], None, times.instant(session["needs_since"])
            )
            due[need.key] = need.due_at
    return due


class Alerts:
    def __init__(self) -> None:
        self._known: set[str] | None = None

    def has_new(self, status: Status, now: float) -> bool:
        """What is there at the first look is on the screen that the person has just asked for."""
        standing = {key for key, due in due_times(status).items() if due <= now}
        earlier, self._known = self._known, standing
        return earlier is not None and not standing <= earlier
