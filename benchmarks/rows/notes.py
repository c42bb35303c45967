"""`dia kb search` among 10,000 notes, in a running process."""

import random
import time
from functools import partial
from itertools import accumulate
from statistics import median

from benchmarks.report import Row, limited, ms
from benchmarks.sampling import interleave, word
from benchmarks.ways import Tool

NOTES, WORDS_EACH, VOCABULARY = 10_000, 300, 30_000
LIMIT = 0.02


def _write_notes(folder, count):
    """Words are as unevenly common as in prose. Returns them, the commonest first."""
    words, picker = [word() for _ in range(VOCABULARY)], random.Random(0)
    weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
    for number in range(count):
        text = picker.choices(words, cum_weights=weights, k=WORDS_EACH)
        path = folder / str(number % 100) / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\ntitle: {' '.join(text[:4])}\ntags: [{text[4]}]\n---\n{' '.join(text)}\n")
    return words


def measure(bench):
    tool, count = Tool(bench.small_store()), bench.scaled(NOTES)
    folder = tool.dia.project / "knowledge"
    words = _write_notes(folder, count)

    def search(*terms):
        seconds, output = tool.run(["kb", "search", *terms], None)
        assert ".md" in output
        return seconds

    def after_an_edit():
        (folder / "0/0.md").write_text(new := word())
        return search(new)

    started = time.perf_counter()
    search(words[0])
    yield Row(f"Indexing {count:,} notes, once", ms(time.perf_counter() - started))
    samplers = {
        "for a word in one note of fifty": partial(search, words[1400]),
        "for a word in every note and many titles": partial(search, words[0]),
        "for a question with such a word": partial(search, "how", words[0], words[200], f"{words[2000]}?"),
        "just after an edit": after_an_edit,
    }
    for name, taken in interleave(samplers, bench.count(15, 3)).items():
        row = Row(f"`kb search` {name}, among {count:,} notes", ms(median(taken)))
        yield limited(row, median(taken), LIMIT, ms)
