"""Polling, and the unique words that tests look for."""

import os
import secrets
import time

# Generous, because hosts start slowly on shared cores; a passing test never waits this long.
PATIENCE = int(os.environ.get("DIA_TEST_PATIENCE", "30"))


def until(condition, what, timeout=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}")
        time.sleep(0.04)
    return value


def marker(label):
    return f"{label}-{secrets.token_hex(4)}"
