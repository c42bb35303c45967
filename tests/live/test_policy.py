"""The delivery policy, through a real bridge and its watcher."""

import pytest

from dia.core.store import config

PRIMER = "dia: you are "


@pytest.fixture
def settled(bridge):
    """Sessions that have had their first turn."""

    def settle(*sessions):
        bridge.attach(*sessions)
        for session in sessions:
            bridge.ok("prompt", session)
            bridge.ok("idle", session)

    return settle


def state_of(machine, mail):
    return machine.json(None, "show", mail["id"])["state"]


def test_mail_is_marked_only_when_the_host_has_taken_it(machine, bridge, settled):
    settled("a")
    mail = machine.send("human", "a", "Hello")
    assert mail["delivery"]["mode"] == "wake"
    wake = bridge.next_wake()
    assert (wake["ids"], state_of(machine, mail)) == ([mail["id"]], "pending")
    bridge.ok("delivered", "a", ids=wake["ids"])
    shown = machine.json(None, "show", mail["id"])
    assert (shown["state"], shown["transport"]) == ("delivered", "custom-plugin")


def test_one_wake_is_outstanding_and_later_mail_joins_its_turn(machine, bridge, settled):
    settled("a")
    first = machine.send("human", "a", "first")
    assert bridge.next_wake()["ids"] == [first["id"]]
    later = [machine.send("human", "a", f"later {number}") for number in range(4)]
    assert bridge.stays_asleep()
    bridge.ok("busy", "a")
    bridge.ok("delivered", "a", ids=[first["id"]])
    assert bridge.ok("step", "a")["ids"] == [mail["id"] for mail in later]
    assert bridge.ok("step", "a")["text"] == ""


def test_the_primer_comes_once_and_again_after_compaction(machine, bridge):
    bridge.attach("a", busy=True, tool=True)
    primer = bridge.ok("prompt", "a")["text"]
    assert primer.startswith(PRIMER + "a,")
    assert len(primer) <= 700
    assert bridge.ok("prompt", "a")["text"] == ""
    question = machine.send("human", "a", "Well?", "--kind", "question")
    bridge.ok("delivered", "a", ids=bridge.ok("step", "a")["ids"])
    machine.json("other", "claim", "src/a.py")
    bridge.ok("compacted", "a")
    again = bridge.ok("step", "a")["text"]
    assert again.startswith(primer)
    assert f"You owe a reply to {question['id']}" in again
    assert 'Claimed by other: "src/a.py"' in again


def test_a_cleared_session_is_told_how_things_stand(machine, bridge, settled):
    settled("a")
    machine.register("b")
    mine = machine.json("a", "task", "add", "Mine", "--owner", "a")
    given = machine.json("a", "task", "add", "Given", "--owner", "b", "--judge", "it builds")
    asked = machine.json("a", "out", "--to", "b", "--kind", "question", "--body", "How far are you?")
    bridge.ok("prompt", "a")
    machine.json("b", "task", "done", given["id"], "--evidence", "it does")
    machine.json("a", "in")
    machine.json("a", "task", "reject", given["id"], "--reason", "No test.")
    bridge.attach("c", busy=True, replaces="a")
    reply = machine.json("b", "reply", asked["id"], "--body", "Nearly done.")
    text = bridge.ok("prompt", "c")["text"]
    assert f'{reply["id"]} answers your "How far are you?"' in text
    assert f'Your task {mine["id"]} (todo): "Mine"' in text
    assert f'You added {given["id"]} (rejected): "Given"' in text
    assert "Unread:" not in text


def test_what_does_not_wake(machine, bridge, settled):
    settled("a")
    machine.register("b")
    quiet = [machine.send("b", "a", "one", "--no-wake"), *machine.send("b", "@all", "two")]
    assert {mail["delivery"]["mode"] for mail in quiet} == {"next-prompt"}
    machine.json("b", "ack", machine.send("a", "b", "Seen?")["id"], "--note", "yes")
    machine.json("a", "claim", "x")
    machine.json("b", "claim", "x")
    assert bridge.stays_asleep()
    machine.send("b", "@all", "three", "--wake")
    assert len(bridge.next_wake()["ids"]) == 4


