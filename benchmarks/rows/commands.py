"""Each command through each way in, on each store, with peak memory."""

from functools import partial
from statistics import median

from benchmarks import cases, stores
from benchmarks.report import NOTHING, Table, megabytes, ms
from benchmarks.sampling import interleave
from benchmarks.ways import WAYS

# For one command through one way on one store, setting its scene included.
ALLOWANCE_SECONDS = 0.7


def _table(title, note, ways, medians, peaks):
    shell, *servers = ways
    lines = [
        (f"`{case.name}`", *(ms(each[way]) if way in each else NOTHING for way in ways), peaks[shell, case])
        for case, each in medians.items()
    ]
    lines.append(
        ("Peak memory over all", NOTHING, *(megabytes(way.peak_memory()) for way in servers), NOTHING)
    )
    return Table(title, ("Command", *(way.name for way in ways), "Peak memory, shell"), lines, note)


def measure(bench):
    untimed = ", ".join(f"`{name}`" for name in cases.untimed_commands())
    method = (
        f"Not timed: {untimed}. `gc` is a dry run. It, `stats` and `graph` read history, and are timed once."
    )
    scenes = {
        "a small store": (bench.small_store(), method),
        "a long history": (bench.large_store, f"With {stores.describe_history(bench.scaled)}."),
        "much open work": (bench.crowded_store, f"With {stores.describe_open_work(bench.scaled)}."),
    }
    ways = {title: [way(scene) for way in WAYS] for title, (scene, _) in scenes.items()}
    medians, peaks = {}, {}
    for case in bench.cases:
        samplers = {
            way: partial(way.sample, case) for own in ways.values() for way in own if way.offers(case)
        }
        rounds = 1 if case.reads_history else bench.count(7, 1)
        taken = interleave(samplers, rounds, ALLOWANCE_SECONDS)
        medians[case] = {way: median(samples) for way, samples in taken.items()}
        peaks |= {(shell, case): megabytes(shell.peak_memory_of(case)) for shell, *_ in ways.values()}
    for title, (_, note) in scenes.items():
        yield _table(f"Each way in, with {title}", note, ways[title], medians, peaks)
