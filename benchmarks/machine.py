"""The machine and the versions that a run's figures belong to."""

import os
import platform
import shlex
import subprocess
import sys
import time
from statistics import median

from benchmarks import procfs, report
from benchmarks.products import DIA, HCOM, INSTALLED, PYTHON
from benchmarks.sampling import sentence
from tests.hosts.drivers import HOSTS
from tests.hosts.drivers.base import INSTALLED as INSTALLED_HOSTS


def _fsync_seconds(folder):
    with open(folder / "probe", "w") as file:
        print(sentence(), file=file, flush=True)
        start = time.perf_counter()
        os.fsync(file.fileno())
        return time.perf_counter() - start


def describe(bench):
    def said(*command):
        env = bench.hcom().env
        return subprocess.run(command, cwd=INSTALLED, env=env, capture_output=True, text=True).stdout.strip()

    pins = (INSTALLED_HOSTS / host / "pin" for host in HOSTS)
    file_system = said("findmnt", "--noheadings", "--output", "FSTYPE", "--target", bench.root)
    fsync = median(_fsync_seconds(bench.folder()) for _ in range(21))
    facts = {
        "Processor": f"{procfs.field('/proc/cpuinfo', 'model name')}, {len(os.sched_getaffinity(0))} cores",
        "Memory": f"{procfs.size('/proc/meminfo', 'MemTotal') / 1e9:.0f} GB",
        "System": f"{platform.system()} {platform.release()}, {platform.machine()}",
        "Disk": f"{file_system}; fsync of a new file takes {report.ms(fsync)}",
        "Load at the start": f"{os.getloadavg()[0]:.2f}",
        "Programs": ", ".join(said(program, "--version") for program in (DIA, HCOM, PYTHON)),
        "Commit": said("git", "describe", "--always", "--dirty"),
        "Hosts": ", ".join(f"`{pin.read_text().split()[-1]}`" for pin in pins if pin.exists()),
        "Run": f"`{shlex.join(['python', '-m', 'benchmarks', *sys.argv[1:]])}`",
    }
    return report.Table("Machine", ("What", "Value"), list(facts.items()))
