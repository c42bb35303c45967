"""`task take` among many open tasks, through the tool."""

from functools import partial
from statistics import median

from benchmarks import stores
from benchmarks.report import Row, limited, ms
from benchmarks.sampling import interleave, sentence
from benchmarks.ways import Tool

TARGET = 0.020


def _take(scene, tool, priority):
    task = scene.peer.add_task(sentence(), priority=priority)["id"]
    seconds, output = tool.run(["task", "take"], None)
    assert output.startswith(task), output
    scene.me.set_task_status(task, "dropped")
    return seconds


def measure(bench):
    scene, count = bench.small_store(), bench.scaled(stores.OPEN_TASKS)
    # All the others wait for the first.
    scene.peer.take_task(stores.add_open_tasks(scene, count)[0])
    tool, places = Tool(scene), {"first in line": 0, "behind all the blocked ones": 4}
    samplers = {place: partial(_take, scene, tool, priority) for place, priority in places.items()}
    for place, taken in interleave(samplers, bench.count(41, 3)).items():
        row = Row(f"`task take` among {count:,} open tasks, the ready one {place}", ms(median(taken)))
        yield limited(row, median(taken), TARGET, ms)
