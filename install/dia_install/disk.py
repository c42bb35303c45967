"""Reading and replacing one file outside the store."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from dia.core.base.errors import DiaError

BACKUP = ".dia-backup"

PRIVATE = stat.S_IFREG | 0o600
PLAIN = stat.S_IFREG | 0o644
EXECUTABLE = stat.S_IFREG | 0o755


class Blob(NamedTuple):
    """What lies at a path. The content of a symlink is its target."""

    content: bytes
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_executable(self) -> bool:
        return bool(self.mode & stat.S_IXUSR)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read(path: Path) -> Blob | None:
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return Blob(os.fsencode(path.readlink()), mode)
        if stat.S_ISREG(mode):
            return Blob(path.read_bytes(), mode)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise DiaError("E_CONFLICT", f"cannot read {path}: {error.strerror}", "Move it away.") from error
    raise DiaError("E_CONFLICT", f"{path} is not a regular file", "Move it away.")


def temporary_for(path: Path) -> Path:
    # A fixed name lets the next run find what a killed one left.
    return path.with_name(f".{path.name}.dia-tmp")


def replace(path: Path, blob: Blob | None) -> None:
    """Make `path` hold `blob`, or nothing, durably and in one step."""
    if blob is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary = temporary_for(path)
        temporary.unlink(missing_ok=True)
        try:
            _create(temporary, blob)
            temporary.replace(path)
        except OSError:
            temporary.unlink(missing_ok=True)
            raise
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _create(path: Path, blob: Blob) -> None:
    if blob.is_link:
        path.symlink_to(os.fsdecode(blob.content))
        return
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(blob.content)
        file.flush()
        os.fchmod(file.fileno(), stat.S_IMODE(blob.mode))
        os.fsync(file.fileno())


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a looping link."""
    return Path(os.path.realpath(path))


def folders_above(path: Path) -> list[Path]:
    """By their real names, so that a folder has one name however it was reached."""
    folder = real(path.parent)
    return [folder, *folder.parents]
