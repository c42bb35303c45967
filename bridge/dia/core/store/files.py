"""Every file operation on the store. No symlink is followed, and no read can hang or be endless."""

import errno
import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from dia.core.base.errors import DiaError
from dia.core.store import layout
from dia.core.store.layout import Folder

FILE_LIMIT = 1 << 20
PAGE = 4096
# No file that dia writes in place is larger.
_COPY_LIMIT = 512 << 20
_CREATE_TRIES = 10

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)
_NO_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EMLINK, errno.EXDEV)
_WRONG_KIND = (errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.ENXIO, errno.EINVAL, errno.ENAMETOOLONG)


def _open(name: str, flags: int, folder_fd: int | None) -> int:
    tries = _CREATE_TRIES if flags & os.O_CREAT else 1
    while True:
        try:
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder_fd)
        except FileNotFoundError:
            # On macOS, the loser of a race to create a file can be told that it does not exist.
            if not (tries := tries - 1):
                raise


def _open_sized(
    name: str, flags: int, folder_fd: int | None, *, may_be_shared: bool = False
) -> tuple[int, int]:
    fd = _open(name, flags, folder_fd)
    status = os.fstat(fd)
    if not stat.S_ISREG(status.st_mode):
        why = "not a regular file"
    elif status.st_nlink > 1 and flags & (os.O_WRONLY | os.O_RDWR) and not may_be_shared:
        # Writing in place would change the other name too, which may lie outside the store.
        why = "a hard link"
    else:
        return fd, status.st_size
    os.close(fd)
    raise OSError(errno.EINVAL, why, name)


def open_regular(name: str, flags: int, folder_fd: int | None = None, *, may_be_shared: bool = False) -> int:
    """With `may_be_shared`, call `Files.unshare` before writing."""
    return _open_sized(name, flags, folder_fd, may_be_shared=may_be_shared)[0]


def is_at(fd: int, name: str, folder_fd: int) -> bool:
    """Whether the name still leads to this open file."""
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(fd), os.stat(name, dir_fd=folder_fd, follow_symlinks=False))
    return False


def _read(fd: int, size: int, limit: int) -> bytes:
    if size > limit:
        raise OSError(errno.EINVAL, f"larger than {limit} bytes")
    return os.pread(fd, size, 0)


def read_open(fd: int, limit: int = FILE_LIMIT) -> bytes:
    return _read(fd, os.fstat(fd).st_size, limit)


def read_regular(name: str, folder_fd: int | None = None, limit: int = FILE_LIMIT) -> bytes:
    fd, size = _open_sized(name, os.O_RDONLY, folder_fd)
    try:
        return _read(fd, size, limit)
    finally:
        os.close(fd)


def _write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def _component(name: str) -> str:
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise OSError(errno.EINVAL, "not a plain file name")
    return name


class _Explaining:
    """Any OSError but a missing file becomes a DiaError. As a generator, it would slow every operation."""

    fd = -1

    def __init__(self, files: Files, folder: Folder, name: str) -> None:
        self._files, self._folder, self._name = files, folder, name

    def explain(self, error: BaseException | None) -> None:
        if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
            raise self._files.explain(error, self._folder, self._name) from error

    def __enter__(self) -> int:
        return self.fd

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.explain(error)


class _Opened(_Explaining):
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        os.close(self.fd)
        self.explain(error)


