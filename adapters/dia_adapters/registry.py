"""Each host's set-up. mypy checks every module here against the protocol."""

from dia_adapters.hosts.claude import setup as claude
from dia_adapters.hosts.cline import setup as cline
from dia_adapters.hosts.codex import setup as codex
from dia_adapters.hosts.copilot import setup as copilot
from dia_adapters.hosts.dsh import setup as dsh
from dia_adapters.hosts.gemini import setup as gemini
from dia_adapters.hosts.kilo import setup as kilo
from dia_adapters.hosts.kimi import setup as kimi
from dia_adapters.hosts.opencode import setup as opencode
from dia_adapters.hosts.pi import setup as pi
from dia_adapters.hosts.qwen import setup as qwen
from dia_adapters.setup.needs import HostSetup

SETUPS: dict[str, HostSetup] = {
    "opencode": opencode,
    "dsh": dsh,
    "codex": codex,
    "claude": claude,
    "kilo": kilo,
    "pi": pi,
    "copilot": copilot,
    "qwen": qwen,
    "gemini": gemini,
    "cline": cline,
    "kimi": kimi,
}
