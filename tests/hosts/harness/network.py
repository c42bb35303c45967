"""A network with nothing but loopback."""

import contextlib
import ctypes
import shutil
import subprocess

CLONE_NEWNET = 0x40000000


@contextlib.contextmanager
def loopback_only():
    """Move this thread, and what it starts, to a network of its own. Yields whether that was allowed."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as original:
        if not shutil.which("ip") or libc.unshare(CLONE_NEWNET) != 0:
            yield False
            return
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield True
        finally:
            libc.setns(original.fileno(), CLONE_NEWNET)
