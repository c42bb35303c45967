"""Sessions in a real host, and what a turn or a message costs there."""

import json
import socket
import time
from contextlib import nullcontext
from datetime import datetime
from functools import cached_property
from typing import NamedTuple
from unittest import mock

from benchmarks.sampling import sentence, timed_process, word
from tests.hosts.drivers.base import write_file
from tests.hosts.harness import world as worlds
from tests.hosts.harness.steps import say, write
from tests.hosts.harness.waiting import until

# Hooks and watchers that a turn started have come to rest by then, and a follow-up request has come.
SETTLE_SECONDS = 0.7
REST_SECONDS = 0.25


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
        if host_name == "claude":
            write_file(
                self.world.home / ".claude/settings.json", {"permissions": {"defaultMode": "acceptEdits"}}
            )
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

    def sending(self, body, *, wakes=True):
        """The step by which a model sends `body`: to `session`, or without `wakes` to a mere inbox."""
        return

    @cached_property
    def sender(self):
        return self.host.open(env={"FLOOR_SENDS": "1"})

    def _heard(self, step, body):
        """From the release of a held step until the request that holds `body`. Nothing polls meanwhile."""
        before, count = self.session.requests[-1], len(self.session.requests)
        time.sleep(SETTLE_SECONDS)
        start = time.time()
        step.release()
        time.sleep(SETTLE_SECONDS)
        request = self.session.wait_woken_by({"body": body})
        added = characters(request) - characters(before) - len(body)
        return Cost(request.time - start, added, len(self.session.requests) - count)

    def sample(self):
        """One model says "send", and the other session's is asked."""
        body = sentence()
        send, afterwards = self.sending(body).held(), say().held()
        self.sender.prompt(send, afterwards)
        cost = self._heard(send, body)
        afterwards.release()
        self.sender.wait_idle()
        return cost

    def sample_late(self):
        """The mail lands while the recipient's model gives its last answer."""
        body, last_words = sentence(), say().held()
        self.session.prompt(last_words)
        self.sender.turn(self.sending(body))
        return self._heard(last_words, body)

    def _idle_at(self):
        """When the host itself recorded that the last turn was over."""
        home = self.world.home
        if self.host.name == "claude":
            (record,) = (json.loads(path.read_text()) for path in home.glob(".claude/sessions/*.json"))
            return record["statusUpdatedAt"] / 1000 if record["status"] == "idle" else 0
        (transcript,) = home.glob(f".codex/sessions/**/*{self.session.id}.jsonl")
        ends = [line for line in transcript.read_text().splitlines() if '"task_complete"' in line]
        return datetime.fromisoformat(json.loads(ends[-1])["timestamp"]).timestamp()

    def timed_turn(self):
        """The seconds that each part of one turn took. Each starts from rest, and nothing polls in it."""
        path = self.world.project / f"{word()}.txt"
        parts = {"edit": write(path, sentence()), "send": self.sending(sentence(), wakes=False), "end": say()}
        parts, cue = {name: step.held() for name, step in parts.items() if step}, word()
        self.world.model.script_on_cue(cue, list(parts.values()))
        self.session.terminal.type(cue)
        time.sleep(REST_SECONDS)
        start = time.time()
        self.session.terminal.press("Enter")
        time.sleep(REST_SECONDS)
        seconds = {"prompt": parts["edit"].reached().time - start}
        for name, step in parts.items():
            start = time.time()
            step.release()
            time.sleep(REST_SECONDS)
            if name == "end":
                until(lambda start=start: self._idle_at() > start - 0.001, "the turn to end")
            seconds[name] = (self._idle_at() if name == "end" else step.finished().time) - start
        assert path.exists()
        assert "send" not in parts or self.was_sent(parts["send"]), parts["send"].result()
        return seconds

    def was_sent(self, step):
        return True
