"""The hosts that run their hooks as commands. A session loads this, and not `registry`."""

from dia_adapters.hooks.dialect import Dialect
from dia_adapters.hosts.copilot.hooks import Copilot
from dia_adapters.hosts.gemini.hooks import Gemini
from dia_adapters.hosts.kimi.hooks import Kimi
from dia_adapters.hosts.qwen.hooks import Qwen

DIALECTS: dict[str, type[Dialect]] = {"copilot": Copilot, "qwen": Qwen, "gemini": Gemini, "kimi": Kimi}
