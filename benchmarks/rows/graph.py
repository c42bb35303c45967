"""How the graph's time grows with its tasks. In a running process, since start-up would flatter the ratio."""

from functools import partial
from statistics import median

from benchmarks import stores
from benchmarks.cases import api
from benchmarks.report import compared
from benchmarks.sampling import interleave
from benchmarks.ways import Api


def _draw(way, ids):
    seconds, output = way.run((), api("graph"))
    assert all(task_id in output for task_id in (ids[0], ids[len(ids) // 2 - 1], ids[-1]))
    return seconds


def measure(bench):
    many, few = bench.scaled(stores.OPEN_TASKS), bench.scaled(stores.OPEN_TASKS // 10)
    samplers = {}
    for count in (many, few):
        scene = bench.small_store()
        samplers[count] = partial(_draw, Api(scene), stores.add_open_tasks(scene, count))
    taken = interleave(samplers, bench.count(9, 2))
    what = f"Graph of {many:,} tasks, half of them one chain"
    yield compared(what, median(taken[many]), f"{few:,} tasks", median(taken[few]), at_most=12)
