"""The whole path in each real host: from the start of a send to the model request that holds it."""

from contextlib import ExitStack
from statistics import median

from benchmarks.hosts.floor import FLOORS, HOOKED_FLOORS
from benchmarks.hosts.products import WithDia, WithHcom
from benchmarks.hosts.stage import Cost
from benchmarks.report import NOTHING, Row, compared, figure, limited, ms, verdict
from benchmarks.sampling import interleave
from tests.hosts.drivers import DRIVERS, HOSTS

TARGET = 0.5
OVER_FLOOR_SECONDS = 0.005
MESSAGE_CHARACTERS = 160


def _beside_hcom(what, ours, theirs, unit, **target):
    if theirs is None:
        return Row(what, unit(ours), "hcom does not run here")
    return compared(what, ours, "hcom", theirs, unit, **target)


def _time_rows(host, tool, shell, floor, hcom):
    what = f"{host}: a send to the model request"
    is_host_slower = hcom is None or floor > TARGET * hcom
    target = None if is_host_slower else TARGET
    yield _beside_hcom(f"{what}, through the tool", tool, hcom, ms, at_most=target)
    row = compared(f"{what}, through the tool", tool, "bare event", floor)
    if is_host_slower:
        is_met = tool <= floor + OVER_FLOOR_SECONDS
        row = row._replace(target=f"within {ms(OVER_FLOOR_SECONDS)}", verdict=verdict(is_met))
    yield row
    yield _beside_hcom(f"{what}, from a shell", shell, hcom, ms)


def _measure_host(bench, host, stack):
    family = DRIVERS[host].family
    dia, floor = WithDia(stack, host), FLOORS[family](stack, host)
    hcom = WithHcom(stack, host) if family in WithHcom.FAMILIES else None
    samplers = {"tool": dia.through_tool, "shell": dia.from_shell, "floor": lambda: floor.sample(floor.ring)}
    if hcom:
        samplers["hcom"] = hcom.from_shell
    if family in HOOKED_FLOORS:
        hooked = HOOKED_FLOORS[family](stack, host)
        samplers["hooked"] = lambda: hooked.sample(hooked.ring)
    taken = interleave(samplers, bench.count(15, 2))
    costs = {name: Cost(*map(median, zip(*samples, strict=True))) for name, samples in taken.items()}
    ours, bare, theirs = costs["tool"], costs["floor"], costs.get("hcom", Cost(None, None, None))
    yield from _time_rows(host, ours.seconds, costs["shell"].seconds, bare.seconds, theirs.seconds)
    if "hooked" in costs:
        what = f"{host}: a bare event with two empty prompt hooks"
        yield Row(what, NOTHING, ms(costs["hooked"].seconds))

    added = [stage and stage.first_request_size() - floor.first_request_size() for stage in (dia, hcom)]
    yield _beside_hcom(f"{host}: characters added to the first request", *added, figure, at_most=0.4)
    what = f"{host}: characters added for a short message"
    row = _beside_hcom(what, ours.characters, theirs.characters, figure)
    row = limited(row, ours.characters - bare.characters, MESSAGE_CHARACTERS, figure)
    yield row._replace(target=f"{row.target} over the host's own {figure(bare.characters)}")
    row = _beside_hcom(f"{host}: model requests for a message", ours.requests, theirs.requests, figure)
    yield limited(row, ours.requests, 1, figure)
    if family in ("opencode", "dsh"):
        count = dia.processes_in_a_quiet_turn()
        yield limited(Row(f"{host}: processes that dia starts in a quiet turn", str(count)), count, 0, figure)


def measure(bench):
    for host in bench.options.host or HOSTS:
        with bench.surviving(host), ExitStack() as stack:
            yield from _measure_host(bench, host, stack)
