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
SECONDS = 30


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


def _chatter(day, screen):
    """One message a second. Each is read and closed, and its reader is busy for half of that second."""
    handles = [handle for handle, session_id in day.ids.items() if handle not in ("release", "billing")]
    for number in range(SECONDS):
        until, reader = time.monotonic() + 1, handles[number % len(handles)]
        sent = day.run("release", "out", "--to", f"@{reader}", "--body", f"Note {number}")["id"]
        day.report(reader, state="busy", since=time.time())
        day.run(reader, "in")
        _drain(screen, 0.5)
        day.run(reader, "close", sent)
        day.report(reader, state="idle", since=time.time())
        _drain(screen, until - time.monotonic())


def _core_share(pid, work):
    before, started = _cpu_seconds(pid), time.monotonic()
    work()
    return (_cpu_seconds(pid) - before) / (time.monotonic() - started)


def _board(day, env):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, 200))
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
            idle = _core_share(board.pid, lambda: _drain(screen, SECONDS))
            busy = _core_share(board.pid, lambda: _chatter(day, screen))
        finally:
            board.kill()
    shown = f"new mail shown in {statistics.median(delays):.0f} ms (worst {max(delays):.0f})"
    return f"{shown}, CPU {idle:.1%} idle and {busy:.1%} at a message a second"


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
