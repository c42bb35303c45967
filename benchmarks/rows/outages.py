"""What arrives of mail that is sent while the hub or the other machine is down. Each is a single run."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.linked import DiaMachines, HcomDevices, Network
from benchmarks.products import out
from benchmarks.report import Row, figure, verdict
from benchmarks.sampling import word
from tests.link.fleet import until

FEW, BACKLOG = 200, 2000


class Dia:
    """Neither side is the hub."""

    def __init__(self, network):
        self.hub = DiaMachines(network, "here", "there")
        self.here, self.there = self.hub.guests

    def prepare(self):
        self.marker = word()
        self.sender, self.recipient = (
            self.here.bridge("alice", busy=True),
            self.there.bridge(self.marker, busy=True),
        )
        self.there.must("link", "sync"), self.here.must("link", "sync")

    def send(self, count):
        for number in range(count):
            assert self.sender.run("alice", *out(f"{self.marker}@there", f"Number {number}"))["ok"]

    def stop_recipient(self):
        self.recipient.close(), self.there.stop()

    def start_recipient(self):
        self.recipient = self.there.bridge(self.marker, busy=True)

    def stop_sender(self):
        self.here.must("link", "sync")
        self.sender.close(), self.here.stop()

    def arrived(self):
        return self.there.count(self.marker)


class Hcom:
    def __init__(self, network):
        self.hub = HcomDevices(network)
        self.here, self.there = self.hub.here, self.hub.there
        self.stop_recipient, self.start_recipient = self.there.stop, self.there.start

    def prepare(self):
        self.marker = word()

    def send(self, count):
        with ThreadPoolExecutor(2) as pool:
            list(
                pool.map(
                    lambda n: self.here.send("alice", self.hub.address, f"{self.marker} {n}"), range(count)
                )
            )

    def stop_sender(self):
        until(lambda: "events pending" not in self.here.run("relay"))
        self.here.stop()

    def arrived(self):
        return self.there.count(self.marker)


def _hub_down(product):
    product.hub.stop_hub()
    product.send(FEW)
    return product.hub.start_hub


def _sender_leaves(product):
    product.stop_recipient()
    product.send(FEW)
    product.stop_sender()
    return product.start_recipient


def _backlog(product):
    product.stop_recipient()
    product.send(BACKLOG)
    return product.start_recipient


def _outcome(product, outage, count, patience):
    """How many have arrived, and how long after the end of the outage."""
    product.prepare()
    end_outage = outage(product)
    start = time.monotonic()
    end_outage()
    while (arrived := product.arrived()) < count and time.monotonic() - start < patience:
        time.sleep(0.1)
    return arrived, time.monotonic() - start


def measure(bench):
    patience = bench.count(60, 15)
    for what, outage, count, limit in (
        (f"{FEW} sent while the hub is down", _hub_down, FEW, None),
        (f"{FEW} sent while the recipient is down; the sender then leaves", _sender_leaves, FEW, None),
        (f"A backlog of {BACKLOG:,}", _backlog, BACKLOG, 10),
    ):
        outcomes = []
        for product in (Dia, Hcom):
            with Network(bench) as network:
                outcomes.append(_outcome(product(network), outage, count, patience))
        ours, theirs = (f"{arrived:,} after {figure(seconds)} s" for arrived, seconds in outcomes)
        is_met = outcomes[0][0] == count and outcomes[0][1] <= (limit or patience)
        target = f"all, ≤ {limit} s" if limit else "all"
        yield Row(
            f"Across machines: {what}",
            ours,
            f"hcom's relay: {theirs}",
            target=target,
            verdict=verdict(is_met),
        )
