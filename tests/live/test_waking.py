"""The parts of the policy that take time, on a clock that the test moves."""

import os

import pytest

from dia.core.mail import mailbox
from dia.core.sessions import activity, presence
from dia.live import moments, offers, waking
from dia.live.moments import Arrival
from dia.live.transitions import Traits


@pytest.fixture
def try_wake(machine):
    moments.start(machine.store, Arrival("a", "custom", str(machine.project)))
    lock = presence.hold(machine.store, "a", wakes=True, patience=0)

    def attempt(after=0):
        machine.seconds_ahead += after
        store = machine.store
        with activity.editing(store, "a") as state:
            new = offers.offerable(store, "a", state, mailbox.inbox(store, "a"))
            return waking.wake(store, "a", state, new, fixed=False)

    yield attempt
    os.close(lock)


def test_a_wake_that_starts_no_turn_is_tried_again_a_few_times(machine, try_wake):
    mail = machine.send("human", "a", "Hello")
    assert try_wake().ids == [mail["id"]]
    assert try_wake(after=5) is None
    assert [bool(try_wake(after=11)) for _ in range(4)] == [True, True, False, False]
    newer = machine.send("human", "a", "Still there?")
    assert try_wake().ids == [mail["id"], newer["id"]]


def test_mail_that_was_offered_and_never_taken_comes_again(machine, try_wake):
    mail = machine.send("human", "a", "Hello")
    assert moments.prompt(machine.store, "a").ids == [mail["id"]]
    assert not moments.step(machine.store, "a").ids
    machine.seconds_ahead += 11
    assert moments.step(machine.store, "a").ids == [mail["id"]]


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_a_clock_that_jumps_strands_no_mail(machine, try_wake, jump):
    mail = machine.send("human", "a", "Hello")
    assert try_wake()
    assert try_wake(after=jump).ids == [mail["id"]]


def test_the_budget_is_for_an_hour(machine, try_wake):
    for number in range(31):
        machine.send("human", "a", str(number))
        assert bool(try_wake()) == (number < 30)
        moments.woken(machine.store, "a")
        moments.idle(machine.store, "a")
    assert try_wake(after=3601) is None
    assert machine.send("human", "a", "Later")["delivery"]["mode"] == "wake"
    assert len(try_wake().ids) == 2


def test_a_late_report_of_a_wake_marks_only_its_own_mail(machine, try_wake):
    first = machine.send("human", "a", "First")
    late = try_wake()
    moments.prompt(machine.store, "a")
    moments.idle(machine.store, "a")
    second = machine.send("human", "a", "Second")
    assert try_wake().ids == [second["id"]]
    moments.delivered(machine.store, "a", late.ids)
    states = [machine.json(None, "show", mail["id"])["state"] for mail in (first, second)]
    assert states == ["delivered", "pending"]
    assert presence.of(machine.store, "a") == "idle"


def test_with_receipts_no_time_brings_a_second_wake(machine, try_wake):
    moments.start(
        machine.store, Arrival("a", "custom", str(machine.project), traits=Traits(has_receipts=True))
    )
    machine.send("human", "a", "Hello")
    assert try_wake()
    assert [try_wake(after=11) for _ in range(4)] == [None] * 4
    assert not moments.step(machine.store, "a").ids


def test_a_late_wakes_turn_may_end_before_its_receipt(machine, try_wake):
    """In opencode 2, one process runs the turn and another gives the receipt."""
    moments.start(
        machine.store, Arrival("a", "custom", str(machine.project), traits=Traits(has_receipts=True))
    )
    mail = machine.send("human", "a", "Hello")
    assert try_wake()

    def turn_after(seconds):
        machine.seconds_ahead += seconds
        moments.busy(machine.store, "a"), moments.idle(machine.store, "a")

    turn_after(12)
    assert try_wake() is None
    turn_after(12)
    assert try_wake().ids == [mail["id"]]
