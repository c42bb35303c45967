"""The hosts that have hooks. It is apart from `registry`, which a session has no need to load."""

from collections.abc import Callable, Mapping

from dia_adapters.hooks.dialect import Dialect
from dia_adapters.hooks.serving import HookAdapter
from dia_adapters.hosts.codex.hooks import Codex
from dia_adapters.hosts.copilot.hooks import Copilot
from dia_adapters.hosts.gemini.hooks import Gemini
from dia_adapters.hosts.kimi.hooks import Kimi
from dia_adapters.hosts.qwen.hooks import Qwen

# Each is made from the host's pid and the environment.
HOOK_ADAPTERS: dict[str, Callable[[int, Mapping[str, str]], HookAdapter]] = {"codex": Codex}
# These run their hooks as commands.
DIALECTS: dict[str, type[Dialect]] = {
    "copilot": Copilot,
    "qwen": Qwen,
    "gemini": Gemini,
    "kimi": Kimi,
}
