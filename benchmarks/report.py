"""Rows and tables, as Markdown."""

from collections.abc import Sequence
from typing import NamedTuple

NOTHING = "–"


class Row(NamedTuple):
    """A line of the main table."""

    what: str
    dia: str
    baseline: str = NOTHING
    ratio: str = NOTHING
    target: str = NOTHING
    verdict: str = NOTHING


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    lines: Sequence[Sequence[str]]
    note: str = ""


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ms(seconds):
    return f"{figure(seconds * 1000)} ms"


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


def times(ratio):
    return f"{ratio:.2f}×"


def verdict(is_met):
    return "met" if is_met else "**missed**"


def compared(what, ours, rival, theirs, unit=ms, *, at_most=None, at_least=None):
    """A row whose target, if it has one, is a ratio."""
    row = Row(what, unit(ours), f"{rival}: {unit(theirs)}", times(ours / theirs) if theirs else NOTHING)
    if at_most:
        return row._replace(target=f"≤ {at_most}×", verdict=verdict(ours <= at_most * theirs))
    if at_least:
        return row._replace(target=f"≥ {at_least}×", verdict=verdict(ours >= at_least * theirs))
    return row


def limited(row, value, limit, unit):
    """Gives a row a target that is no ratio."""
    return row._replace(target=f"≤ {unit(limit)}", verdict=verdict(value <= limit))


def _markdown(table):
    lines = (table.header, ["---"] * len(table.header), *table.lines)
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return "\n\n".join(filter(None, (f"## {table.title}", table.note, grid)))


def render(results):
    tables = [result for result in results if isinstance(result, Table)]
    if rows := [result for result in results if isinstance(result, Row)]:
        header = ("What", "dia", "Baseline", "Ratio", "Target", "Result")
        tables.insert(
            0, Table("Targets", header, rows, "Medians of interleaved runs, unless a row says p99.")
        )
    return "\n\n".join(map(_markdown, tables))
