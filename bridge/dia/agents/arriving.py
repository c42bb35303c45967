"""Finds the launch that a new session came from.

Variables cannot tell, since some hosts run every session in one service, with the first launch's environment.
"""

import os

from dia.agents import launches
from dia.agents.launches import Launch
from dia.core.store.store import Store


def _meant(waiting: list[Launch], session_id: str, host: str, cwd: str, prompt: str | None) -> Launch | None:
    if resumed := next((each for each in waiting if each["resumes"] == session_id), None):
        return resumed
    place = (host, os.path.realpath(cwd))
    here = [each for each in waiting if (each["agent"], each["cwd"]) == place and not each["resumes"]]
    text = launches.cue_of(prompt or "")
    if cued := [
        (text.index(cue), -len(cue), n) for n, e in enumerate(here) if (cue := e["cue"]) and cue in text
    ]:
        return here[min(cued)[-1]]
    # Before its prompt, a session could still be that of a launch with a cue.
    if prompt is None and any(each["cue"] for each in here):
        return None
    return next((each for each in here if not each["cue"]), None)


def recognise(store: Store, session_id: str, host: str, cwd: str, prompt: str | None = None) -> Launch | None:
    """Call it when a session attaches, and at its first prompt, before that is answered."""
    if not launches.records(store).keys(launches.STARTING):
        return None
    with launches.locked(store):
        waiting = [each for each in launches.pending(store) if not each["is_headless"]]
        if launch := _meant(waiting, session_id, host, cwd, prompt):
            from dia.agents import endowing

            endowing.endow(store, launch, session_id)
        return launch
