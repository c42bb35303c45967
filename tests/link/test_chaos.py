"""Much mail among three machines while things break, and many machines. DIA_SOAK=1 runs both at full size."""

import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import permutations

import pytest

from dia.core.mail import mailbox
from dia.core.sessions import peers
from dia.link import settings
from dia.link.hub import record
from dia.live import linking
from tests.link.fleet import SERVER, SSH, UPLINK, until
from tests.support import SOAK

MESSAGES, MACHINES = (5000, 50) if SOAK else (300, 4)


def all_mail(node):
    """Each message's body, state and answer."""
    store, found = node.store, {}
    mail = [message for inbox in mailbox.all_open(store).values() for message in inbox]
    mail += [
        m for owner in mailbox.owners(store, ("collab", "finished")) for m in mailbox.finished(store, owner)
    ]
    for message in mail:
        found[message["id"]] = (message["body"], message["state"], message["reply_id"])
    return found


def over_ssh(fleet, nodes):
    """Returns how to kill each part of the way between them."""
    box, *guests = nodes
    box.serve_ssh(delay=0.03)
    for node in guests:
        node.dia("link", "add", "box", "--name", node.name)
    return [killer(box, SERVER), *(killer(node, SSH) for node in guests)]


def through_servers(count, fleet, nodes):
    """A service manager starts them again, and their operator does nothing."""
    hub = fleet.hub(count)
    hub.unite(nodes)

    def crash(number):
        hub.stop(number), hub.start(number)
        if count > 1:
            # Only one of three may fail at a time.
            time.sleep(8)
        return 1

    return [(SERVER, partial(crash, number % count)) for number in range(3)]


def killer(node, part):
    return part, partial(node.namespace.kill, part)


HUBS = {"ssh": over_ssh, "one server": partial(through_servers, 1)}
HUBS |= {"three servers": partial(through_servers, 3)} if SOAK else {}


@pytest.mark.timeout(1800 if SOAK else 300)
@pytest.mark.parametrize("hub", HUBS)
def test_no_mail_is_lost_or_doubled_and_states_agree(fleet, hub):
    nodes = [
        fleet.node("box"),
        fleet.node("early", seconds_ahead=-3600),
        fleet.node("late", seconds_ahead=3600),
    ]
    victims = [*(killer(node, UPLINK) for node in nodes), *HUBS[hub](fleet, nodes)]
    for node in nodes:
        node.bridge("agent", busy=True, receipts=True)
    for node, other in permutations(nodes, 2):
        node.sees(f"agent@{other.name}")
    dice, is_over, faults, sent = random.Random(1), threading.Event(), Counter(), {}

    def break_things():
        while not is_over.wait(dice.uniform(0.3, 1.5)):
            if dice.random() < 0.2:
                fleet.switch.cut((node := dice.choice(nodes)).namespace)
                is_over.wait(dice.uniform(0.5, 7))
                fleet.switch.mend(node.namespace)
                faults["partition"] += 1
            else:
                part, kill = dice.choice(victims)
                faults[part] += kill()

    def talk(node):
        own_dice, others = random.Random(node.name), [other for other in nodes if other is not node]
        while len(sent) < MESSAGES:
            other, body = own_dice.choice(others), f"{node.name} {own_dice.random()}"
            asked = node.ask("agent", f"agent@{other.name}", body=body)
            sent[asked] = (node, other, body)
            if own_dice.random() < 0.1:
                node.json("agent", "close", asked)
            for message in node.mail("agent")[-2:]:
                action, body = own_dice.choice(["reply", "ack", "close"]), f"Answer {own_dice.random()}"
                if action == "reply" and message["requires_reply"]:
                    # Its sender may just have withdrawn it.
                    if isinstance(
                        reply := node.outcome("agent", "reply", message["id"], "--body", body), dict
                    ):
                        asker = next(n for n in others if reply["to"]["session_id"].endswith(n.name))
                        sent[reply["id"]] = (node, asker, body)
                else:
                    node.outcome("agent", "ack" if action == "ack" else "close", message["id"])
            time.sleep(0.08)

    with ThreadPoolExecutor(4) as pool:
        breaker = pool.submit(break_things)
        try:
            list(pool.map(talk, nodes))
        finally:
            is_over.set()
        breaker.result()
    for node in nodes * 3:
        node.dia("link", "sync", "--timeout", "5m", timeout=300)

    found = {node: all_mail(node) for node in nodes}
    for message_id, (sender, recipient, body) in sent.items():
        assert found[sender][message_id] == found[recipient][message_id]
        assert found[recipient][message_id][0] == body
    bodies = Counter(body for mail in found.values() for body, _, _ in mail.values())
    assert {bodies[body] for _, _, body in sent.values()} == {2}
    assert faults.total() >= 2
    assert "refused" not in "".join(node.log for node in nodes)
    print(f"{len(sent)} messages; faults: {dict(faults)}")


@pytest.mark.timeout(1800 if SOAK else 300)
def test_all_machines_reach_each_other(fleet):
    hub = fleet.hub()
    nodes = [hub.join(fleet.node(f"m{number}")) for number in range(MACHINES)]
    keys = {name: member["key"] for name, member in record.required(hub.operator.store)["members"].items()}
    for node in nodes:
        # As `link share` and a `link trust` for each would leave it.
        with settings.editing(node.store) as link:
            link["trusted"], link["shared"] = keys, {"git.example.invalid/team/app": True}
        fleet.callback(os.close, linking.use(node.store))
        node.register("agent")
        node.dia("link", "sync")
    for node in nodes:
        until(
            lambda node=node: (
                len(peers.state(node.store)["online"]) == len(peers.listed(node.store)) == MACHINES - 1
            ),
            300,
        )
    for node in nodes:
        assert len(node.send("agent", "@repo", f"From {node.name}")) == MACHINES - 1
    for node in nodes:
        expected = sorted(f"From {other.name}" for other in nodes if other is not node)
        until(
            lambda node=node, expected=expected: sorted(m["body"] for m in node.mail("agent")) == expected,
            300,
        )


def test_a_laptop_that_falls_silent_is_seen_away_and_catches_up(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    box.sees("web@laptop")
    fleet.switch.cut(laptop.namespace)
    cut_at, sent = time.monotonic(), box.send("api", "@web", "While the lid is shut")
    until(lambda: peers.presence_of(box.store, "web@laptop") == "away", 120)
    fleet.switch.mend(laptop.namespace)
    mended_at = time.monotonic()
    until(lambda: [message["id"] for message in laptop.mail("web")] == [sent["id"]], 120)
    print(f"away after {mended_at - cut_at:.0f} s; caught up in {time.monotonic() - mended_at:.1f} s")
