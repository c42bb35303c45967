"""The commands that read history, in a running process, with a long one. `search` also beside hcom's."""

import sqlite3
import time
from contextlib import closing
from functools import partial
from statistics import median

from benchmarks import stores
from benchmarks.products import HCOM
from benchmarks.report import Row, compared, limited, ms
from benchmarks.sampling import interleave, sentence, word
from benchmarks.ways import Tool
from dia.search import index

LIMIT = 0.1
NAMES = ("search", "log", "stats", "graph", "task show (done)")
# hcom's help gives only the first. The second names a table that it keeps for itself.
HCOM_SEARCHES = {
    "`hcom events --sql` with LIKE": "msg_text LIKE '%{}%'",
    "`hcom events --sql` on its FTS table": "id IN (SELECT rowid FROM events_fts('{}'))",
}


def _hcom_with_history(bench):
    """hcom writes one message, and this copies it with other texts."""
    hcom, body = bench.hcom(), sentence()
    hcom.register("alice", "bobo")
    hcom.send("alice", "bobo", body)
    copy = (
        "INSERT INTO events (timestamp, type, instance, data) "
        "SELECT timestamp, type, instance, replace(data, ?, ?) FROM events WHERE id = ?"
    )
    with closing(sqlite3.connect(f"{hcom.env['HCOM_DIR']}/hcom.db")) as database, database:
        (first,) = database.execute("SELECT id FROM events WHERE type = 'message'").fetchone()
        count = bench.scaled(stores.FINISHED_MESSAGES)
        database.executemany(copy, ((body, sentence(), first) for _ in range(count)))
    return hcom


def _hcom_search(hcom, condition):
    body = sentence()
    hcom.send("alice", "bobo", body)
    seconds, output = hcom.timed(
        [HCOM, "events", "--type", "message", "--sql", condition.format(body.split()[3])]
    )
    assert body in output
    return seconds


def _common_word(tool):
    """Every message of the history has this subject, so all of them are ranked."""
    seconds, output = tool.run(["search", "Subject"], None)
    assert "there are more" in output
    return seconds


def measure(bench):
    tool, hcom = Tool(bench.large_store), _hcom_with_history(bench)
    index.discard(tool.dia.store)
    started = time.perf_counter()
    tool.run(["search", word()], None)
    tool.run(["log"], None)
    yield Row("Building the index, once, with a long history", ms(time.perf_counter() - started))

    samplers = {f"`{case.name}`": partial(tool.sample, case) for case in bench.cases if case.name in NAMES}
    samplers["`search` for a word that is in all mail"] = partial(_common_word, tool)
    rivals = {name: partial(_hcom_search, hcom, condition) for name, condition in HCOM_SEARCHES.items()}
    medians = {
        name: median(taken) for name, taken in interleave(samplers | rivals, bench.count(15, 3)).items()
    }
    for name in samplers:
        row = Row(f"{name} with a long history, in a running process", ms(medians[name]))
        yield limited(row, medians[name], LIMIT, ms)
    for name, target in zip(rivals, (0.5, None), strict=True) if "`search`" in medians else ():
        what = "`search` with a long history, just after a send"
        yield compared(what, medians["`search`"], name, medians[name], at_most=target)
