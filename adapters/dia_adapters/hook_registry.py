"""The hosts that call hooks over MCP. It is apart from `registry`, which a session has no need to load."""

from collections.abc import Callable, Mapping

from dia_adapters.hooks.serving import HookAdapter
from dia_adapters.hosts.codex.hooks import Codex

# Each is made from the host's pid and the environment.
HOOK_ADAPTERS: dict[str, Callable[[int, Mapping[str, str]], HookAdapter]] = {"codex": Codex}
