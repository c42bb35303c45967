"""How text is cut into words for FTS5, how a search is put to it, and how a hit is shown. No I/O."""

import re
import unicodedata

from dia.core.base.errors import DiaError
from dia.core.base.text import check_length, one_line

# Marks count as part of a word, as in Hindi, and a symbol such as an emoji is a word.
TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co So'"
LONGEST_QUERY = 1000
EXCERPT = 160

# Thai, Lao, Myanmar, Khmer, symbols, Japanese, Chinese and Korean. Each character is indexed as a word.
_UNSPACED = (
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2190-\u2bff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U0001f000-\U0001faff\U00020000-\U0003ffff])"
)
_SHORTEST_PREFIX = 3


def indexed(text: str) -> str:
    """The form in which text goes into a column that uses TOKENIZER."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\ufe0f", "")
        text = re.sub(_UNSPACED, r" \1 ", text)
    return text.replace("\0", " ")


def _terms(typed: str) -> list[tuple[str, bool]]:
    """Each word or quoted phrase, and whether it was quoted."""
    found = [(phrase or word, bool(phrase)) for phrase, word in re.findall(r'"([^"]+)"|(\S+)', typed)]
    return list(dict.fromkeys(found))


def _is_searchable(term: str) -> bool:
    return any(each.isalnum() or unicodedata.category(each) == "So" for each in term)


def query(typed: str) -> str | None:
    """An FTS5 query that wants every word, or None if there is none. Nothing typed is an operator.

    A word with punctuation inside, such as `src/api.py`, becomes a phrase of its parts.
    """
    if not typed.strip():
        raise DiaError("E_USAGE", "there is nothing to search for", "For example: dia search parse_config")
    check_length("search", typed, LONGEST_QUERY)
    phrases = []
    for term, is_quoted in _terms(typed):
        if _is_searchable(text := indexed(term).replace('"', " ")):
            # An id's or a word's first letters find it.
            is_prefix = not is_quoted and re.search(rf"[^\W_]{{{_SHORTEST_PREFIX}}}\*?$", text)
            phrases.append(f'"{text}"*' if is_prefix else f'"{text}"')
    return " ".join(phrases) or None


def _place(text: str, typed: str) -> int:
    """Where the first term is, or failing that a stem of it."""
    terms = [term for term, _ in _terms(typed)]
    stems = [part[:5] for term in terms for part in re.findall(r"[^\W_]+", term)]
    found = (re.search(re.escape(needle), text, re.IGNORECASE) for needle in (*terms, *stems))
    return next((match.start() for match in found if match), 0)


def excerpt(text: str, typed: str) -> str:
    """One line of the text as it was written, around what was searched for."""
    start = max(0, min(_place(text, typed) - EXCERPT // 4, len(text) - EXCERPT))
    if start and (space := text.find(" ", start, start + 15)) >= 0:
        start = space + 1
    end = start + EXCERPT
    middle = " ".join(one_line(text[start:end]).split())
    return f"{'…' if start else ''}{middle}{'…' if end < len(text) else ''}"
