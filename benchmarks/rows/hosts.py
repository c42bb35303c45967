"""The whole path in each real host: from one model's "send" to the request of the other that holds it."""

from contextlib import ExitStack
from statistics import median

from benchmarks.hosts.floor import FLOORS, HOOKED_FLOORS, Bare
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


def _time_rows(what, ours, floor, hcom):
    """Either target will do: half of hcom's time, or close to the same path with no product."""
    is_met = ours <= floor + OVER_FLOOR_SECONDS or (hcom is not None and ours <= TARGET * hcom)
    yield _beside_hcom(what, ours, hcom, ms)._replace(target=f"≤ {TARGET}×, or the next row")
    row = compared(what, ours, "no product", floor)
    yield row._replace(target=f"within {ms(OVER_FLOOR_SECONDS)}", verdict=verdict(is_met))


def _medians(stages, method, rounds):
    taken = interleave({name: getattr(stage, method) for name, stage in stages.items()}, rounds)
    costs = {name: Cost(*map(median, zip(*samples, strict=True))) for name, samples in taken.items()}
    return {"hcom": Cost(None, None, None)} | costs


def _measure_host(bench, host, stack):
    family = DRIVERS[host].family
    stages = {"dia": WithDia(stack, host), "floor": FLOORS[family](stack, host)}
    if family in WithHcom.FAMILIES:
        stages["hcom"] = WithHcom(stack, host)
    late = _medians(
        {name: stages[name] for name in stages.keys() - {"floor"}}, "sample_late", bench.count(7, 2)
    )
    if family in HOOKED_FLOORS:
        stages["hooked"] = HOOKED_FLOORS[family](stack, host)
    costs = _medians(stages, "sample", bench.count(21, 4))
    ours, floor, theirs = costs["dia"], costs["floor"], costs["hcom"]
    yield from _time_rows(
        f"{host}: a send to the other model's request", ours.seconds, floor.seconds, theirs.seconds
    )
    if "hooked" in costs:
        yield Row(f"{host}: no product, with hooks that do nothing", NOTHING, ms(costs["hooked"].seconds))
    what = f"{host}: late mail, from the last answer to the next request"
    yield _beside_hcom(what, late["dia"].seconds, late["hcom"].seconds, ms)

    bare = Bare(stack, host).first_request_size()
    added = [name in stages and stages[name].first_request_size() - bare for name in ("dia", "hcom")]
    yield _beside_hcom(
        f"{host}: characters added to the first request", added[0], added[1] or None, figure, at_most=0.35
    )
    what = f"{host}: characters added for a short message"
    row = _beside_hcom(what, ours.characters, theirs.characters, figure)
    row = limited(row, ours.characters - floor.characters, MESSAGE_CHARACTERS, figure)
    yield row._replace(target=f"{row.target} over the host's own {figure(floor.characters)}")
    row = _beside_hcom(f"{host}: model requests for a message", ours.requests, theirs.requests, figure)
    yield limited(row, ours.requests, 1, figure)


def measure(bench):
    # Without a floor, a host's time cannot be judged.
    for host in (each for each in bench.options.host or HOSTS if DRIVERS[each].family in FLOORS):
        with bench.surviving(host), ExitStack() as stack:
            yield from _measure_host(bench, host, stack)
