"""Plays the model for the sessions of `scripts.live_model`.

    play wait PREFIX          prints the next request of a session whose name starts so
    play NAME dia WORD...     calls the dia tool
    play NAME shell COMMAND
    play NAME guarded COMMAND the same, outside the sandbox if the person allows it
    play NAME read PATH
    play NAME write PATH      with the content on stdin
    play NAME say TEXT        ends the turn

Each step then waits for that session's next request.
"""

import json
import sys
import time
from pathlib import Path

LONGEST_WAIT = 500


def wait(folder, pattern):
    deadline = time.monotonic() + LONGEST_WAIT
    while time.monotonic() < deadline and not (folder / "over").exists():
        for request in sorted((folder / "seats").glob(pattern)):
            return f"=== {request.stem}\n{request.read_text()}"
        time.sleep(0.2)
    return "The run is over." if (folder / "over").exists() else "No request yet. Wait again."


def main(folder, name, action, *args):
    if name == "wait":
        return wait(folder, f"{action}*.request")
    request = folder / "seats" / f"{name}.request"
    if not request.exists() or action not in ("dia", "shell", "guarded", "read", "write", "say"):
        return f"{name} has no open request, or there is no such step.\n\n{__doc__}"
    request.unlink()
    step = [action, *args, *([sys.stdin.read()] if action == "write" else [])]
    (draft := request.with_suffix(".step")).write_text(json.dumps(step))
    draft.replace(request.with_suffix(".answer"))
    return "The turn has ended." if action == "say" else wait(folder, request.name)


if __name__ == "__main__":
    print(main(Path(sys.argv[1]), *sys.argv[2:]) if len(sys.argv) > 3 else __doc__)
