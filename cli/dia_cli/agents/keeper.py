"""Waits for a start that no command waits for any more, and gives back what it holds if it fails."""

import os
import sys
import time
from contextlib import suppress

from dia import outside
from dia.agents import launches
from dia.core.base.errors import DiaError
from dia.core.store.store import Store, root_from
from dia_cli.agents import starting


def keep(store: Store, launch_id: str) -> None:
    if launch := launches.starting(store, launch_id):
        start = starting.Start(store, launch)
        with suppress(DiaError):
            while not start.session():
                time.sleep(starting.LOOK_SECONDS)


if __name__ == "__main__":
    keep(Store(root_from(os.environ), find_outside=outside.find), sys.argv[1])
