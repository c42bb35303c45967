"""Finding and ending descendants by pid.

Run as a script, this is the keeper: it starts a command, adopts every daemon that detaches below it,
and ends them all when its stdin closes, which also happens when pytest is killed.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def parent_of(pid):
    """None for a process that has ended, reaped or not."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError, ValueError:
        return None
    return None if state == "Z" else int(parent)


def is_alive(pid):
    return parent_of(pid) is not None


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ").strip()
    except OSError:
        return ""


def descendants(root):
    children = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        children.setdefault(parent_of(name), []).append(int(name))
    found = list(children.get(root, []))
    for pid in found:
        found.extend(children.get(pid, []))
    return found


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def reap():
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()


def keep(command):
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    subprocess.Popen(command, stdin=subprocess.DEVNULL)
    reaper = threading.Thread(target=reap, daemon=True)
    reaper.start()
    sys.stdin.read()
    # A scan can miss a process whose parent is dying. Only `wait` knows that none is left.
    while reaper.is_alive():
        kill(descendants(os.getpid()))
        reaper.join(0.02)


if __name__ == "__main__":
    keep(sys.argv[1:])
