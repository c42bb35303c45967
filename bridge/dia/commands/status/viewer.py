"""Tells the person, who may see everything, from an agent."""

from dia.commands.engine.call import Call
from dia.core.sessions import sessions
from dia.search.viewer import Viewer


def of(call: Call) -> Viewer | None:
    """None for the person. A program that names a session of its own sees what that session would."""
    me = call.onlooker
    if call.may("oversight") and me in (None, sessions.HUMAN):
        return None
    return Viewer(me or "", call.repo.scope)
