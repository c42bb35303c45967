"""Every signal between processes, with the slow look turned off so that it can hide none that is lost."""

import fcntl
import os
import signal
import subprocess
import sys

import pytest

from dia.core.store import config
from tests.bridges import Bridge
from tests.support import eventually

WITHOUT_SLOW_LOOKS = """
from dia.live import watcher
watcher.FIRST_LOOK_SECONDS = watcher.SLOW_LOOK_SECONDS = watcher.HELD_BACK_SECONDS = 1000
import dia_cli.__main__
"""


@pytest.fixture
def start(machine, monkeypatch):
    started = []

    def run(*words):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        return subprocess.Popen([sys.executable, "-c", WITHOUT_SLOW_LOOKS, *words], env=machine.env, **pipes)

    def bridge(*sessions, **params):
        with monkeypatch.context() as patch:
            patch.setattr(machine, "start", run)
            started.append(Bridge(machine))
        started[-1].attach(*sessions, **params)
        for session in sessions:
            started[-1].ok("step", session)
        return started[-1]

    yield bridge
    for each in started:
        each.close()


def seen_while_busy(machine, bridge):
    mail = machine.send("peer", "a", "Late")
    while mail["id"] not in bridge.events.get(timeout=15)["ids"]:
        pass
    return mail


def presence(machine):
    return next(each["presence"] for each in machine.json(None, "who", "--all") if each["session_id"] == "a")


@pytest.mark.parametrize("reporter", ["the same process", "another"])
def test_mail_that_lands_late_in_a_turn_wakes_at_its_end(machine, start, reporter):
    waker = start("a", busy=True)
    other = waker if reporter == "the same process" else start("a", wake=False)
    mail = seen_while_busy(machine, waker)
    other.ok("idle", "a")
    assert waker.next_wake()["ids"] == [mail["id"]]


def test_late_mail_that_meets_an_empty_budget_is_reported_at_the_end_of_the_turn(machine, start):
    config.update(machine.store, wake_budget=0)
    bridge = start("a", busy=True)
    seen_while_busy(machine, bridge)
    bridge.ok("idle", "a")
    assert len(eventually(lambda: machine.notices("human"))) == 1


def test_the_end_of_a_turn_wakes_for_a_reminder(machine, start):
    bridge = start("a", busy=True)
    asked = machine.ask("peer", "a")
    bridge.ok("delivered", "a", ids=bridge.ok("step", "a")["ids"])
    bridge.ok("idle", "a")
    assert f"You owe a reply to {asked}" in bridge.next_wake()["text"]


def test_a_lost_wake_comes_again_and_one_with_no_word_does_not(machine, start):
    bridge = start("a", receipts=True)
    mail = machine.send("peer", "a", "Hello")
    for _ in range(2):
        bridge.ok("lost", "a", ids=bridge.next_wake()["ids"])
    assert bridge.next_wake()["ids"] == [mail["id"]]
    bridge.ok("lost", "a", ids=[mail["id"]])
    assert bridge.stays_asleep()
    assert bridge.ok("prompt", "a")["ids"] == [mail["id"]]


def test_compaction_gives_a_cue(start):
    bridge = start("a", busy=True)
    bridge.ok("compacted", "a")
    assert "dia: you are a" in bridge.events.get(timeout=15)["text"]


def test_a_deadline_wakes_its_sender(machine, start):
    bridge = start("a")
    machine.register("peer")
    asked = machine.ask("a", "peer", "--deadline", "0.3s")
    assert f"Overdue: {asked}" in bridge.next_wake()["text"]


def test_a_process_that_stands_by_takes_over(machine, start):
    first, second = start("a"), start("a")
    first.ok("detach", "a")
    assert presence(machine) == "idle"
    mail = machine.send("peer", "a", "Hello")
    assert second.next_wake()["ids"] == [mail["id"]]


def test_a_wait_that_outlasts_its_turn_leaves_the_answer_to_a_wake(machine, start):
    bridge = start("a", busy=True)
    machine.register("peer")
    asked = machine.ask("a", "peer")
    with machine.start("wait", asked, "--session", "a") as waiting:
        eventually(lambda: list((machine.root / "collab/waits").glob("*")))
        bridge.ok("idle", "a")
        answer = machine.json("peer", "reply", asked, "--body", "8080")
        assert b"8080" in waiting.communicate()[0]
    assert bridge.next_wake()["ids"] == [answer["id"]]
    assert machine.json(None, "show", answer["id"])["state"] == "pending"


def test_waiting_for_peers_spends_the_budget(machine, start):
    config.update(machine.store, wake_budget=2)
    bridge = start("a", busy=True)
    codes = []
    for number in range(3):
        machine.send("peer", "a", f"Ping {number}")
        codes.append(bridge.run("a", "wait").get("error", {}).get("code"))
    assert codes == [None, None, "E_BUDGET"]
    bridge.ok("prompt", "a")
    machine.send("peer", "a", "Ping again")
    assert bridge.run("a", "wait")["ok"]


def test_a_session_whose_process_was_killed_is_not_ended_while_another_starts(machine, start):
    first, second = start("a"), start()
    first.process.send_signal(signal.SIGKILL)
    first.process.wait()
    assert second.request("tool", None)["ok"]
    with machine.start("who", "--json") as looking:
        second.attach("a", brief=False)
        assert b'"presence":"idle"' in looking.communicate()[0]


def test_a_session_whose_process_stays_dead_has_ended(machine, start):
    os.kill((bridge := start("a")).process.pid, signal.SIGKILL)
    bridge.process.wait()
    assert presence(machine) == "ended"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_process_that_is_told_to_go_ends_its_sessions(machine, start, number):
    (bridge := start("a")).process.send_signal(number)
    bridge.process.wait()
    assert (machine.root / "collab/ended/a.json").exists()


def test_a_cleared_session_replaces_only_the_one_that_it_names(machine, start):
    """Two containers can both call their host pid 2."""
    mine, _ = start("a", pid=2), start("other", pid=2)
    machine.json("a", "whoami", "--handle", "api")
    mine.attach("b", pid=2, replaces="a")
    assert {each["session_id"]: each["handle"] for each in machine.json(None, "who")} == {
        "other": None,
        "b": "api",
    }


def test_no_moment_waits_for_a_command(machine, start):
    bridge = start("a", "b")
    machine.json("b", "claim", "first")
    with open(machine.root / "collab/claims.jsonl") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        stuck = bridge.post("run", "b", cwd=bridge.cwd, args=["claim", "second"])
        bridge.ok("prompt", "a")
    assert bridge.next_response()["request_id"] == stuck