def test_no_wake_after_esc_until_the_next_prompt(machine, bridge, settled):
    settled("a")
    bridge.ok("interrupted", "a")
    mail = machine.send("human", "a", "Hello")
    assert (mail["delivery"]["mode"], mail["delivery"]["reason"]) == ("next-prompt", "paused")
    assert bridge.stays_asleep()
    assert bridge.ok("prompt", "a")["ids"] == [mail["id"]]


def test_the_end_of_a_turn_reminds_once(machine, bridge):
    bridge.attach("a", busy=True)
    question = machine.send("human", "a", "Well?", "--kind", "question")
    bridge.ok("delivered", "a", ids=bridge.ok("prompt", "a")["ids"])
    assert f"You owe a reply to {question['id']}" in bridge.ok("turn_ending", "a")["text"]
    assert bridge.ok("turn_ending", "a")["text"] == ""
    assert machine.json(None, "who")[0]["presence"] == "idle"
    assert bridge.stays_asleep()


def test_a_ring_that_answers_everything_stops_at_the_budget(machine, bridge, settled):
    ring = ["a", "b", "c"]
    settled(*ring)
    machine.send("human", "a", "Go")
    for turn in range(30 * len(ring)):
        wake = bridge.next_wake()
        session = wake["session"]
        bridge.ok("busy", session)
        bridge.ok("delivered", session, ids=wake["ids"])
        sent = bridge.run(
            session, "out", "--to", ring[(turn + 1) % 3], "--subject", "On", "--body", str(turn)
        )
        bridge.ok("idle", session)
    assert bridge.stays_asleep()
    assert sent["result"]["delivery"]["reason"] == "wake-budget"
    machine.send("c", "a", "Once more")
    assert bridge.stays_asleep()
    for told in ("c", "human"):
        assert len([mail for mail in machine.json(told, "in") if mail["from"]["session_id"] == "dia"]) == 1
    config.update(machine.store, wake_budget=100)
    bridge.ok("idle", "a")
    assert bridge.stays_asleep()
    assert len(bridge.ok("prompt", "a")["ids"]) == 2


def test_a_deadline_wakes_the_sender_with_no_command_run(machine, bridge, settled):
    settled("a")
    machine.register("b")
    asked = machine.send("a", "b", "Well?", "--kind", "question", "--deadline", "0.5s")
    assert f"Overdue: {asked['id']}" in bridge.next_wake()["text"]


def test_finishing_a_dependency_wakes_the_owner_it_unblocks(machine, bridge, settled):
    settled("a")
    first = machine.json("b", "task", "add", "First", "--judge", "it builds")
    second = machine.json("a", "task", "add", "Second", "--owner", "a", "--depends", first["id"])
    machine.json("b", "task", "done", first["id"], "--evidence", "it built")
    assert second["id"] in bridge.next_wake()["text"]


def test_disabled_is_quiet_at_once(machine, bridge, settled):
    settled("a")
    config.update(machine.store, enabled=False)
    assert machine.send("human", "a", "Hello")["delivery"]["mode"] == "manual"
    assert bridge.stays_asleep()
    assert bridge.ok("prompt", "a")["text"] == ""
    assert len(machine.json("a", "in")) == 1


def test_a_backlog_is_counted_and_given_in_parts(machine, bridge):
    bridge.attach("a", busy=True)
    sent = [machine.send("human", "a", f"{number} " + "word " * 100)["id"] for number in range(20)]
    given = []
    while (notice := bridge.ok("step", "a"))["text"]:
        given += notice["ids"]
        assert len(notice["text"]) <= 4000
        assert (f"{len(sent) - len(given)} more new message" in notice["text"]) == (given != sent)
    assert given == sent


def test_a_clarified_question_is_still_owed_and_its_asker_waits_in_one_call(machine, bridge):
    bridge.attach("a", busy=True)
    machine.register("asker")
    asked = machine.ask("asker", "a")
    bridge.ok("delivered", "a", ids=bridge.ok("step", "a")["ids"])
    back = machine.json("a", "reply", asked, "--needs-info", "--body", "Which?")
    assert bridge.ok("turn_ending", "a")["text"] == ""

    with machine.start("reply", back["id"], "--body", "That one", "--wait", "--session", "asker") as waiting:
        wake = bridge.next_wake()
        assert "> That one" in wake["text"]
        assert f"You owe a reply to {asked}" in wake["text"]
        machine.json("a", "reply", wake["ids"][0], "--body", "8080")
        assert b"> 8080" in waiting.communicate()[0]
