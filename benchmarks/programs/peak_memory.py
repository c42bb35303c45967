"""Runs a command, then prints its peak memory in bytes.

Linux starts a child's peak at its parent's size, so the parent has to be as small as this one.
"""

import os
import sys

_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * 1024)
sys.exit(os.waitstatus_to_exitcode(status))
