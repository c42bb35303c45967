"""One command's view of the store: its files, its clock, and what it noticed on the way."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import orjson

from dia.core.base import times
from dia.core.base.errors import DiaError, encodable
from dia.core.base.shapes import conform
from dia.core.store import layout
from dia.core.store.files import FILE_LIMIT, Files, damaged, read_regular
from dia.core.store.layout import Folder

BOM = b"\xef\xbb\xbf"
_SHALLOW = 200
UNREADABLE = ("E_DAMAGED", "E_SCHEMA", "E_READONLY")
UNWRITABLE = ("E_READONLY", "E_IO", "E_BUSY", "E_DAMAGED")


def root_from(env: Mapping[str, str]) -> str:
    root = os.path.expanduser(env.get("DIA_ROOT") or "~/.dia")
    if not os.path.isabs(root):
        raise DiaError("E_ROOT", "DIA_ROOT is a relative path", "Set it to an absolute path, or unset it.")
    return os.path.normpath(root)


def decode[T](data: bytes, shape: type[T], where: str, schema: int = 1) -> T:
    try:
        record = orjson.loads(data.removeprefix(BOM))
        if isinstance(record, dict) and type(record.get("schema")) is int and record["schema"] > schema:
            raise DiaError("E_SCHEMA", f"{where} was written by a newer dia", "Upgrade dia.")
        if data.count(b"[") + data.count(b"{") > _SHALLOW:
            # orjson reads deeper nesting than it writes, and unknown fields are written back.
            orjson.dumps([[[record]]])
        return conform(record, shape)
    except (ValueError, orjson.JSONEncodeError) as error:
        raise damaged(where, str(error)) from None


class Outside(NamedTuple):
    """dia's own folders. A sandbox that may write the store still cannot write these."""

    data: str
    config: str
    cache: str


class Store(Files):
    def __init__(
        self,
        root: str,
        clock: Callable[[], float] = time.time,
        patience: float = 10,
        find_outside: Callable[[], Outside] | None = None,
    ) -> None:
        super().__init__(root)
        self.now = clock
        # How many seconds to wait for a lock.
        self.patience = patience
        self._find_outside = find_outside
        self.notes: list[str] = []
        self.has_mailed_person = False
        self._waiting_since: float | None = None

    @property
    def outside(self) -> Outside:
        """A scratch store, which is given no such folders, has them beside it."""
        if self._find_outside:
            return self._find_outside()
        return Outside(*(f"{self.root}-{name}" for name in Outside._fields))

    def fresh(self, patience: float | None = None) -> Store:
        """The same store, for another command."""
        return Store(self.root, self.now, self.patience if patience is None else patience, self._find_outside)

    def is_linked(self) -> bool:
        """Whether there are other machines. This one call is all that a lone machine pays for them."""
        return os.access(self.path(layout.LINK, f"{layout.OWN_MACHINE}.json"), os.F_OK)

    def waiting_since(self) -> float:
        """When this command first had to wait for another process, on the monotonic clock."""
        self._waiting_since = self._waiting_since or time.monotonic()
        return self._waiting_since

    def stamp(self) -> str:
        return times.stamp(self.now())

    def note(self, text: str) -> None:
        if (text := encodable(text)) not in self.notes:
            self.notes.append(text)

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """One bad file must not hide the rest."""
        try:
            yield
        except DiaError as error:
            if error.code not in UNREADABLE:
                raise
            self.note(error.message)

    @contextmanager
    def if_writable(self, note: str | None = None) -> Iterator[None]:
        """For upkeep on the way to a read, which has to work in a read-only store too."""
        try:
            yield
        except DiaError as error:
            if error.code not in UNWRITABLE:
                raise
            if note or error.code != "E_READONLY":
                self.note(f"{note} ({error.message})" if note else error.message)

    def load[T](self, folder: Folder, key: str, shape: type[T], schema: int = 1) -> T | None:
        data = self.read(folder, f"{key}.json")
        return None if data is None else decode(data, shape, self.path(folder, f"{key}.json"), schema)

    def load_derived[T](self, folder: Folder, key: str, shape: type[T], limit: int = FILE_LIMIT) -> T | None:
        """Such a file is written again when it is damaged, so that is the same as missing."""
        with suppress(DiaError):
            data = self.read(folder, f"{key}.json", limit)
            return None if data is None else decode(data, shape, key)
        return None

    def keys(self, folder: Folder) -> list[str]:
        with self.noting_damage():
            return [name[:-5] for name in self.names(folder) if name.endswith(".json")]
        return []

    def load_all[T](
        self, folder: Folder, shape: type[T], schema: int = 1, keys: Iterable[str] | None = None
    ) -> dict[str, T]:
        records = {}
        prefix = self.path(folder)
        with self.noting_damage(), suppress(FileNotFoundError), self.folder(folder) as fd:
            for key in self.keys(folder) if keys is None else keys:
                name = f"{key}.json"
                try:
                    records[key] = decode(read_regular(name, fd), shape, f"{prefix}/{name}", schema)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    self.note(self.explain(error, folder, name).message)
                except DiaError as error:
                    self.note(error.message)
        return records

    def save(self, folder: Folder, key: str, record: Mapping[str, Any], *, durable: bool = True) -> None:
        """Without `durable`, a power cut may bring back the earlier record, but never a torn one."""
        data = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        if len(data) > FILE_LIMIT:
            raise damaged(self.path(folder, f"{key}.json"), "it would be too large to read back")
        self.write(folder, f"{key}.json", data)
        if durable:
            self.sync(folder)

    def save_derived(self, folder: Folder, key: str, record: Mapping[str, Any]) -> None:
        self.write(folder, f"{key}.json", orjson.dumps(record), sync=False)
