"""Every writing command, stopped at each of its file operations."""

import itertools
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from dia.commands.engine import table
from dia.core.base.times import DAY
from dia.core.upkeep import audit
from tests.faults import disk, scene
from tests.support import SOAK

# These change several records, each of them whole.
IN_PARTS = (
    "api out --to web --to docs",
    "web in",
    "api gc",
    "api msg migrate",
    "web claim lib",
    "api task import",
)
# `wait` marks as `in` does. The others change git, an index, a config or processes, and have their own tests.
ELSEWHERE = {"wait", "wt", "kb", "notify", "agent", "start", "stop", "resume"}


def operations(fault):
    """Every one for a kill. A full disk takes a seeded third, or all of them in a soak."""
    picker = random.Random(0)
    return (n for n in itertools.count() if SOAK or fault is disk.Kill or n == 0 or picker.random() < 1 / 3)


def interrupt_everywhere(machine, line, fault, seconds_ahead=0):
    """Returns how many interruptions were checked."""
    words = scene.words(machine, line)
    before = scene.facts(machine)
    machine.seconds_ahead = seconds_ahead
    # One gc closes mail that only the next can remove.
    runs = 2 if words[1] == "gc" else 1
    for _ in range(runs):
        machine.json(*words)
    after = scene.facts(machine)
    assert before != after
    for checked, number in enumerate(operations(fault)):
        machine.reset()
        machine.seconds_ahead = seconds_ahead
        outcome = "killed"
        with disk.intercepted(striker := fault(number)), suppress(disk.Killed):
            outcome = machine.outcome(*words)
        if not striker.has_struck:
            return checked
        now, where = scene.facts(machine), f"at operation {number}"
        if isinstance(outcome, str):
            assert outcome in ("killed", "E_IO"), where
        elif words[1] not in ("in", "gc"):
            assert now == after, f"a confirmed change is lost {where}"
        if line.startswith(IN_PARTS):
            assert not (Counter(before) & Counter(after)) - Counter(now), where
        else:
            assert now in (before, after), where
        # A kill inside a write tears a log's last line, which is skipped and named.
        assert not [n for n in audit.damage(machine.store) if fault is not disk.Kill or "at line" not in n], (
            where
        )
        # Whoever sees no confirmation tries again. Only these make a second record each time.
        if now != after or not any(verb in line for verb in ("task add", "assign", "say")):
            for _ in range(runs):
                machine.outcome(*words)
        assert scene.facts(machine) == after, where
        assert not machine.store.names(("collab", "intents")), where
    raise AssertionError("operations never end")


FAULTS = [disk.Kill, disk.FullDisk, *[disk.BrieflyFullDisk] * SOAK]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("line", scene.WRITING)
def test_a_change_is_whole_or_absent_and_a_retry_completes_it(busy, line, fault, record_property):
    checked = interrupt_everywhere(busy, line, fault)
    record_property("interruptions", checked)
    assert checked


def test_every_command_that_changes_the_store_is_interrupted():
    tried = [line.partition(" ")[2] for line in scene.WRITING]
    untried = {
        command.name
        for command in table.commands()
        if command.effect != "read-only" and not any(line.startswith(command.name) for line in tried)
    }
    assert {name.split()[0] for name in untried} <= ELSEWHERE


@pytest.mark.parametrize("fault", FAULTS)
def test_an_interrupted_escalation_tells_each_party_once(busy, fault, record_property):
    checked = interrupt_everywhere(busy, "web in", fault, seconds_ahead=DAY + 60)
    record_property("interruptions", checked)
    assert checked


def test_a_send_that_is_killed_as_it_follows_an_adoption_leaves_one_copy(busy):
    asked = busy.inbox_file("web", busy.names["asked"])
    left_behind = asked.read_bytes()
    busy.json("docs", "adopt", "web", "--force")
    asked.write_bytes(left_behind)
    busy.json("web", "in")
    assert busy.json("web", "in") == []


@pytest.mark.parametrize("line", [line for line in scene.WRITING if line != "web in"])
def test_a_confirmed_change_was_synced(busy, line):
    """Each file of the truth that was written, and each folder that gained one, saw an fsync afterwards."""
    unsynced = set()

    def track(name, real, *arguments, dst_dir_fd=None, **options):
        if name == "fsync":
            unsynced.discard(os.fstat(arguments[0]).st_ino)
        elif name in ("write", "rename", "link"):
            unsynced.add(os.fstat(dst_dir_fd or arguments[0]).st_ino)

    session, *words = scene.words(busy, line)
    if session != "new":
        busy.register(session)
    with disk.intercepted(track):
        busy.json(session, *words)
    truth = [
        f"collab/{name}/**/*" for name in ("inbox", "finished", "bodies", "legacy", "sessions", "threads")
    ]
    files = [path for pattern in (*truth, "*/*.jsonl") for path in busy.root.glob(pattern) if path.is_file()]
    assert [path for file in files for path in (file, file.parent) if path.stat().st_ino in unsynced] == []
