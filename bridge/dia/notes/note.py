"""One note, from its bytes. Whatever is wrong with it, as much as possible is kept. No I/O."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any, Literal, NamedTuple

from dia import front_matter
from dia.core.base.errors import encodable
from dia.core.base.text import one_line, shorten

LONGEST_TITLE = 200
DEEPEST_FIELD = 20
FlawKind = Literal["front-matter", "encoding", "unreadable", "broken-link", "repeated-id"]

_FENCED = r"(?ms)^[ \t>]*+(`{3,}+|~{3,}+)[^`\n]*+\n.*?(?:^[ \t>]*+\1[`~]*+[ \t]*+$|\Z)"
_HEADING = r"(?m)^ {0,3}(#{1,6})[ \t]+(\S.*)|^(\S.*)\n={3,}[ \t]*$"


class Flaw(NamedTuple):
    kind: FlawKind
    problem: str


class Note(NamedTuple):
    id: str
    title: str
    # Each plain value is the text that was written.
    fields: dict[str, Any]
    body: str
    flaws: list[Flaw]
    # The number of the body's first line in the file.
    first_line: int = 1

    def values(self) -> Iterator[tuple[str, str]]:
        """Each field with each of its values, in the form that queries compare. Maps give `outer.inner`."""

        def flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
            if isinstance(value, dict):
                for key, inner in value.items():
                    yield from flattened(f"{name}.{key}", inner)
            elif isinstance(value, list):
                for item in value:
                    yield from flattened(name, item)
            else:
                yield comparable(name), comparable(str(value))

        for name, value in (self.fields | {"id": self.id, "title": self.title, "tags": self.tags}).items():
            yield from flattened(name, value)

    def field(self, name: str) -> Any:
        return next((value for key, value in self.fields.items() if key.lower() == name), None)

    def listed(self, name: str) -> list[str]:
        value = self.field(name)
        items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
        return [item.strip() for item in items if isinstance(item, str) and item.strip()]

    @property
    def tags(self) -> list[str]:
        return [tag.removeprefix("#") for tag in self.listed("tags")]

    @property
    def review_by(self) -> date | None:
        """Only with the year first, since 01/02/2027 is two dates."""
        if match := re.match(
            r"\s*(\d{4})[-/.](\d\d?)[-/.](\d\d?)\b(?![-/.]\d)",
            re.sub(r"(?<=\d)T", " ", str(self.field("review_by"))),
        ):
            with suppress(ValueError):
                return date(*map(int, match.groups()))
        return None


def comparable(text: str) -> str:
    if not text.isascii():
        import unicodedata

        text = unicodedata.normalize("NFC", encodable(text))
    return text.strip().casefold()


def without_code(text: str) -> str:
    """Fenced blocks and comments become empty lines."""
    return re.sub(f"{_FENCED}|<!--.*?(?:-->|\\Z)", lambda match: "\n" * match[0].count("\n"), text)


def headings(body: str) -> list[tuple[int, str]]:
    found = re.findall(_HEADING, without_code(body))
    return [
        (len(marks) or 1, _without_closing_marks(text or underlined)) for marks, text, underlined in found
    ]


def _without_closing_marks(heading: str) -> str:
    bare = heading.rstrip().rstrip("#")
    return (bare if bare.endswith(" ") else heading).strip()


def _as_json(value: Any, depth: int = 0) -> Any:
    """YAML allows any key and any depth, and escapes that are no text."""
    if depth > DEEPEST_FIELD:
        raise ValueError("it is nested too deeply")
    if isinstance(value, dict):
        return {encodable(str(key)): _as_json(inner, depth + 1) for key, inner in value.items()}
    return [_as_json(item, depth + 1) for item in value] if isinstance(value, list) else encodable(str(value))


def _split(text: str, flaws: list[Flaw]) -> tuple[dict[str, Any], str]:
    try:
        block, body = front_matter.split(text)
        return _as_json(front_matter.fields(block, "base")) if block else {}, body
    except ValueError as error:
        flaws.append(Flaw("front-matter", encodable(f"bad front matter: {error}")))
        return {}, text


def _decoded(content: bytes, flaws: list[Flaw]) -> str:
    try:
        return front_matter.decoded(content)
    except UnicodeDecodeError:
        flaws.append(Flaw("encoding", "it is not UTF-8, so some of its words cannot be found"))
        return front_matter.decoded(content.decode(errors="replace").encode())


def parse(path: str, content: bytes) -> Note:
    flaws: list[Flaw] = []
    text = _decoded(content, flaws)
    fields, body = _split(text, flaws)
    note = Note("", "", fields, body, flaws, text.count("\n") - body.count("\n") + 1)
    given = {}
    for name in ("id", "title"):
        if isinstance(value := note.field(name) or "", str):
            given[name] = one_line(value.strip())
        else:
            flaws.append(Flaw("front-matter", f'bad front matter: "{name}" must be text'))
    if note.field("review_by") and not note.review_by:
        flaws.append(Flaw("front-matter", 'bad front matter: "review_by" must be a date, as in 2027-03-31'))
    stem = encodable(os.path.splitext(path)[0])
    title = given.get("title") or next((text for level, text in headings(body)[:1] if level == 1), "")
    title = shorten(one_line(title or os.path.basename(stem)), LONGEST_TITLE)
    return note._replace(id=shorten(given.get("id") or stem, 1000), title=title)


def unreadable(path: str, why: str) -> Note:
    return parse(path, b"")._replace(flaws=[Flaw("unreadable", f"it is not indexed: {why}")])
