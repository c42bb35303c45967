import argparse
import resource
import sys
import time
import traceback
from importlib import import_module

from benchmarks import machine, report
from benchmarks.bench import Bench
from benchmarks.products import HCOM
from tests.hosts.drivers import HOSTS

ROWS = ("hosts", "notice", "throughput", "hook", "shell", "history", "graph", "idle", "commands")


def parse():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time dia beside hcom.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; by default all")
    parser.add_argument("--quick", action="store_true", help="take few samples")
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
    results, has_failed = [], False
    with Bench(options) as bench:
        description = machine.describe(bench)
        for name in options.rows or ROWS:
            started = time.monotonic()
            try:
                for result in import_module(f"benchmarks.rows.{name}").measure(bench):
                    results.append(result)
            except Exception as error:
                traceback.print_exc()
                results.append(report.Row(name, f"not measured: {type(error).__name__}"))
                has_failed = True
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    print(report.render([*results, description]))
    return int(has_failed)


sys.exit(main())
