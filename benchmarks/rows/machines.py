"""Mail from one machine to another, beside hcom's relay; and what an idle uplink costs."""

import subprocess
import time
from statistics import median

from benchmarks import procfs
from benchmarks.linked import DiaMachines, HcomDevices, Network
from benchmarks.products import out
from benchmarks.report import compared, figure, limited, megabytes
from benchmarks.rows.notice import by_tool, dia_sampler, hcom_sampler
from benchmarks.rows.throughput import SENDERS, race
from benchmarks.sampling import interleave, p99, word
from dia.core.sessions import peers
from tests.link.fleet import until

RIVAL = "hcom's relay"


def _from_shell(laptop, recipient):
    """As with hcom, the clock stops at the notice, which may come before the command has exited."""

    def send(body):
        laptop.start(*out("bobo@box", body), "--session", "script", stdin=subprocess.DEVNULL)

    return dia_sampler(send, recipient)


def _latency(bench, dia, hcom):
    (laptop,), recipient = dia.guests, dia.box.bridge("bobo", receipts=True)
    sender = laptop.bridge("alice", busy=True)
    until(lambda: peers.remote(laptop.store, "bobo@box"))
    theirs = hcom_sampler(hcom.here, hcom.there, hcom.address)
    ours = dia_sampler(by_tool(sender, "bobo@box"), recipient)
    taken = interleave({"dia": ours, "hcom": theirs}, bench.count(200, 40))
    what = "Across machines: a send (the `dia` tool) until the notice"
    yield compared(what, median(taken["dia"]), RIVAL, median(taken["hcom"]), at_most=0.25)
    yield compared("The same, p99", p99(taken["dia"]), RIVAL, p99(taken["hcom"]), at_most=0.5)
    taken = interleave({"dia": _from_shell(laptop, recipient), "hcom": theirs}, bench.count(50, 20))
    yield compared("The same from a shell", median(taken["dia"]), RIVAL, median(taken["hcom"]), at_most=1)


def _rate(send, arrived, each):
    """Until the last has arrived."""
    start = time.perf_counter()
    race(send, each)
    until(lambda: arrived() == each * len(SENDERS), 120)
    return each * len(SENDERS) / (time.perf_counter() - start)


def _throughput(bench, dia, hcom):
    (laptop,), each = dia.guests, 15 if bench.options.quick else 40
    bridges = {sender: laptop.bridge(sender, busy=True) for sender in SENDERS}
    hcom.here.register(*SENDERS)

    def ours():
        dia.box.register(recipient := word())
        until(lambda: peers.remote(laptop.store, f"{recipient}@box"))
        return _rate(
            lambda sender, body: bridges[sender].run(sender, *out(f"{recipient}@box", body)),
            lambda: dia.box.count(recipient),
            each,
        )

    def theirs():
        marker = word()
        return _rate(
            lambda sender, body: hcom.here.send(sender, hcom.address, f"{marker} {body}"),
            lambda: hcom.there.count(marker),
            each,
        )

    taken = interleave({"dia": ours, "hcom": theirs}, bench.count(5, 3))
    what = f"Across machines: messages a second that arrive, {len(SENDERS)} agents sending"
    yield compared(what, median(taken["dia"]), RIVAL, median(taken["hcom"]), figure, at_least=2)


def _idle(bench, dia, hcom):
    seconds, pids = bench.count(120, 40), {"dia": dia.guests[0].uplinks()[0], "hcom": hcom.here.worker()}
    time.sleep(3)
    before = {name: procfs.wake_ups(pid) for name, pid in pids.items()}
    time.sleep(seconds)
    rates = {name: (procfs.wake_ups(pid) - before[name]) / seconds for name, pid in pids.items()}
    row = compared("Idle wake-ups a second: the uplink", rates["dia"], RIVAL, rates["hcom"], figure)
    yield limited(row, rates["dia"], 0.2, figure)
    ours, theirs = map(procfs.memory, pids.values())
    yield limited(compared("Idle memory: the uplink", ours, RIVAL, theirs, megabytes), ours, 35e6, megabytes)


def measure(bench):
    with Network(bench) as network:
        dia, hcom = DiaMachines(network, "laptop"), HcomDevices(network)
        yield from _latency(bench, dia, hcom)
        yield from _idle(bench, dia, hcom)
        yield from _throughput(bench, dia, hcom)
