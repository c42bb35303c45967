"""What is wrong in a folder of notes."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

from dia.notes import index, note
from dia.notes.note import Flaw, Note, comparable
from dia.notes.shelf import SUFFIXES, Shelf, is_passed_over

_CODE = r"(?<!`)(`{1,3})(?!`)[^\n]{1,500}?(?<!`)\1(?!`)"
_TARGET = r"<([^<>\n]{1,1000}+)>|((?:[^\s()]|\([^\s()]{0,200}+\)){1,1000}+)"
_LINKS = (
    rf"(?<![\\\]])\]\( *(?:{_TARGET})(?: +[\"'][^\n]{{0,500}}?[\"'])? *\)",
    # Many editors take a target with spaces, though Markdown does not.
    r"(?<![\\\]])\]\(([^\s()<>\"']{1,500}(?: [^\s()<>\"']{1,200}){1,20}\.md)(?:#[^()\n]{0,200})?\)()",
    rf"(?m)^ {{0,3}}\[(?!\^)[^\]\n]{{1,200}}\]: +(?:{_TARGET})(?: +[\"'(].*)? *$",
)
_WIKI_LINK = r"(?<!\\)\[\[([^\[\]\n]{1,500})\]\]"


class Finding(NamedTuple):
    path: str
    line: int
    flaw: Flaw


class _Links:
    def __init__(self, shelf: Shelf, notes: dict[str, Note], site_root: str) -> None:
        self._shelf, self._notes, self._site_root = shelf, notes, site_root

    @cached_property
    def _wiki_names(self) -> set[str]:
        """A wiki link names a note's id or alias, or the end of any file's path."""
        names = {
            name for each in self._notes.values() for name in (each.id, each.title, *each.listed("aliases"))
        }
        for folder, children, files in os.walk(self._shelf.root):
            children[:] = [child for child in children if not is_passed_over(child)]
            for file in files:
                parts = os.path.relpath(os.path.join(folder, file), self._shelf.root).split("/")
                names.update("/".join(parts[start:]) for start in range(len(parts)))
        return set(map(comparable, names))

    def _is_file(self, path: str, target: str) -> bool:
        starts = (
            [self._shelf.root, self._site_root]
            if target.startswith("/")
            else [os.path.join(self._shelf.root, os.path.dirname(path))]
        )
        places = (os.path.join(start, target.strip("/")) for start in starts)
        return any(os.path.exists(place + suffix) for place in places for suffix in ("", *SUFFIXES))

    def _leads_somewhere(self, path: str, target: str) -> bool:
        if re.match(r"[a-zA-Z][\w+.-]*:|//|#|\{\{", target):
            return True
        file = re.sub(r"\\(?=\W)", "", re.split("[#?]", target)[0])
        # Obsidian takes a file's name for its path in any link.
        is_vault = os.path.isdir(os.path.join(self._shelf.root, ".obsidian"))
        leads = self._wiki_leads_somewhere if is_vault else self._is_file
        # A site's generator may serve any of the folders as its root.
        if file.startswith("/") and self._wiki_leads_somewhere(path, unquote(file).strip("/")):
            return True
        return leads(path, unquote(file)) or leads(path, file)

    def _wiki_leads_somewhere(self, path: str, link: str) -> bool:
        target = re.split(r"\\?\||#", link)[0].strip()
        names = (comparable(target + suffix) for suffix in ("", *SUFFIXES))
        return not target or not self._wiki_names.isdisjoint(names) or self._is_file(path, target)

    def broken(self, path: str) -> Iterator[Finding]:
        each = self._notes[path]
        text = re.sub(_CODE, "code", note.without_code(each.body))
        links = (match for pattern in _LINKS for match in re.finditer(pattern, text))
        bad = [match for match in links if not self._leads_somewhere(path, match[1] or match[2])]
        bad += [
            match for match in re.finditer(_WIKI_LINK, text) if not self._wiki_leads_somewhere(path, match[1])
        ]
        line, counted = each.first_line, 0
        for match in sorted(bad, key=re.Match.start):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            yield Finding(path, line, Flaw("broken-link", f"broken link to {match[1] or match[2]}"))


def findings(shelf: Shelf, site_root: str) -> list[Finding]:
    """A link that starts with a slash may lead from the notes' folder, or from `site_root`."""
    notes = {path: index.read(shelf, path) for path in sorted(path for path, _ in shelf.walk())}
    links, first_with_id, found = _Links(shelf, notes, site_root), dict[str, str](), []
    for path, each in notes.items():
        found += [Finding(path, 1, flaw) for flaw in each.flaws]
        if (first := first_with_id.setdefault(comparable(each.id), path)) != path:
            found.append(Finding(path, 1, Flaw("repeated-id", f"the id {each.id} is also that of {first}")))
        found += links.broken(path)
    return found
