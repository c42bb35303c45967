"""All that dia takes from its process: the environment, the working folder and the standard streams."""

import os
import sys
from collections.abc import Callable
from typing import Any, BinaryIO

from dia.core.base.errors import DiaError
from dia.core.sessions import identity
from dia_adapters import HOSTS

_ticker_endings: list[Callable[[], None]] = []


def candidates() -> list[identity.Candidate]:
    return identity.candidates(os.environ, {host.variable: name for name, host in HOSTS.items()})


def inherited() -> dict[str, str]:
    return {candidate.variable: candidate.value for candidate in candidates()}


def cwd() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise DiaError("E_CWD", "the working folder has been deleted", "Change to another folder.") from None


def start_ticker(command: str) -> None:
    from dia_cli.ticker import Ticker

    ticker = Ticker(command)
    ticker.start()
    _ticker_endings.append(ticker.end)


def end_ticker() -> None:
    """Call it before anything else uses the terminal."""
    while _ticker_endings:
        _ticker_endings.pop()()


def read_stdin(most: int) -> bytes:
    end_ticker()
    return sys.stdin.buffer.read(most) if sys.stdin else b""


def write(text: str, fd: int = 1) -> None:
    """Unbuffered: mail is marked only after it has left the process."""
    end_ticker()
    with open(fd, "wb", closefd=False) as stream:
        stream.write(f"{text}\n".encode(errors="replace"))


def output() -> BinaryIO:
    """Standard output for a server. Unbuffered, so that nothing is flushed at exit into a closed pipe."""
    return open(1, "wb", buffering=0, closefd=False)


def spare_openssl() -> None:
    """It would add 4 MB to each session. Call this before hashlib is imported, which then does without."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault("_hashlib", None)


def prepare_to_serve() -> None:
    import gc
    import signal

    spare_openssl()

    def leave(number: int, frame: object) -> None:
        # A second signal would cut short the ending of the sessions.
        for each in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    # Hosts end their helpers so, and the sessions are then recorded as ended.
    signal.signal(signal.SIGTERM, leave)
    signal.signal(signal.SIGHUP, leave)
    # A moment makes many system calls, and after each it waits this long for a command that only computes.
    sys.setswitchinterval(0.0002)
    gc.freeze()
    gc.set_threshold(2000)
    gc.enable()


def log(problem: str) -> None:
    from dia_cli import log

    log.write(problem)
