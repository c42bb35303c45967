from tests.hosts.drivers.claude import Claude
from tests.hosts.drivers.cline import Cline
from tests.hosts.drivers.codex import Codex
from tests.hosts.drivers.copilot import Copilot
from tests.hosts.drivers.dsh import Dsh, OldDsh
from tests.hosts.drivers.gemini import Gemini
from tests.hosts.drivers.kilo import Kilo
from tests.hosts.drivers.kimi import Kimi
from tests.hosts.drivers.opencode import Opencode1, Opencode2
from tests.hosts.drivers.pi import Pi
from tests.hosts.drivers.qwen import Qwen

_MEASURED = (Opencode1, Opencode2, Dsh, Codex, Claude)
_MORE = (
    Kilo,
    Pi,
    Copilot,
    Qwen,
    Gemini,
    Cline,
    Kimi,
)

DRIVERS = {driver.name: driver for driver in (*_MEASURED, OldDsh, *_MORE)}
# The benchmarks measure these, and CI runs every scenario on them.
HOSTS = [driver.name for driver in _MEASURED]
MORE_HOSTS = [driver.name for driver in _MORE]
