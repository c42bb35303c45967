"""Which notes have changed, for a running process that would otherwise look at thousands for each search.

This asks Linux's inotify itself. The kernel queues an event before the write returns, so the next search
has it. watchdog hands events over later, from a thread, and holds back a rename for half a second.
"""

import ctypes
import os
import struct
import time
import weakref
from contextlib import suppress

from dia.notes import shelf

# A folder that is shared with another machine changes without any event.
TRUSTED_SECONDS = 60

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_DELETE_SELF, _MOVE_SELF, _IS_FOLDER = 0x400, 0x800, 0x40000000
_WANTED = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _DELETE_SELF | _MOVE_SELF
_EVENT = struct.Struct("iIII")


class Changes:
    """It watches from when each folder is added. Raises OSError where there is no inotify."""

    def __init__(self, root: str) -> None:
        self._root, self._libc = root, ctypes.CDLL(None, use_errno=True)
        self._fd = (
            self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if hasattr(self._libc, "inotify_init1")
            else -1
        )
        if self._fd < 0:
            raise OSError(ctypes.get_errno(), "no inotify")
        weakref.finalize(self, os.close, self._fd)
        self._identity = os.stat(root)
        self._folders: dict[int, str] = {}
        self._trusted_until = time.monotonic() + TRUSTED_SECONDS

    def add(self, folder: str) -> None:
        watch = self._libc.inotify_add_watch(self._fd, os.fsencode(os.path.join(self._root, folder)), _WANTED)
        if watch < 0:
            self._trusted_until = 0
        self._folders[watch] = folder

    def take(self) -> set[str] | None:
        """The notes that were touched since the last call. None if all have to be looked at."""
        if time.monotonic() > self._trusted_until or not os.path.samestat(
            self._identity, os.stat(self._root)
        ):
            return None
        touched = set()
        with suppress(BlockingIOError):
            while events := os.read(self._fd, 1 << 16):
                start = 0
                while start < len(events):
                    watch, mask, _, length = _EVENT.unpack_from(events, start)
                    start += _EVENT.size + length
                    name = os.fsdecode(events[start - length : start].rstrip(b"\0"))
                    if shelf.is_passed_over(name):
                        continue
                    # An event with no name is about a watched folder itself, or says that events were lost.
                    if not name or mask & _IS_FOLDER:
                        return None
                    if shelf.is_note(name):
                        touched.add(self._folders[watch] + name)
        return touched
