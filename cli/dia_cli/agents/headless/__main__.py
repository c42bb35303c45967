import asyncio
import logging
import os
import sys

from dia import outside
from dia.agents import launches
from dia.core.store.store import Store, root_from
from dia_cli import kept_code
from dia_cli.agents.headless.host import Host

kept_code.pin()
# The SDK would log what an agent sends, which may hold secrets.
logging.disable()
store = Store(root_from(os.environ), find_outside=outside.find)
with launches.locked(store):
    launch = launches.starting(store, sys.argv[1])
if launch:
    asyncio.run(Host(store, launch).run())
