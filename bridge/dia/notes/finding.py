"""Questions to the index of notes."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import orjson

from dia.notes.note import Flaw, comparable
from dia.notes.shelf import SUFFIXES
from dia.search import words
from dia.search.database import Index

# How much a word counts in the title, in headings and tags, and in the body.
_RANK = "bm25(words, 10, 4, 1)"
MOST_TERMS = 24
_ASKING = frozenset({"how", "what", "why", "where", "when", "which", "who"}).union(
    {"can", "could", "should", "does", "do", "is", "are"}
)
_FILLERS = _ASKING.union(
    {"a", "an", "the", "i", "me", "my", "we", "our", "you", "your", "it", "its", "this", "that", "there"},
    {"to", "of", "in", "on", "at", "for", "from", "with", "into", "by", "as", "and", "or", "about"},
    {"be", "was", "were", "will", "would", "did", "get", "another"},
)
_CHINESE_ASKING = "为什么|是什么|怎么样|怎么办|怎么|怎样|如何|什么|哪里|哪些|哪个|是否|能否|可以|[吗呢？]"
_CHINESE = "[\u3400-\u9fff]+"


class Entry(NamedTuple):
    number: int
    path: str
    id: str
    title: str


def _entries(index: Index, condition: str, values: Sequence[object] = ()) -> list[Entry]:
    rows = index.execute(f"SELECT number, path, id, title FROM notes WHERE {condition} ORDER BY path", values)
    return [Entry(number, os.fsdecode(path), id, title) for number, path, id, title in rows]


def _chinese_terms(question: str) -> list[str]:
    """Chinese has no spaces, so each two neighbouring characters may be a word."""
    text = re.sub(f"{_CHINESE_ASKING}|[的了我]", " ", question)
    pairs = [run[at : at + 2] for run in re.findall(_CHINESE, text) for at in range(max(1, len(run) - 1))]
    return pairs + re.sub(_CHINESE, " ", text).split()


def _is_everywhere(index: Index, phrase: str) -> bool:
    """BM25 gives no weight to a word that half of the notes have, and ranking thousands of them is slow."""
    half = max(count(index) // 2, 1000)
    return bool(
        index.execute("SELECT 1 FROM words WHERE words MATCH ? LIMIT 1 OFFSET ?", [phrase, half]).fetchone()
    )


class Search(NamedTuple):
    terms: list[str]
    # A question holds words that its answer need not have.
    is_question: bool

    @classmethod
    def of(cls, typed: str) -> Search:
        if not words.query(typed):
            return cls([], False)
        if '"' not in typed and re.search(_CHINESE, typed) and re.search(_CHINESE_ASKING, typed):
            return cls(_chinese_terms(typed) or [typed], True)
        given = [term if '"' in term else term.strip("?!,;") for term in re.findall(r'"[^"]+"|\S+', typed)]
        terms = [term for term in given if term and term.lower() not in _FILLERS]
        is_question = typed.rstrip().endswith("?") or given[0].lower() in _ASKING
        return cls(terms or given, is_question and len(terms) > 1 and '"' not in typed)

    def attempts(self, index: Index) -> Iterator[list[str]]:
        """Each is FTS5 queries whose hits follow one another. The first attempt with any hit holds."""
        phrases = [phrase for term in self.terms if term.strip() and (phrase := words.query(term))]
        if not phrases:
            return
        if self.is_question:
            telling = [phrase for phrase in phrases[:MOST_TERMS] if not _is_everywhere(index, phrase)]
            yield from ([" OR ".join(each)] for each in (telling, phrases[:MOST_TERMS]) if each)
            return
        every = " ".join(phrases)
        yield [f"title : ({every})", f"{{title labels}} : ({every})", every]
        if 2 < len(phrases) <= MOST_TERMS:
            yield [" OR ".join(f"({' '.join(most)})" for most in combinations(phrases, len(phrases) - 1))]


def search(index: Index, asked: Search, most: int | None) -> list[tuple[Entry, str]]:
    """Best first, each with an excerpt."""
    numbers: dict[int, None] = {}
    for queries in asked.attempts(index):
        for query in queries:
            if most is None or len(numbers) < most:
                sql = f"SELECT rowid FROM words WHERE words MATCH ? ORDER BY {_RANK} LIMIT ?"
                numbers |= {number: None for (number,) in index.execute(sql, [query, most or -1])}
        if numbers:
            break
    hits = []
    for number in list(numbers)[:most]:
        (body,) = index.execute("SELECT body FROM bodies WHERE number = ?", [number]).fetchone()
        hits.append((_entries(index, "number = ?", [number])[0], words.excerpt(body, " ".join(asked.terms))))
    return hits


def with_fields(index: Index, wanted: Sequence[tuple[str, str]]) -> list[Entry]:
    one = "number IN (SELECT number FROM fields WHERE name = ? AND value = ?)"
    return _entries(
        index, " AND ".join(one for _ in wanted), [comparable(text) for pair in wanted for text in pair]
    )


def named(index: Index, name: str) -> list[Entry]:
    """By its id, else by its path, else by its file's name."""
    if found := with_fields(index, [("id", name)]):
        return [entry for entry in found if entry.id == name] or found
    endings = tuple(f"/{comparable(name)}{suffix}" for suffix in ("", *SUFFIXES))
    found = [entry for entry in _entries(index, "1") if f"/{comparable(entry.path)}".endswith(endings)]
    return [entry for entry in found if f"/{comparable(entry.path)}" in endings] or found


def due(index: Index, today: str) -> list[tuple[Entry, str]]:
    """The longest overdue first."""
    dates = dict(index.execute("SELECT number, review_by FROM notes WHERE review_by < ?", [today]))
    found = [(entry, dates[entry.number]) for entry in _entries(index, "review_by < ?", [today])]
    return sorted(found, key=lambda pair: pair[1])


def flaws(index: Index) -> list[tuple[str, Flaw]]:
    rows = index.execute("SELECT path, flaws FROM notes WHERE flaws IS NOT NULL ORDER BY path")
    return [(os.fsdecode(path), Flaw(*flaw)) for path, listed in rows for flaw in orjson.loads(listed)]


def count(index: Index) -> int:
    return int(index.execute("SELECT count(*) FROM notes").fetchone()[0])
