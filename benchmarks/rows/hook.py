"""The hook between tool calls, with nothing new. Each hook has to deliver before and after it is timed."""

from statistics import median

import orjson

from benchmarks.products import HCOM
from benchmarks.report import compared
from benchmarks.sampling import interleave, sentence, timed_process
from tests.adapters.test_hooks import BETWEEN_TOOLS, Hooks
from tests.support import eventually

# The one that `Hooks` speaks for.
SESSION = "s1"


def _tool_call():
    return {"tool_name": "Read", "tool_input": {}, "tool_response": {"content": sentence()}}


class DiaHook:
    def __init__(self, dia, host):
        self.dia, self.hooks, self.event = dia, Hooks(dia, host), BETWEEN_TOOLS[host]
        self.hooks.fire("SessionStart", source="startup")
        dia.callback(self.hooks.start_watcher().kill)
        self.hooks.fire("UserPromptSubmit", prompt=sentence())

    def send(self, body):
        self.dia.send("human", SESSION, body)

    def fire(self):
        payload = self.hooks.payload(self.event, **_tool_call()).decode()
        return timed_process(self.hooks.command(self.event), env=self.hooks.env, input=payload)


class HcomHook:
    """Run directly, so it is spared the shell that dia's hook pays for."""

    def __init__(self, hcom):
        self.hcom, self.env = hcom, {"CLAUDECODE": "1", "HCOM_PROCESS_ID": "p1"}
        hcom.run("start", env=self.env | {"CLAUDE_CODE_SESSION_ID": SESSION})
        self._fire("sessionstart", "SessionStart", source="startup", cwd=str(hcom.project))
        self.name = hcom.agents()[0]["name"]
        hcom.register("alice")

    def _fire(self, hook, event, **fields):
        payload = orjson.dumps({"session_id": SESSION, "hook_event_name": event, **fields}).decode()
        return self.hcom.timed([HCOM, hook], self.env, input=payload)

    def send(self, body):
        self.hcom.send("alice", self.name, body)

    def fire(self):
        return self._fire("post", "PostToolUse", **_tool_call())


def _check_delivery(hook):
    body = sentence()
    hook.send(body)
    eventually(lambda: body in hook.fire()[1])


def _quiet_sampler(hook):
    def sample():
        seconds, said = hook.fire()
        assert not said
        return seconds

    return sample


def measure(bench):
    with bench.dia() as claude, bench.dia() as codex, bench.hcom() as hcom:
        hooks = {
            "claude": DiaHook(claude, "claude"),
            "codex": DiaHook(codex, "codex"),
            "hcom": HcomHook(hcom),
        }
        for hook in hooks.values():
            _check_delivery(hook)
        taken = interleave({name: _quiet_sampler(hook) for name, hook in hooks.items()}, bench.count(300, 20))
        for hook in hooks.values():
            _check_delivery(hook)
    for host in BETWEEN_TOOLS:
        what = f"Hook between tool calls, nothing new: {host}"
        yield compared(what, median(taken[host]), "hcom's for claude", median(taken["hcom"]), at_most=0.4)
