"""From a command in a terminal to the first model request: `dia start`, the host alone, and hcom."""

import time
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.hosts.floor import Bare
from benchmarks.hosts.products import WithDia, WithHcom
from benchmarks.products import DIA
from benchmarks.report import Row, compared, ms, verdict
from benchmarks.sampling import interleave, word
from dia_adapters.launching import LAUNCHING, filled
from tests.hosts.drivers import DRIVERS, HOSTS
from tests.hosts.harness import processes
from tests.hosts.harness.steps import say
from tests.hosts.harness.waiting import until

MOST_SECONDS = 0.3
REST_SECONDS = 0.7


def _timed(stage, command_for):
    """Each stage has a session open, so a host's service is running and its caches are warm."""
    world, cue, first = stage.world, f"Say {word()}", say()
    world.model.script_on_cue(cue, [first])
    command = command_for(cue)
    start = time.time()
    terminal = world.tmux.open("start", command, world.project, world.env)
    seconds = first.reached().time - start
    time.sleep(REST_SECONDS)
    pids = [terminal.pid, *processes.descendants(terminal.pid)]
    processes.kill(pids)
    until(lambda: not any(map(processes.is_alive, pids)), "the host to end")
    time.sleep(REST_SECONDS)
    return seconds


def _by_hand(stage, cue):
    return [stage.host.executable, *filled(LAUNCHING[stage.host.family].prompt, cue)]


def _by_dia(stage, cue):
    return [DIA, "start", stage.host.family, cue]


def _measure_host(bench, host, stack):
    ours = WithDia(stack, host)
    ways = {"dia": (ours, _by_dia), "by hand": (ours, _by_hand), "bare": (Bare(stack, host), _by_hand)}
    if DRIVERS[host].family in WithHcom.FAMILIES:
        ways["hcom"] = (WithHcom(stack, host), _by_hand)
    samplers = {name: partial(_timed, stage, partial(way, stage)) for name, (stage, way) in ways.items()}
    seconds = {name: median(taken) for name, taken in interleave(samplers, bench.count(9, 3)).items()}
    what, more = f"{host}: `dia start` to the first request", seconds["dia"] - seconds["bare"]
    row = compared(what, seconds["dia"], "the bare host", seconds["bare"])
    yield row._replace(target=f"within {ms(MOST_SECONDS)}", verdict=verdict(more <= MOST_SECONDS))
    yield Row(what, ms(seconds["dia"]), f"by hand, with dia's adapter: {ms(seconds['by hand'])}")
    if "hcom" in seconds:
        yield compared(what, seconds["dia"], "hcom's launcher", seconds["hcom"])


def measure(bench):
    for host in (each for each in bench.options.host or HOSTS if LAUNCHING[DRIVERS[each].family].prompt):
        with bench.surviving(host), ExitStack() as stack:
            yield from _measure_host(bench, host, stack)
