"""Runs dia with little memory."""

import subprocess

from tests.support import DIA

MEGABYTES = 400


def run(machine, *words, **options):
    # The data limit, since each thread reserves address space that it never uses.
    command = ["sh", "-c", f'ulimit -d {MEGABYTES << 10} && exec "$@"', "sh", DIA, *words]
    done = subprocess.run(
        command, env=machine.env, cwd=machine.project, capture_output=True, timeout=120, **options
    )
    assert b"Traceback" not in done.stderr
    return done
