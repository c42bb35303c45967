"""Hosts' transcripts, for what their hooks do not say."""

import os
from contextlib import suppress

# Stands for the new lines of a transcript that the host has written anew.
REWRITTEN = b"rewritten"


class Tail:
    """Reads what is added to a transcript from now on."""

    def __init__(self, path: str) -> None:
        self._path, self._offset, self._inode = path, 0, 0
        with suppress(OSError):
            status = os.stat(path)
            self._offset, self._inode = status.st_size, status.st_ino

    def new_lines(self) -> list[bytes]:
        with suppress(OSError), open(self._path, "rb") as transcript:
            status = os.fstat(transcript.fileno())
            former, self._inode = self._inode, status.st_ino
            if former not in (0, status.st_ino) or status.st_size < self._offset:
                self._offset = status.st_size
                return [REWRITTEN]
            transcript.seek(self._offset)
            *lines, _unfinished = transcript.read().split(b"\n")
            self._offset += sum(len(line) + 1 for line in lines)
            return lines
        return []
