"""Every file operation on the store. No symlink is followed, and no read can hang or be endless."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from dia.core import layout
from dia.core.errors import DiaError
from dia.core.layout import Folder

FILE_LIMIT = 1 << 20
PAGE = 4096

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)
_WRONG_KIND = (errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.ENXIO, errno.EINVAL, errno.ENAMETOOLONG)


def open_regular(name: str, flags: int, folder_fd: int | None = None) -> int:
    fd = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder_fd)
    status = os.fstat(fd)
    if not stat.S_ISREG(status.st_mode):
        why = "not a regular file"
    elif status.st_nlink > 1 and flags & (os.O_WRONLY | os.O_RDWR):
        # Writing in place would change the other name too, which may lie outside the store.
        why = "a hard link"
    else:
        return fd
    os.close(fd)
    raise OSError(errno.EINVAL, why, name)


def read_open(fd: int, limit: int = FILE_LIMIT) -> bytes:
    size = os.fstat(fd).st_size
    if size > limit:
        raise OSError(errno.EINVAL, f"larger than {limit} bytes")
    return os.pread(fd, size, 0)


def read_regular(name: str, folder_fd: int | None = None, limit: int = FILE_LIMIT) -> bytes:
    fd = open_regular(name, os.O_RDONLY, folder_fd)
    try:
        return read_open(fd, limit)
    finally:
        os.close(fd)


def _write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def _component(name: str) -> str:
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise OSError(errno.EINVAL, "not a plain file name")
    return name


class Files:
    def __init__(self, root: str) -> None:
        self.root = root

    def path(self, folder: Folder, name: str = "") -> str:
        return os.path.join(self.root, *folder, name).rstrip("/")

    def explain(self, error: OSError, folder: Folder, name: str = "") -> DiaError:
        where = self.path(folder, name)
        if error.errno in _READ_ONLY:
            return DiaError("E_READONLY", f"cannot write {where}: {error.strerror}")
        if error.errno in _WRONG_KIND:
            why = "a symlink" if error.errno == errno.ELOOP else error.strerror
            return damaged(where, str(why))
        return DiaError("E_IO", f"{where}: {error.strerror}", "Free the disk or mend it, then try again.")

    def _open_folder(self, folder: Folder, create: bool) -> int:
        try:
            fd = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            if not create:
                raise
            os.makedirs(self.root, 0o700, exist_ok=True)
            Files(os.path.dirname(self.root)).sync(())
            fd = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        for name in folder:
            parent = fd
            try:
                fd = os.open(_component(name), _FOLDER_FLAGS, dir_fd=parent)
            except FileNotFoundError:
                if not create:
                    raise
                with suppress(FileExistsError):
                    os.mkdir(name, 0o700, dir_fd=parent)
                os.fsync(parent)
                fd = os.open(name, _FOLDER_FLAGS, dir_fd=parent)
            finally:
                os.close(parent)
        return fd

    @contextmanager
    def folder(self, folder: Folder, name: str = "", *, create: bool = False) -> Iterator[int]:
        """Opens a folder to work on `name` in it. Any OSError but a missing file becomes a DiaError."""
        try:
            if name:
                _component(name)
            fd = self._open_folder(folder, create)
            try:
                yield fd
            finally:
                os.close(fd)
        except FileNotFoundError:
            raise
        except OSError as error:
            raise self.explain(error, folder, name) from error

    def is_writable(self) -> bool:
        return os.access(self.root, os.W_OK) or not os.path.exists(self.root)

    def make(self, folder: Folder) -> None:
        with self.folder(folder, create=True):
            pass

    def open(self, folder: Folder, name: str, flags: int) -> int:
        with self.folder(folder, name, create=bool(flags & os.O_CREAT)) as fd:
            return open_regular(name, flags, fd)

    def names(self, folder: Folder) -> list[str]:
        with suppress(FileNotFoundError), self.folder(folder) as fd:
            return os.listdir(fd)
        return []

    def stat(self, folder: Folder, name: str) -> os.stat_result | None:
        with suppress(FileNotFoundError), self.folder(folder, name) as fd:
            return os.stat(name, dir_fd=fd, follow_symlinks=False)
        return None

    def read(self, folder: Folder, name: str, limit: int = FILE_LIMIT) -> bytes | None:
        with suppress(FileNotFoundError), self.folder(folder, name) as fd:
            return read_regular(name, fd, limit)
        return None

    def write(self, folder: Folder, name: str, data: bytes | Iterable[bytes], *, sync: bool = True) -> None:
        """Replaces a file whole. With `sync` it is never torn; `self.sync(folder)` makes it durable."""
        temporary = os.urandom(8).hex()
        with self.folder(layout.TEMPORARY, create=True) as staging:
            fd = open_regular(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, staging)
            try:
                for part in (data,) if isinstance(data, bytes) else data:
                    _write_all(fd, part)
                if sync:
                    os.fsync(fd)
                self._link_or_rename(staging, temporary, folder, name, keep=False)
            except Exception:
                with suppress(OSError):
                    os.unlink(temporary, dir_fd=staging)
                raise
            finally:
                os.close(fd)

    def overwrite(self, folder: Folder, name: str, data: bytes) -> None:
        """For small JSON that changes on the way to a wake, where a rename would wait for the disk.

        It is padded to a page, which one write replaces whole, with no new space needed.
        """
        data = data.ljust(PAGE)
        with suppress(FileNotFoundError, DiaError), self.folder(folder, name) as folder_fd:
            fd = open_regular(name, os.O_WRONLY, folder_fd)
            try:
                if os.fstat(fd).st_size == len(data) == PAGE:
                    os.pwrite(fd, data, 0)
                    return
            finally:
                os.close(fd)
        self.write(folder, name, data, sync=False)

    def _link_or_rename(self, source: int, old: str, folder: Folder, name: str, *, keep: bool) -> None:
        while True:
            try:
                with self.folder(folder, name, create=True) as target:
                    if keep:
                        with suppress(FileExistsError):
                            os.link(old, name, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
                    else:
                        os.rename(old, name, src_dir_fd=source, dst_dir_fd=target)
                return
            except FileNotFoundError:
                # If the source is there, an empty target folder was tidied away meanwhile.
                os.stat(old, dir_fd=source, follow_symlinks=False)

    def set_aside(self, folder: Folder, name: str) -> None:
        """Keeps whatever lies there, even a folder, and frees its name."""
        with suppress(FileNotFoundError), self.folder(folder, name) as fd:
            self._link_or_rename(fd, name, layout.DAMAGED, f"{os.urandom(4).hex()}-{name}", keep=False)
            self.sync(layout.DAMAGED)

    def move(self, source: Folder, target: Folder, name: str) -> None:
        """By link and unlink, since a rename out of a watched folder stalls its watcher."""
        with suppress(FileNotFoundError), self.folder(source, name) as fd:
            self._link_or_rename(fd, name, target, name, keep=True)
            self.sync(target)
            os.unlink(name, dir_fd=fd)
            os.fsync(fd)

    def append(self, fd: int, lines: bytes, folder: Folder, name: str, *, sync: bool = True) -> None:
        """Adds whole lines to a file whose lock is held, or none."""
        size = os.fstat(fd).st_size
        torn = size > 0 and os.pread(fd, 1, size - 1) != b"\n"
        with self.folder(folder, name):
            writer = self.open(folder, name, os.O_WRONLY | os.O_APPEND)
            try:
                _write_all(writer, b"\n" * torn + lines)
                if sync:
                    os.fsync(writer)
            except OSError:
                os.ftruncate(writer, size)
                raise
            finally:
                os.close(writer)

    def touch(self, folder: Folder, name: str) -> None:
        try:
            os.close(self.open(folder, name, os.O_RDONLY | os.O_CREAT))
        except FileNotFoundError:  # The empty folder was tidied away meanwhile.
            os.close(self.open(folder, name, os.O_RDONLY | os.O_CREAT))

    def poke(self, folder: Folder) -> None:
        """Makes whoever watches the folder look again."""
        with suppress(FileNotFoundError), self.folder(folder) as fd:
            os.utime(fd)

    def sync(self, folder: Folder, fd: int | None = None) -> None:
        """Makes a folder's entries durable, after the content of `fd` if one is given."""
        with suppress(FileNotFoundError), self.folder(folder) as folder_fd:
            if fd is not None:
                os.fsync(fd)
            os.fsync(folder_fd)

    def remove(self, folder: Folder, name: str) -> None:
        with suppress(FileNotFoundError), self.folder(folder, name) as fd:
            os.unlink(name, dir_fd=fd)

    def remove_if_empty(self, folder: Folder) -> None:
        with suppress(FileNotFoundError), self.folder(folder[:-1], folder[-1]) as fd, suppress(OSError):
            os.rmdir(folder[-1], dir_fd=fd)


def damaged(where: str, why: str) -> DiaError:
    return DiaError("E_DAMAGED", f"{where} is damaged ({why})", "Mend it, or move it out of the store.")
