"""Stands between dia and the calls that change files."""

import errno
import os
from contextlib import ExitStack, contextmanager
from unittest import mock

NEED_SPACE = ("open", "write", "pwrite", "mkdir", "link", "rename", "fsync")
FREE_SPACE = ("unlink", "rmdir", "ftruncate")


class Killed(BaseException):
    """Unwinding closes descriptors and so frees locks, as death does. No later change reaches the disk."""


@contextmanager
def intercepted(before):
    """Calls `before(name, real, *arguments)` ahead of each change."""

    def wrapped(name, real):
        def call(*arguments, **options):
            if name != "open" or arguments[1] & os.O_CREAT:
                before(name, real, *arguments, **options)
            return real(*arguments, **options)

        return call

    with ExitStack() as stack:
        for name in NEED_SPACE + FREE_SPACE:
            stack.enter_context(mock.patch.object(os, name, wrapped(name, getattr(os, name))))
        yield


class Fault:
    """Strikes at the operation of that number. A write that it strikes gets half-way."""

    counted = NEED_SPACE

    def __init__(self, number):
        self.left, self.has_struck = number, False

    def __call__(self, name, real, *arguments, **options):
        if name not in self.counted:
            return
        self.left -= 1
        if self.left == -1 and name in ("write", "pwrite"):
            fd, data, *offset = arguments
            real(fd, data[: len(data) // 2], *offset)
        if self.left < 0:
            self.has_struck = True
            self.strike()


class Kill(Fault):
    counted = tuple({*NEED_SPACE, *FREE_SPACE} - {"fsync"})

    def strike(self):
        raise Killed


class FullDisk(Fault):
    def strike(self):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


class BrieflyFullDisk(FullDisk):
    def strike(self):
        if self.left == -1:
            super().strike()