class Files:
    def __init__(self, root: str) -> None:
        self.root = root
        self._kept_open: dict[Folder, int] = {}

    def path(self, folder: Folder, name: str = "") -> str:
        return "/".join((self.root.rstrip("/"), *folder, name)).rstrip("/")

    def explain(self, error: OSError, folder: Folder, name: str = "") -> DiaError:
        where = self.path(folder, name)
        if error.errno in _READ_ONLY:
            return DiaError("E_READONLY", f"cannot write {where}: {error.strerror}")
        if error.errno in _WRONG_KIND:
            why = "a symlink" if error.errno == errno.ELOOP else error.strerror
            return damaged(where, str(why))
        return DiaError("E_IO", f"{where}: {error.strerror}", "Free the disk or mend it, then try again.")

    def _open_root(self, create: bool) -> int:
        try:
            return os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            if not create:
                raise
            os.makedirs(self.root, 0o700, exist_ok=True)
            Files(os.path.dirname(self.root)).sync(())
            return os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)

    def _open_folder(self, folder: Folder, create: bool) -> int:
        if not folder:
            return self._open_root(create)
        name = _component(folder[-1])
        if len(folder) == 1:
            # The root itself may be a symlink, so one call reaches a folder right below it.
            try:
                return os.open(f"{self.root}/{name}", _FOLDER_FLAGS)
            except FileNotFoundError:
                if not create:
                    raise
        kept = self._kept_open.get(folder[:-1])
        parent = self._open_folder(folder[:-1], create) if kept is None else kept
        try:
            return os.open(name, _FOLDER_FLAGS, dir_fd=parent)
        except FileNotFoundError:
            if not create:
                raise
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=parent)
            os.fsync(parent)
            return os.open(name, _FOLDER_FLAGS, dir_fd=parent)
        finally:
            if kept is None:
                os.close(parent)

    @contextmanager
    def keeping_open(self, folder: Folder) -> Iterator[None]:
        """Shortens the way to what lies below it. It is for one thread, and work that does not last."""
        with ExitStack() as stack:
            with suppress(FileNotFoundError):
                self._kept_open[folder] = stack.enter_context(self.folder(folder))
                stack.callback(self._kept_open.pop, folder)
            yield

    def explaining(self, folder: Folder, name: str = "") -> _Explaining:
        return _Explaining(self, folder, name)

    def folder(self, folder: Folder, name: str = "", *, create: bool = False) -> _Opened:
        """Use it in a `with`, to work on `name` in the folder."""
        opened = _Opened(self, folder, name)
        try:
            if name:
                _component(name)
            opened.fd = self._open_folder(folder, create)
        except OSError as error:
            opened.explain(error)
            raise
        return opened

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

    @contextmanager
    def _replacing(self, folder: Folder, name: str) -> Iterator[int]:
        """A new file, which takes that name once the block has filled it."""
        temporary = os.urandom(8).hex()
        with self.folder(layout.TEMPORARY, create=True) as staging:
            fd = open_regular(temporary, os.O_RDWR | os.O_CREAT | os.O_EXCL, staging)
            try:
                yield fd
                self._link_or_rename(staging, temporary, folder, name, keep=False)
            except Exception:
                with suppress(OSError):
                    os.unlink(temporary, dir_fd=staging)
                raise
            finally:
                os.close(fd)

    def write(self, folder: Folder, name: str, data: bytes | Iterable[bytes], *, sync: bool = True) -> None:
        """Replaces a file whole. With `sync` it is never torn; `self.sync(folder)` makes it durable."""
        with self._replacing(folder, name) as fd:
            for part in (data,) if isinstance(data, bytes) else data:
                _write_all(fd, part)
            if sync:
                os.fsync(fd)

    def unshare(self, fd: int, folder: Folder, name: str) -> None:
        """If the locked file has a second name, as after `cp -al`, `fd` and the lock move to a copy of it."""
        if (status := os.fstat(fd)).st_nlink < 2:
            return
        if status.st_size > _COPY_LIMIT:
            raise damaged(self.path(folder, name), f"a hard link of over {_COPY_LIMIT >> 20} MiB")
        with ExitStack() as stack:
            with self._replacing(folder, name) as copy:
                fcntl.flock(copy, fcntl.LOCK_EX)
                stack.callback(os.close, locked := os.dup(copy))
                for start in range(0, status.st_size, FILE_LIMIT):
                    _write_all(copy, os.pread(fd, FILE_LIMIT, start))
                os.fsync(copy)
            # Only now may those who wait for the old file go on, and find that it was replaced.
            os.dup2(locked, fd, inheritable=False)
        self.sync(folder)

    def overwrite(self, folder: Folder, name: str, data: bytes) -> None:
        """For small JSON that changes on the way to a wake, where a rename would wait for the disk.

        It is padded to a page, which one write replaces whole, with no new space needed.
        """
        data = data.ljust(PAGE)
        with suppress(FileNotFoundError, DiaError), self.folder(folder, name) as folder_fd:
            fd, size = _open_sized(name, os.O_WRONLY, folder_fd)
            try:
                if size == len(data) == PAGE:
                    os.pwrite(fd, data, 0)
                    return
            finally:
                os.close(fd)
        self.write(folder, name, data, sync=False)

    def _link(self, source: int, old: str, target: int, folder: Folder, name: str) -> None:
        try:
            os.link(old, name, src_dir_fd=source, dst_dir_fd=target, follow_symlinks=False)
        except OSError as error:
            if error.errno not in _NO_LINKS:
                raise
            # exFAT, and many folders that are shared with a virtual machine, have no hard links.
            if self.stat(folder, name) is None:
                self.write(folder, name, read_regular(old, source))

    def _link_or_rename(self, source: int, old: str, folder: Folder, name: str, *, keep: bool) -> None:
        while True:
            try:
                with self.folder(folder, name, create=True) as target:
                    if keep:
                        with suppress(FileExistsError):
                            self._link(source, old, target, folder, name)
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
        self.unshare(fd, folder, name)
        size = os.fstat(fd).st_size
        torn = size > 0 and os.pread(fd, 1, size - 1) != b"\n"
        with self.folder(folder, name) as folder_fd:
            writer = open_regular(name, os.O_WRONLY | os.O_APPEND, folder_fd)
            try:
                _write_all(writer, b"\n" + lines if torn else lines)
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
