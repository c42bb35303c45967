"""From the start of a send until the recipient's watcher has the notice."""

import queue
import subprocess
import time
from statistics import median

from benchmarks.products import out
from benchmarks.report import compared
from benchmarks.sampling import interleave, p99, sentence
from tests.bridges import PATIENCE

# Long enough for a new `hcom listen` to be asleep. dia gets the same rest.
SETTLE_SECONDS = 0.06


class _StampingQueue(queue.Queue):
    def put(self, event):
        super().put(event | {"read_at": time.perf_counter()})


def dia_sampler(send, recipient):
    """`send(body)` writes to bobo, whose bridge is `recipient`."""
    recipient.events = _StampingQueue()

    def sample():
        body = sentence()
        time.sleep(SETTLE_SECONDS)
        start = time.perf_counter()
        send(body)
        wake = recipient.next_wake()
        assert body in wake["text"]
        recipient.ok("delivered", "bobo", ids=wake["ids"])
        # The prompt refills the wake budget.
        for moment in ("prompt", "idle"):
            recipient.ok(moment, "bobo")
        assert recipient.run("bobo", "close", *wake["ids"])["ok"]
        return wake["read_at"] - start

    return sample


def by_tool(bridge, address):
    return lambda body: bridge.run("alice", *out(address, body))


def hcom_sampler(here, there, address):
    def sample():
        body = sentence()
        listener = there.spawn(there.listen_command("bobo"), text=True)
        time.sleep(SETTLE_SECONDS)
        start = time.perf_counter()
        sender = here.spawn(here.send_command("alice", address, body), stdin=subprocess.DEVNULL)
        line = listener.stdout.readline()
        seconds = time.perf_counter() - start
        assert body in line
        for process in (sender, listener):
            process.communicate(timeout=PATIENCE)
            assert process.returncode == 0
        return seconds

    return sample


def measure(bench):
    with bench.dia() as dia, bench.hcom() as hcom:
        hcom.register("alice", "bobo")
        ours = dia_sampler(by_tool(dia.bridge("alice", busy=True), "bobo"), dia.bridge("bobo", receipts=True))
        taken = interleave({"dia": ours, "hcom": hcom_sampler(hcom, hcom, "bobo")}, bench.count(200, 15))
    what = "A send (the `dia` tool) until the recipient's watcher has the notice"
    yield compared(what, median(taken["dia"]), "hcom", median(taken["hcom"]), at_most=0.4)
    yield compared("The same, p99", p99(taken["dia"]), "hcom", p99(taken["hcom"]))
