"""`dia follow`."""

import os

import pytest

from dia.core.mail import following
from dia.core.sessions import activity
from dia.core.work import follow_up


@pytest.fixture
def worker(machine):
    machine.register("lead")
    lock = machine.host("worker")
    with activity.editing(machine.store, "worker") as state:
        state["state"] = "busy"
    return lock


def subjects(machine):
    return [(notice["subject"], notice["wake"]) for notice in machine.notices("lead")]


def test_one_waking_message_however_often_it_stops(machine, worker):
    for _ in range(2):
        assert machine.json("lead", "follow", "worker")["following"]
    assert subjects(machine) == []
    for _ in range(2):
        following.session_stopped(machine.store, "worker", "idle")
    assert subjects(machine) == [("worker is idle", True)]


@pytest.mark.parametrize(("change", "already"), [({"state": "idle"}, "idle"), ({"needs": "error"}, "error")])
def test_what_is_so_already_is_said_at_once(machine, worker, change, already):
    with activity.editing(machine.store, "worker") as state:
        state.update(change)
    assert machine.json("lead", "follow", "worker")["already"] == already
    following.session_stopped(machine.store, "worker", "idle")
    assert subjects(machine) == []


def test_a_session_that_is_about_to_be_woken_is_not_idle(machine, worker):
    with activity.editing(machine.store, "worker") as state:
        state["state"] = "idle"
    machine.send("lead", "worker", "Start")
    assert machine.json("lead", "follow", "worker")["following"]


def test_a_killed_host_is_noticed_by_any_watcher(machine, worker):
    machine.json("lead", "follow", "worker")
    follow_up.catch_up(machine.store)
    assert subjects(machine) == []
    os.close(worker)
    machine.seconds_ahead = 60
    follow_up.catch_up(machine.store)
    assert subjects(machine) == [("worker has ended", True)]


def test_a_task(machine):
    task = machine.json("other", "task", "add", "Port it")["id"]
    assert machine.json("lead", "follow", task)["following"]
    machine.json("other", "task", "status", task, "dropped")
    follow_up.catch_up(machine.store)
    assert subjects(machine) == [(f"{task} is dropped: Port it", True)]
    assert machine.json("lead", "follow", task)["already"] == "dropped"


def test_a_creator_that_follows_gets_one_message(machine):
    task = machine.json("lead", "task", "add", "Port it", "--judge", "it builds")["id"]
    machine.json("lead", "follow", task)
    machine.json("other", "task", "take", task)
    machine.json("other", "task", "done", task, "--evidence", "it does")
    follow_up.catch_up(machine.store)
    assert [subject for subject, wakes in subjects(machine) if wakes] == [f"other finished {task}: Port it"]


def test_refusals(machine):
    machine.register("lead")
    codes = [machine.refusal("lead", "follow", target).code for target in ("lead", "@nobody", "t-0000")]
    assert codes == ["E_USAGE", "E_UNKNOWN_RECIPIENT", "E_NOT_FOUND"]


def test_a_real_watcher_wakes_the_follower_when_a_turn_ends(machine, bridge):
    bridge.attach("lead", "worker")
    bridge.ok("prompt", "worker")
    assert bridge.run("lead", "follow", "worker")["ok"]
    bridge.ok("idle", "worker")
    assert "worker is idle" in str(bridge.next_wake())
