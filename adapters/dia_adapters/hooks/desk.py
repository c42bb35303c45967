"""The folder where a host's command hooks meet dia's process. `relay.sh` is the other side.

It is named after the host's pid, and lies among dia's own folders, which no sandbox can write.
"""

import fcntl
import hashlib
import os
import select
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from dia.core.base.errors import DiaError

# What is older was left by an earlier process with the same pid.
_STALE_SECONDS = 60
# The cache may be emptied at any time. A prompt waits longer than this for the desk to be back.
_CHECK_SECONDS = 5


class Answer(NamedTuple):
    text: str = ""
    # It goes to stderr, with exit code 2.
    blocks: bool = False


class Caller(NamedTuple):
    session: str
    cwd: str


class Slip(NamedTuple):
    """One run of a hook."""

    path: Path
    arguments: list[str]
    input: bytes

    def answer(self, answer: Answer) -> bool:
        """Whether the hook was still waiting."""
        try:
            with open(os.open(self.path.with_suffix(".ring"), os.O_WRONLY | os.O_NONBLOCK), "wb") as ring:
                if answer.text:
                    draft = self.path.with_suffix(".new")
                    draft.write_bytes(answer.text.encode())
                    draft.replace(self.path.with_suffix(".err" if answer.blocks else ".out"))
                ring.write(b"\n")
        except OSError:
            return False
        return True


def desks(cache: str | Path) -> Path:
    return Path(cache, "hooks")


def _digest(words: object) -> str:
    return hashlib.sha256(orjson.dumps(words)).hexdigest()[:32]


def _open(held: ExitStack, path: Path, flags: int) -> int:
    descriptor = os.open(path, flags)
    held.callback(os.close, descriptor)
    return descriptor


class Desk:
    def __init__(self, cache: str, host_pid: int) -> None:
        self._folder = desks(cache) / str(host_pid)
        self._bell = self._folder / "bell"
        self._is_mine = self._is_closed = False

    def _clear_away_others(self) -> None:
        for other in self._folder.parent.iterdir():
            try:
                os.kill(int(other.name), 0)
            except ProcessLookupError:
                # A host in a container has no pid here, but its desk is locked.
                with suppress(OSError), ExitStack() as held:
                    fcntl.flock(_open(held, other, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(other)
            except PermissionError, ValueError:
                continue

    def _waiting(self) -> Iterator[Slip]:
        written = {}
        for path in self._folder.glob("*.in"):
            with suppress(FileNotFoundError):
                written[path] = path.stat().st_mtime
        for path in sorted(written, key=written.__getitem__):
            with suppress(FileNotFoundError):
                *arguments, content = path.read_bytes().split(b"\0")
                path.unlink()
                if time.time() - written[path] < _STALE_SECONDS:
                    yield Slip(path, [os.fsdecode(each) for each in arguments], content)

    def _take(self, held: ExitStack) -> int:
        """Returns the bell. A host may start several of dia's processes, and then they take turns."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        fcntl.flock(_open(held, self._folder, os.O_RDONLY), fcntl.LOCK_EX)
        self._is_mine = True
        with suppress(FileExistsError):
            os.mkfifo(self._bell, 0o600)
        (self._folder / "absent").unlink(missing_ok=True)
        self._clear_away_others()
        return _open(held, self._bell, os.O_RDWR)

    def slips(self) -> Iterator[Slip]:
        """Until it is closed."""
        while not self._is_closed:
            with suppress(FileNotFoundError), ExitStack() as held:
                bell = self._take(held)
                while self._bell.exists():
                    yield from self._waiting()
                    if select.select([bell], [], [], _CHECK_SECONDS)[0]:
                        os.read(bell, 4096)

    def close(self) -> None:
        self._is_closed = True
        if self._is_mine:
            self._bell.unlink(missing_ok=True)

    def announce(self, words: object, caller: Caller) -> None:
        """MCP does not say which session calls a tool, but the hook before the call does."""
        (self._folder / f"{_digest(words)}.{time.time_ns()}.call").write_bytes(orjson.dumps(list(caller)))

    def caller(self, words: Sequence[str]) -> Caller:
        """Who announced this call. It is never guessed."""
        paths = list(self._folder.glob(f"{_digest(words)}.*.call"))
        callers = {Caller(*orjson.loads(path.read_bytes())) for path in paths}
        for path in paths[:1] if len(callers) == 1 else paths:
            path.unlink(missing_ok=True)
        if len(callers) != 1:
            raise DiaError(
                "E_AMBIGUOUS_SESSION",
                "the host's hooks did not say which session is calling",
                "Try again; else `dia doctor` helps.",
            )
        return callers.pop()
