"""Keeps dia quick by counting: what a command imports, and what it reads when there is much history."""

import re
import subprocess
import sys

import orjson
import pytest

from dia.core.sessions import presence
from dia.live import moments
from dia.live.moments import Arrival

SPY = """
import json, os, sys
from dia_cli import main

opened, started, listed = [], [], []
records = {"open": opened, "subprocess.Popen": started}
sys.addaudithook(lambda event, args: records.get(event, []).append(args[0]))
listdir = os.listdir
os.listdir = lambda folder: (names := listdir(folder), isinstance(folder, int) and listed.extend(names))[0]
assert main.run(sys.argv[1:]) == 0
files = [name for name in opened if not str(name).endswith((".py", ".pyc"))]
cost = {"modules": list(sys.modules), "opened": len(files), "listed": len(listed), "started": started}
print("\\n" + json.dumps(cost))
"""
SLOW_IMPORTS = {
    *("asyncio", "difflib", "hashlib", "logging", "pathlib", "shutil", "subprocess", "tempfile", "threading"),
    *("_colorize", "dia_install", "platformdirs", "rich", "textual", "watchdog", "wcwidth"),
}
HOT_LINES = [
    "whoami",
    "who",
    "in",
    "out --to peer --subject S --body {fresh}",
    "show {asked}",
    "reply {asked} --body B",
    "sent",
    "claim {fresh}",
    "claims",
    "task add {fresh}",
    "task list",
    "status",
]


def cost(machine, words, stdin=b""):
    env = machine.env | {"DIA_SESSION_ID": "me"}
    done = subprocess.run(
        [sys.executable, "-c", SPY, *words], env=env, cwd=machine.project, input=stdin, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return orjson.loads(done.stdout.splitlines()[-1])


def costs(machine, fresh):
    """Each hot command's cost. All that they open is finished again afterwards."""
    asked = machine.send("peer", "me", fresh, "--kind", "question")["id"]
    found = {line: cost(machine, line.format(asked=asked, fresh=fresh).split()) for line in HOT_LINES}
    machine.json("peer", "close", *(mail["id"] for mail in machine.json("peer", "in")))
    machine.json("me", "unclaim", fresh)
    machine.json("me", "task", "status", machine.json("me", "task", "list")[0]["id"], "dropped")
    return found


@pytest.fixture
def warm(machine):
    subprocess.run(["git", "init", "-q"], cwd=machine.project, check=True)
    machine.register("me", "peer")
    return machine


def slow_imports(found):
    return {module.partition(".")[0] for module in found["modules"]} & SLOW_IMPORTS


def test_hot_commands_import_nothing_slow_and_start_no_process(warm):
    for line, found in costs(warm, "first").items():
        assert (slow_imports(found), found["started"]) == (set(), []), line
        assert not [
            name for name in found["modules"] if re.search(r"\.(link|linking|peers|outbox)\b", name)
        ], line


def add_history(machine, count):
    for number in range(count):
        machine.json("peer", "close", machine.send("me", "peer", f"old {count} {number}")["id"])
        machine.json("me", "unclaim", machine.json("me", "claim", f"old-{number}")["claims"][0]["id"])
        machine.json("me", "task", "status", machine.json("me", "task", "add", "Old")["id"], "dropped")
        moments.start(machine.store, Arrival(f"ended-{count}-{number}", "custom", str(machine.project)))
        moments.end(machine.store, f"ended-{count}-{number}")
    assert len(presence.live_sessions(machine.store)) == 2


def test_history_adds_no_reading(warm):
    add_history(warm, 30)
    small = costs(warm, "small")
    add_history(warm, 200)
    large = costs(warm, "large")
    # A snapshot or `last_seen` may fall due in either run.
    for line in HOT_LINES:
        assert large[line]["opened"] <= small[line]["opened"] + 60, line
        assert large[line]["listed"] <= small[line]["listed"] + 5, line
