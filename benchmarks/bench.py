"""One run: its options, its scratch folder, and what its rows share."""

import os
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from benchmarks import cases, stores
from benchmarks.products import INSTALLED, Dia, Hcom
from tests.hosts.harness.network import loopback_only


def _network():
    return os.readlink("/proc/thread-self/ns/net")


class Bench(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.failures = []
        outside = _network()
        self.enter_context(loopback_only())
        if _network() == outside:
            raise SystemExit("hcom and the hosts run only without a network. Try `unshare -rn make bench`.")
        # Beside the checkout, since /tmp may be memory, where fsync costs nothing.
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="run-", dir=INSTALLED)))

    @contextmanager
    def surviving(self, part):
        """One part's failure must not cost the rest of a long run."""
        started = time.monotonic()
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failures.append(part)
        print(f"{part} took {time.monotonic() - started:.0f} s", file=sys.stderr)

    def count(self, usual, quick):
        return self.options.more * (quick if self.options.quick else usual)

    def scaled(self, size):
        return max(2, round(size * self.options.scale))

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.root))

    def dia(self):
        return self.enter_context(Dia(self.folder()))

    def hcom(self):
        return self.enter_context(Hcom(self.folder()))

    @property
    def cases(self):
        return cases.named(self.options.command)

    def small_store(self):
        """A new one each time, since timing commands adds to its history."""
        return stores.Scene(self.dia())

    @cached_property
    def large_store(self):
        return stores.with_history(self.small_store(), self.scaled)

    @cached_property
    def crowded_store(self):
        return stores.with_open_work(self.small_store(), self.scaled)
