"""Which folder the notes are in, and its files. No link inside it is followed."""

import errno
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from dia.core.base.errors import DiaError, encodable
from dia.core.store.files import Files, read_regular
from dia.core.store.layout import Folder
from dia.core.store.store import Store

IN_REPOSITORY = "knowledge"
# In dia's data folder: a file for each persona that has notes, which holds their folder's path.
OF_PERSONAS = "knowledge"
SUFFIXES = (".md", ".markdown", ".mdx")
LARGEST_NOTE = 2 << 20
MOST_ENTRIES = 500_000
DEEPEST = 40


def is_passed_over(name: str) -> bool:
    return name.startswith(".") or name == "node_modules"


def is_note(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not is_passed_over(name)


class Shelf(NamedTuple):
    # A folder that may be trusted, and the way from there to the notes.
    base: str
    way: Folder
    origin: Literal["root", "persona", "repository"]

    @property
    def root(self) -> str:
        return os.path.join(self.base, *self.way)

    def path_of(self, note: str) -> str:
        return encodable(os.path.join(self.root, note))

    def exists(self) -> bool:
        return os.path.isdir(self.root) and not (self.way and os.path.islink(self.root))

    def read(self, note: str) -> bytes:
        """Raises ValueError with the cause."""
        *folder, name = note.split("/")
        with suppress(DiaError, FileNotFoundError), Files(self.base).folder((*self.way, *folder)) as fd:
            try:
                return read_regular(name, fd, LARGEST_NOTE)
            except OSError as error:
                why = "a link, which dia does not follow" if error.errno == errno.ELOOP else error.strerror
                raise ValueError(why) from error
        raise ValueError("its folder cannot be opened")

    def status(self, note: str) -> os.stat_result | None:
        *folder, name = note.split("/")
        with suppress(DiaError):
            return Files(self.base).stat((*self.way, *folder), name)
        return None

    def walk(
        self, entering: Callable[[str], None] = lambda folder: None
    ) -> Iterator[tuple[str, os.stat_result]]:
        """Each note's path and status. `entering` is told of a folder before that is listed."""
        pending: list[Folder] = [()]
        count = 0
        while pending:
            folder = pending.pop()
            prefix, found = "".join(f"{name}/" for name in folder), []
            entering(prefix)
            with suppress(DiaError, FileNotFoundError), Files(self.base).folder((*self.way, *folder)) as fd:
                for entry in list(os.scandir(fd)):
                    count += 1
                    if entry.is_dir(follow_symlinks=False):
                        if not is_passed_over(entry.name) and len(folder) < DEEPEST:
                            pending.append((*folder, entry.name))
                    elif is_note(entry.name):
                        with suppress(FileNotFoundError):
                            found.append((prefix + entry.name, entry.stat(follow_symlinks=False)))
            if count > MOST_ENTRIES:
                raise DiaError(
                    "E_TOO_LARGE", f"{self.root} has over {MOST_ENTRIES} files", "Give a part of it."
                )
            yield from found


def of_personas(store: Store) -> dict[str, Shelf]:
    folder, found = os.path.join(store.outside.data, OF_PERSONAS), {}
    with suppress(OSError):
        for id in sorted(name for name in os.listdir(folder) if "." not in name):
            found[id] = Shelf(os.fsdecode(read_regular(os.path.join(folder, id))), (), "persona")
    return found


def of_repository(root: str, *, may_follow: bool) -> Shelf:
    """Whoever can write the repository can make its folder a link to anywhere."""
    if may_follow:
        return Shelf(os.path.join(root, IN_REPOSITORY), (), "repository")
    return Shelf(root, (IN_REPOSITORY,), "repository")
