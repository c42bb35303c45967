"""A slow command shows the person that it is at work, and shows an agent nothing."""

import fcntl
import os
import pty
import termios
from contextlib import suppress

import pytest


def seen_at_a_terminal(machine, env):
    ours, theirs = pty.openpty()
    waiting = machine.start(
        *("wait", "--timeout", "2s", "--session", "api"),
        env=env,
        stderr=theirs,
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
    )
    os.close(theirs)
    seen = b""
    with waiting, open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while piece := terminal.read(4096):
            seen += piece
    return seen


@pytest.mark.parametrize(("env", "is_shown"), [({}, True), ({"CODEX_THREAD_ID": "api"}, False)])
def test_it_ticks_for_the_person_and_is_erased(machine, env, is_shown):
    ticks, _, last = seen_at_a_terminal(machine, env).rpartition(b"\r\x1b[K")
    assert (b"dia wait is at work" in ticks) == is_shown
    assert last.startswith(b"E_TIMEOUT")
