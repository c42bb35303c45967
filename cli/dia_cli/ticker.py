"""Shows the person that a silent command is still at work, in one line that is erased afterwards."""

import os
import threading
import time
from contextlib import suppress

_ERASE = b"\r\x1b[K"


class Ticker(threading.Thread):
    def __init__(self, command: str) -> None:
        super().__init__(daemon=True)
        self._command, self._is_over = command, threading.Event()

    def run(self) -> None:
        started, has_shown = time.monotonic(), False
        with suppress(OSError):
            while not self._is_over.wait(1):
                # A job in the background would write over the person's prompt.
                if os.tcgetpgrp(2) == os.getpgrp():
                    line = f"dia {self._command} is at work, {time.monotonic() - started:.0f} s so far"
                    os.write(2, _ERASE + line.encode())
                    has_shown = True
            if has_shown:
                os.write(2, _ERASE)

    def end(self) -> None:
        self._is_over.set()
        self.join()
