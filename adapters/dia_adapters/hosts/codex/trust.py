"""Asks Codex whether the person has approved a plugin's hooks. It only reads."""

import subprocess
import threading
from contextlib import suppress

import orjson

from dia_adapters.setup.needs import Places

PATIENCE = 10


def statuses(program: str, places: Places, plugin: str) -> list[str] | None:
    """One for each hook, or None if Codex gave no answer."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "dia-doctor", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(places.home)]}},
    ]
    pipe = subprocess.PIPE
    with (
        suppress(OSError, ValueError, KeyError, TypeError),
        subprocess.Popen(
            [program, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=places.env
        ) as server,
    ):
        assert server.stdin and server.stdout
        timer = threading.Timer(PATIENCE, server.terminate)
        timer.start()
        try:
            server.stdin.write(b"".join(orjson.dumps(request) + b"\n" for request in requests))
            server.stdin.flush()
            for answer in map(orjson.loads, server.stdout):
                if answer.get("id") == 2:
                    hooks = [hook for entry in answer["result"]["data"] for hook in entry["hooks"]]
                    return [hook["trustStatus"] for hook in hooks if hook["key"].startswith(f"{plugin}:")]
        finally:
            timer.cancel()
            server.terminate()
    return None
