"""Each command as a whole process, on a store with a long history and on a small one."""

from functools import partial
from statistics import median

from benchmarks import stores
from benchmarks.report import Table, compared, ms, times
from benchmarks.sampling import interleave
from benchmarks.ways import Shell

TARGET = 1.2


def measure(bench):
    shells, medians = (Shell(bench.large_store), Shell(bench.small_store())), {}
    for case in bench.cases:
        if not case.reads_history:
            taken = interleave({shell: partial(shell.sample, case) for shell in shells}, bench.count(15, 2))
            medians[case.name] = [median(taken[shell]) for shell in shells]
    if not medians:
        return
    ratios = {name: large / small for name, (large, small) in medians.items()}
    worst, over = max(ratios, key=ratios.get), sum(ratio > TARGET for ratio in ratios.values())
    what = f"A command with a long history, the worst ({over} of {len(ratios)} miss): `{worst}`"
    yield compared(what, medians[worst][0], "small store", medians[worst][1], at_most=TARGET)
    lines = [(f"`{name}`", *map(ms, pair), times(ratios[name])) for name, pair in medians.items()]
    note = f"Whole processes. The large store has {stores.describe_history(bench.scaled)}."
    yield Table("Commands with a long history", ("Command", "Large", "Small", "Ratio"), lines, note)
