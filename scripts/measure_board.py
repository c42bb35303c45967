"""Times the real board in a pseudo-terminal, and `dia status`. Run `python -m scripts.measure_board`.

Linux only: it reads the board's CPU time from /proc.
"""

import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from scripts.scripted_day import Day

DIA = str(Path(sys.executable).with_name("dia"))
IDLE_SECONDS = 30


def _read_until(screen, text):
    seen = b""
    while text.encode() not in seen:
        if not select.select([screen], [], [], 20)[0]:
            raise TimeoutError(f"the board never showed {text}")
        seen += os.read(screen, 1 << 16)


def _drain(screen, seconds):
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        if select.select([screen], [], [], left)[0]:
            os.read(screen, 1 << 16)


def _cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _board(day, env):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 160))
    with subprocess.Popen([DIA, "board"], stdin=terminal, stdout=terminal, stderr=terminal, env=env) as board:
        try:
            _read_until(screen, "Sessions")
            _drain(screen, 2)
            delays = []
            for number in range(20):
                started = time.perf_counter()
                asked = day.ask("api", "@human", f"Probe{number}x", "Is this on the screen?")
                _read_until(screen, f"Probe{number}x")
                delays.append((time.perf_counter() - started) * 1000)
                day.run("api", "close", asked)
                _drain(screen, 0.8)
            before = _cpu_seconds(board.pid)
            _drain(screen, IDLE_SECONDS)
            idle = (_cpu_seconds(board.pid) - before) / IDLE_SECONDS
        finally:
            board.kill()
    return (
        f"new mail shown in {statistics.median(delays):.0f} ms (worst {max(delays):.0f}), idle CPU {idle:.1%}"
    )


def _status(env):
    def seconds(*command):
        started = time.perf_counter()
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    runs = [(seconds(DIA, "status"), seconds(sys.executable, "-c", "import orjson")) for _ in range(30)]
    status, baseline = map(statistics.median, zip(*runs, strict=True))
    return f"dia status {status * 1000:.0f} ms ({status / baseline:.2f}x importing orjson)"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Day(f"{folder}/store", f"{folder}/shop") as day:
        env = {"HOME": folder, "DIA_ROOT": day.root, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        print(f"no sessions: {_status(env)}")
        day.play()
        for size in (12, 200):
            day.crowd(size)
            print(f"{size} sessions: {_status(env)}; board: {_board(day, env)}")
