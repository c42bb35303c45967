"""The person, as tests play them."""

import os
import pty

PERSON = ("machine", "oversight", "voice")


def as_person(machine, *words, **options):
    return machine.execute(None, *words, rights=PERSON, **options)


def at_terminal(machine, *words, **options):
    """Runs the real command with a terminal for its input."""
    ours, theirs = pty.openpty()
    try:
        return machine.run(*words, stdin=theirs, **options)
    finally:
        os.close(ours)
        os.close(theirs)
