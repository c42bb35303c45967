from tests.hosts.drivers.claude import Claude
from tests.hosts.drivers.codex import Codex
from tests.hosts.drivers.dsh import Dsh, OldDsh
from tests.hosts.drivers.opencode import Opencode1, Opencode2

DRIVERS = {driver.name: driver for driver in (Opencode1, Opencode2, Dsh, Codex, Claude, OldDsh)}
HOSTS = [name for name in DRIVERS if name != OldDsh.name]
