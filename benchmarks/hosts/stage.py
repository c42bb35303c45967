"""One idle session in a real host, and what a message to it costs."""

import json
import socket
import time
from contextlib import nullcontext
from typing import NamedTuple
from unittest import mock

from benchmarks.sampling import sentence, timed_process
from tests.hosts.harness import world as worlds

# Hooks and watchers that a turn started have come to rest by then, and a follow-up request has come.
SETTLE_SECONDS = 1.2


class Cost(NamedTuple):
    seconds: float
    # Beyond the sender's own words.
    characters: int
    requests: int


def characters(request):
    """What the model is given to read, its own words aside."""
    tools = [part["tools"] for part in (request.body, *request.body.get("input", ())) if "tools" in part]
    return len(request.text) + len(json.dumps(tools, ensure_ascii=False, separators=(",", ":")))


class Stage:
    def __init__(self, stack, host_name):
        # All stages stay in the run's one network, so that a sender reaches any of them in turn.
        with mock.patch.object(worlds, "loopback_only", nullcontext):
            self.world = stack.enter_context(worlds.World())
        stack.push(self._add_report)
        self.host = self.world.host(host_name)
        if host_name == "opencode2":
            self._choose_service_port()
        self.prepare()
        self.session = self.host.open()
        time.sleep(SETTLE_SECONDS)

    def _choose_service_port(self):
        """By default, each stage's background service would want the same one."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [self.host.executable, "service", "set", "port", str(port)]
        timed_process(command, env=self.world.env, cwd=self.world.project)

    def _add_report(self, kind, error, traceback):
        if isinstance(error, Exception):
            error.add_note(self.world.report())

    def prepare(self):
        """Sets the host up before it starts."""
        raise NotImplementedError

    def first_request_size(self):
        return characters(self.session.requests[0])

    def sample(self, send, subject=""):
        body, before, count = sentence(), self.session.requests[-1], len(self.world.model.requests)
        start = time.time()
        send(body)
        request = self.session.wait_woken_by({"body": body})
        time.sleep(SETTLE_SECONDS)
        added = characters(request) - characters(before) - len(subject) - len(body)
        return Cost(request.time - start, added, len(self.world.model.requests) - count)
