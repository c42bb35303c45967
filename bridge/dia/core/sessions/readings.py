"""What a word means where a path is wanted, and no file has that name.

It may be a file that is yet to be made. It may also be several paths, or one path as another program
prints it, and then a claim on the word itself would protect nothing.
"""

import os
import re
from collections.abc import Iterator

from dia.core.base.errors import DiaError

# More than a command takes at once.
_MOST_EXPANDED = 1000
_BRACES = r"\{([^{}]*,[^{}]*)\}"
# a.py:12, a.py:12-20, a.py:12:4:, a.py#L12, a.py::test_it, a.py:main and a.py(12)
_POSITION = r"(:[\d:,-]*|#L[\dLC-]+|::.+|:[\w.]+|\([\d,]+\))$"
_WRAPPING = " \t\r\n\"'`"


def _expanded(word: str) -> list[str]:
    done, pending = [], [word]
    while pending:
        word = pending.pop()
        if match := re.search(_BRACES, word):
            choices = reversed(match[1].split(","))
            pending += [word[: match.start()] + choice.strip() + word[match.end() :] for choice in choices]
        else:
            done.append(word)
        if len(done) + len(pending) > _MOST_EXPANDED:
            raise DiaError("E_TOO_LARGE", "these braces stand for too many paths", "Give their folder.")
    return done


def _respellings(word: str) -> Iterator[str]:
    yield word
    yield (word := word.strip(_WRAPPING))
    yield (word := word.removeprefix("@"))
    if word.startswith("file://"):
        from urllib.parse import unquote

        yield (word := unquote(word.removeprefix("file://")).replace("\0", ""))
    yield (word := word.replace("\\ ", " ").replace("\\", "/"))
    yield re.sub(_POSITION, "", word)


def _items(word: str, separators: str) -> list[str]:
    if re.fullmatch(r"\[.*\]", word.strip(), re.DOTALL):
        word = word.strip()[1:-1]
    parts = re.split(rf"[{separators}](?![^{{}}]*\}})", word)
    return [item for part in parts if (item := part.strip(_WRAPPING))]


class _Reader:
    def __init__(self, cwd: str, root: str) -> None:
        self.cwd, self.root = cwd, root

    def existing(self, word: str, folder: str | None = None) -> str | None:
        """For a glob, it is the folder before its first wildcard that has to exist."""
        for spelling in _respellings(word):
            spelling = os.path.expanduser(spelling) if spelling.startswith("~/") else spelling
            plain = re.sub(r"[^/]*[*?].*", "", spelling)
            if plain and os.path.lexists(os.path.join(folder or self.cwd, plain)):
                return spelling
        return None

    def is_pathlike(self, word: str) -> bool:
        return bool(self.existing(word) or re.search(r"\.\w+$|/$", word))

    def one(self, word: str) -> list[str]:
        if found := self.existing(word):
            return [found]
        if "[" in word:
            import glob

            if "*" not in word and "?" not in word and (matches := glob.glob(word, root_dir=self.cwd)):
                return sorted(matches)
        from_root = None if word.startswith(("./", "../")) else self.existing(word.lstrip("/"), self.root)
        if from_root:
            there = os.path.relpath(os.path.join(self.root, from_root), os.path.realpath(self.cwd))
            new = "" if word.startswith("/") else f" For a new file here, give ./{word}"
            message = f"there is no {word} here, but there is one from the repository's root"
            raise DiaError("E_CLAIM_PATH", message, f"For that one, give {there} instead.{new}")
        return [os.path.expanduser(word) if word.startswith("~/") else word]

    def several(self, word: str) -> list[str]:
        """The word split as a list, if it is one."""
        listed = _items(word, ",;\n")
        is_list = any(map(self.existing, listed)) or all(map(self.is_pathlike, listed))
        if listed and is_list and re.search(r"[,;\n]|^\[[\"']", word):
            return [each for item in listed for each in self.spaced(item)]
        return self.spaced(word)

    def spaced(self, word: str) -> list[str]:
        items = _items(word, r"\s")
        if len(items) < 2 or os.path.lexists(os.path.join(self.cwd, word)):
            return [word]
        if all(map(self.is_pathlike, items)):
            return items
        return [word]


def meant(word: str, cwd: str, root: str) -> list[str]:
    reader = _Reader(cwd, root)
    if (whole := reader.existing(word)) and not re.search("[*?]", word):
        return [whole]
    return [path for item in reader.several(word) for each in _expanded(item) for path in reader.one(each)]
