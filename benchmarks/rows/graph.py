"""How the graph's time grows with its tasks. Through the tool, since start-up would flatter the ratio."""

from functools import partial
from statistics import median

from benchmarks import stores
from benchmarks.report import compared
from benchmarks.sampling import interleave
from benchmarks.ways import Tool


def _draw(tool, ids, form):
    seconds, output = tool.run(["graph", "--format", form], None)
    assert all(task_id in output for task_id in (ids[0], ids[len(ids) // 2 - 1], ids[-1]))
    return seconds


def measure(bench):
    many, few = bench.scaled(stores.OPEN_TASKS), bench.scaled(stores.OPEN_TASKS // 10)
    samplers = {}
    for count in (many, few):
        scene = bench.small_store()
        samplers[count] = partial(_draw, Tool(scene), stores.add_open_tasks(scene, count))
    for form in ("tree", "json"):
        taken = interleave(
            {count: partial(draw, form) for count, draw in samplers.items()}, bench.count(9, 2)
        )
        what = f"Graph of {many:,} tasks, half of them one chain, as {form}"
        yield compared(what, median(taken[many]), f"{few:,} tasks", median(taken[few]), at_most=12)
