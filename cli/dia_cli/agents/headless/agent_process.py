"""The agent's process, as a transport for the SDK that puts limits on what it sends."""

import asyncio
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson

from dia_cli.agents import processes

LONGEST_LINE = 32 << 20
# In one minute. The fastest models stream a tenth of it.
MOST_LINES, MOST_BYTES = 100_000, 256 << 20
KEPT_ERRORS = 4000
GRACE_SECONDS = 2
# It ends the agent's process group once its input closes, as when dia's process is killed.
_GUARD = "trap '' TERM; read -r _; kill -KILL 0"


class AgentProcess:
    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._guard: subprocess.Popen[bytes] | None = None
        self._reading_errors: asyncio.Task[None] | None = None
        self._errors = b""
        self._minute, self._lines, self._bytes = 0.0, 0, 0
        # Why nothing more will come from it.
        self.over: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    async def start(self, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            *command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=cwd,
            env=env,
            limit=LONGEST_LINE,
            process_group=0,
        )
        self._reading_errors = asyncio.create_task(self._read_errors(self._process))
        # That fails if the agent has ended already.
        with suppress(OSError):
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD], stdin=pipe, process_group=self._process.pid
            )

    @property
    def last_words(self) -> str:
        """The end of its stderr, in whole lines."""
        whole = self._errors if len(self._errors) < KEPT_ERRORS else self._errors.partition(b"\n")[2]
        return whole.decode(errors="replace")

    def _end_with(self, reason: str) -> None:
        if not self.over.done():
            self.over.set_result(reason)

    def _is_flood(self, size: int, lines: int) -> bool:
        if time.monotonic() - self._minute > 60:
            self._minute, self._lines, self._bytes = time.monotonic(), 0, 0
        self._lines, self._bytes = self._lines + lines, self._bytes + size
        if self._lines > MOST_LINES or self._bytes > MOST_BYTES:
            self._end_with("flooded its output")
        return self.over.done()

    async def _read_errors(self, process: asyncio.subprocess.Process) -> None:
        assert process.stderr
        while (data := await process.stderr.read(1 << 16)) and not self._is_flood(len(data), 0):
            self._errors = (self._errors + data)[-KEPT_ERRORS:]

    def look(self) -> None:
        """A child of its own may keep its output open after it has ended."""
        if self._process and (code := self._process.returncode) is not None:
            self._end_with(f"was killed by signal {-code}" if code < 0 else f"exited with code {code}")

    async def receive(self) -> dict[str, Any] | None:
        assert self._process and self._process.stdout
        try:
            while (line := await self._process.stdout.readline()) and not self._is_flood(len(line), 1):
                # Reading what is buffered never yields, and all else would wait.
                await asyncio.sleep(0)
                # Some agents also print plain text here.
                with suppress(orjson.JSONDecodeError):
                    if isinstance(message := orjson.loads(line), dict):
                        return message
        except ValueError:
            self._end_with(f"flooded its output with a line of over {LONGEST_LINE >> 20} MiB")
        if not self.over.done():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), 1)
        self.look()
        self._end_with("closed its output")
        return None

    async def send(self, message: dict[str, Any]) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
        await self._process.stdin.drain()

    async def _has_exited(self, process: asyncio.subprocess.Process) -> bool:
        give_up = time.monotonic() + GRACE_SECONDS
        while process.returncode is None and time.monotonic() < give_up:
            await asyncio.sleep(0.02)
        return process.returncode is not None

    async def close(self) -> None:
        """Ends it, and all that it has started."""
        if (process := self._process) is None or process.stdin is None:
            return
        below = processes.descendants(process.pid) if process.returncode is None else []
        process.stdin.close()
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)
        await self._has_exited(process)
        processes.send(below, signal.SIGKILL)
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
