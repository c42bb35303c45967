import argparse
import resource
import sys
from importlib import import_module

from benchmarks import machine, report
from benchmarks.bench import Bench
from benchmarks.products import HCOM
from tests.hosts.drivers import HOSTS

ROWS = (
    "steps",
    "hosts",
    "starts",
    "notice",
    "throughput",
    "shell",
    "history",
    "graph",
    "idle",
    "commands",
    "search",
    "status",
    "tasks",
    "conflicts",
    "notes",
    "machines",
    "outages",
)


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time dia beside hcom.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="take few samples")
    parser.add_argument("--more", type=int, default=1, metavar="N", help="take N times as many samples")
    parser.add_argument("--scale", type=float, default=1, help="multiply the sizes of the large stores")
    parser.add_argument("--host", action="append", choices=HOSTS, help="only this host (repeatable)")
    parser.add_argument("--command", action="append", help="only this command, as the tables name it")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")
    if not HCOM.exists():
        parser.error("run `sh benchmarks/install.sh` first")
    return options


def main():
    options = parse()
    # Each live session holds a descriptor.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    results = []
    with Bench(options) as bench:
        description = machine.describe(bench)
        for name in options.rows or ROWS:
            with bench.surviving(name):
                # One at a time, which keeps those that came before a failure.
                for result in import_module(f"benchmarks.rows.{name}").measure(bench):
                    results.append(result)
    results += [report.Row(part, "**not measured**: it failed") for part in bench.failures]
    print(report.render([*results, description]))
    return int(bool(bench.failures))


sys.exit(main())
