"""What an agent feels in Claude Code and Codex: a step that sends, an edit, a prompt and a turn's end."""

from contextlib import ExitStack
from statistics import median

from benchmarks import procfs
from benchmarks.hosts.floor import HOOKED_FLOORS, Bare
from benchmarks.hosts.products import WithDia, WithHcom
from benchmarks.report import NOTHING, Row, compared, limited, megabytes, ms
from benchmarks.sampling import interleave
from tests.hosts.harness.steps import dia

HOSTS = ("claude", "codex")
ADDED = {"edit": "a step that edits a file", "prompt": "a prompt", "end": "the end of a turn"}


def _measure_host(bench, host, stack):
    stages = {"dia": WithDia(stack, host), "hcom": WithHcom(stack, host), "bare": Bare(stack, host)}
    if host in HOOKED_FLOORS:
        stages["floor"] = HOOKED_FLOORS[host](stack, host)
    taken = interleave({name: stage.timed_turn for name, stage in stages.items()}, bench.count(40, 6))
    times = {
        name: {part: median(turn[part] for turn in turns) for part in turns[0]}
        for name, turns in taken.items()
    }
    ours, theirs, bare = times["dia"], times["hcom"], times["bare"]
    yield compared(f"{host}: a step that sends a message", ours["send"], "hcom", theirs["send"], at_most=0.6)
    for part, what in ADDED.items():
        what = f"{host}: time added to {what} (bare: {ms(bare[part])})"
        yield compared(what, ours[part] - bare[part], "hcom", theirs[part] - bare[part], at_most=0.5)
    if floor := times.get("floor"):
        added = ", ".join(f"{part} +{ms(floor[part] - bare[part])}" for part in ADDED)
        yield Row(f"{host}: a tool and hooks that do nothing", NOTHING, f"send {ms(floor['send'])}, {added}")
    work = [
        ("task", "add", "Ship it", "--owner", "alice"),
        ("claim", "src/"),
        ("who",),
        ("in",),
        ("wt", "check"),
    ]
    stages["dia"].session.turn(*(dia(*words) for words in work))
    memory = max(map(procfs.memory, stages["dia"].world.pids("-m dia_cli")))
    yield limited(
        Row(f"{host}: dia's process after those turns and a task's commands", megabytes(memory)),
        memory,
        25e6,
        megabytes,
    )


def measure(bench):
    for host in (each for each in bench.options.host or HOSTS if each in HOSTS):
        with bench.surviving(host), ExitStack() as stack:
            yield from _measure_host(bench, host, stack)
