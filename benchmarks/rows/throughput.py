"""Several agents send to one, each as fast as its sends are confirmed. Nobody watches that inbox."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.products import out
from benchmarks.report import compared, figure
from benchmarks.sampling import interleave, sentence, word

SENDERS = ("anna", "bert", "cleo", "dora", "emil", "fern", "gina", "hugo")


def race(send, each):
    """The messages a second, and the bodies that were sent."""
    bodies = {sender: [sentence() for _ in range(each)] for sender in SENDERS}
    with ThreadPoolExecutor(len(SENDERS)) as pool:
        start = time.perf_counter()
        list(pool.map(lambda sender: [send(sender, body) for body in bodies[sender]], SENDERS))
        seconds = time.perf_counter() - start
    return each * len(SENDERS) / seconds, sorted(body for own in bodies.values() for body in own)


def _dia_sampler(dia, each):
    bridges = {sender: dia.bridge(sender, busy=True) for sender in SENDERS}

    def sample():
        recipient = word()
        dia.register(recipient)
        rate, sent = race(lambda sender, body: bridges[sender].run(sender, *out(recipient, body)), each)
        assert sorted(message["body"] for message in dia.json(recipient, "in")) == sent
        return rate

    return sample


def _hcom_sampler(hcom, each):
    hcom.register(*SENDERS)

    def sample():
        recipient = f"r{word()}"
        hcom.register(recipient)
        rate, sent = race(lambda sender, body: hcom.send(sender, recipient, body), each)
        assert sorted(hcom.last_bodies(len(sent))) == sent
        return rate

    return sample


def measure(bench):
    each = 10 if bench.options.quick else 40
    with bench.dia() as dia, bench.hcom() as hcom:
        samplers = {"dia": _dia_sampler(dia, each), "hcom": _hcom_sampler(hcom, each)}
        taken = interleave(samplers, bench.count(5, 2))
    what = f"Messages a second, {len(SENDERS)} agents sending (the `dia` tool, a bridge each)"
    yield compared(what, median(taken["dia"]), "hcom", median(taken["hcom"]), figure, at_least=6)
