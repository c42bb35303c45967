"""What a watcher costs while no mail comes. Afterwards each has to hear a message."""

import time
from types import SimpleNamespace

from benchmarks import procfs
from benchmarks.products import out
from benchmarks.report import compared, figure, limited, megabytes
from benchmarks.sampling import sentence
from dia.live.notices import FIXED_WAKE
from tests.adapters.test_hooks import Server
from tests.bridges import PATIENCE
from tests.support import eventually

MANY = 100
# Start-up, and a watcher's first look around, are over by then.
SETTLE_SECONDS = 3


def _bridge(dia, count):
    sessions = [f"session-{number}" for number in range(count)]
    bridge = dia.bridge(*sessions)

    def hear(body):
        dia.send("human", sessions[-1], body)
        return bridge.next_wake()["text"]

    return bridge.process, hear


def _codex_server(dia):
    server = Server(dia).start()
    dia.callback(server.close)
    server.fire("SessionStart", source="startup")
    server.fire("UserPromptSubmit", prompt=sentence())
    patch = {"command": "*** Add File: notes.txt"}
    server.fire("PostToolUse", tool_name="apply_patch", tool_input=patch)
    server.call("dia", {"args": out("@human", sentence())}, callId="1")
    server.fire("Stop")

    def hear(body):
        dia.send("human", "s1", body)
        eventually(server.queued.exists)
        return server.fire("UserPromptSubmit", prompt=FIXED_WAKE)

    return SimpleNamespace(pid=server.python()), hear


def _listener(hcom):
    hcom.register("alice", "bobo")
    listener = hcom.spawn(hcom.listen_command("bobo"), text=True)

    def hear(body):
        hcom.send("alice", "bobo", body)
        return listener.communicate(timeout=PATIENCE)[0]

    return listener, hear


def measure(bench):
    seconds, crowded = bench.count(30, 10), f"{MANY} sessions on one bridge"
    with bench.dia() as one, bench.dia() as hooked, bench.dia() as many, bench.hcom() as hcom:
        watchers = {
            "a bridge": _bridge(one, 1),
            "Codex's server": _codex_server(hooked),
            crowded: _bridge(many, MANY),
            "hcom": _listener(hcom),
        }
        pids = {name: process.pid for name, (process, _) in watchers.items()}
        time.sleep(SETTLE_SECONDS)
        before = {name: procfs.wake_ups(pid) for name, pid in pids.items()}
        time.sleep(seconds)
        rates = {name: (procfs.wake_ups(pid) - before[name]) / seconds for name, pid in pids.items()}
        memory = {name: procfs.memory(pid) for name, pid in pids.items()}
        for name, (_, hear) in watchers.items():
            body = sentence()
            assert body in hear(body), f"{name} was not watching"
    rival = "one `hcom listen`"
    for name in list(watchers)[:-1]:
        row = compared(f"Idle wake-ups a second: {name}", rates[name], rival, rates["hcom"], figure)
        yield limited(row, rates[name], 0.2, figure)
        row = compared(f"Idle memory: {name}", memory[name], rival, memory["hcom"], megabytes)
        yield limited(row, memory[name], 35e6 if name == crowded else 25e6, megabytes)
