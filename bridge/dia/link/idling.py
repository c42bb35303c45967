"""How the uplink and a hub on demand know that nothing needs them any more."""

import fcntl
import os
import time
from contextlib import suppress


def wait_until_unused(users: int, seconds: float) -> None:
    """Users hold the lock shared, and touch its file. It returns with the lock held, so newcomers wait."""
    while True:
        fcntl.flock(users, fcntl.LOCK_EX)
        last_use = os.fstat(users).st_mtime_ns
        fcntl.flock(users, fcntl.LOCK_UN)
        time.sleep(seconds)
        with suppress(BlockingIOError):
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(users).st_mtime_ns == last_use:
                return
