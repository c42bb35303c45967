"""Each command as a whole process, beside an interpreter that only starts, and beside hcom."""

from functools import partial
from statistics import median

from benchmarks.products import HCOM, PYTHON
from benchmarks.report import Table, compared, ms, times
from benchmarks.sampling import interleave, sentence
from benchmarks.ways import Shell

BASELINE = '`python -c "import orjson"`'
TARGET = 1.6


def _hcom_send(hcom):
    body = sentence()
    seconds = hcom.send("alice", "bobo", body)
    assert body in hcom.timed(hcom.listen_command("bobo"))[1]
    return seconds


def _hcom_read(hcom):
    body = sentence()
    hcom.send("alice", "bobo", body)
    seconds, output = hcom.timed(hcom.listen_command("bobo"))
    assert body in output
    return seconds


def _hcom_list(hcom):
    seconds, output = hcom.timed([HCOM, "list", "--name", "alice"])
    assert "bobo" in output
    return seconds


COUNTERPARTS = {"out": ("send", _hcom_send), "in": ("listen", _hcom_read), "who": ("list", _hcom_list)}


def measure(bench):
    hcom, medians = bench.hcom(), {}
    for case in bench.cases:
        shell = Shell(bench.small_store())
        samplers = {
            "dia": partial(shell.sample, case),
            "python": lambda dia=shell.dia: dia.timed([PYTHON, "-c", "import orjson"])[0],
        }
        if case.name in COUNTERPARTS:
            hcom.register("alice", "bobo")
            samplers["hcom"] = partial(COUNTERPARTS[case.name][1], hcom)
        taken = interleave(samplers, bench.count(21, 2))
        medians[case.name] = {name: median(samples) for name, samples in taken.items()}

    ratios = {name: each["dia"] / each["python"] for name, each in medians.items()}
    ranked, over = sorted(ratios, key=ratios.get), sum(ratio > TARGET for ratio in ratios.values())
    worst = f"the worst ({over} of {len(ranked)} miss)"
    for label, name in ((worst, ranked[-1]), ("the middle one", ranked[len(ranked) // 2])):
        what = f"A command from a shell, {label}: `{name}`"
        yield compared(what, medians[name]["dia"], BASELINE, medians[name]["python"], at_most=TARGET)
    for name, (theirs, _) in COUNTERPARTS.items():
        if each := medians.get(name):
            yield compared(f"`dia {name}` from a shell", each["dia"], f"`hcom {theirs}`", each["hcom"])
    lines = [(f"`{name}`", ms(m["dia"]), ms(m["python"]), times(ratios[name])) for name, m in medians.items()]
    yield Table("Commands from a shell", ("Command", "dia", BASELINE, "Ratio"), lines)
