"""One person's laptop and box, over a real sshd."""

import os
import secrets

from dia.core.mail import threads
from tests.link.fleet import SERVER, UPLINK, until
from tests.support import contents, ids


def shown(node, message_id):
    return threads.get(node.store, message_id)


def test_sessions_find_each_other_and_talk(fleet):
    laptop, box = fleet.node("laptop"), fleet.node("box")
    box.serve_ssh()
    # Both run before the link is made, and a login script talks.
    here, there = laptop.bridge("web"), box.bridge("api")
    (box.home / ".bashrc").write_text("echo Welcome\n")
    status = laptop.dia("link", "add", "box", "--name", "laptop")
    assert [(each["name"], each["online"], each["trusted"]) for each in status["machines"]] == [
        ("box", True, True)
    ]

    laptop.sees("api@box")
    listed = {each["session_id"]: (each["machine"], each["presence"]) for each in laptop.json("web", "who")}
    assert listed == {"web": (None, "idle"), "api@box": ("box", "idle")}
    assert "@api@box" in laptop.text("web", "who")

    question = f"Which port? {secrets.token_hex(8)}"
    asked = here.run("web", "out", "--to", "@api@box", "--kind", "question", "--body", question)["result"]
    assert asked["delivery"]["mode"] == "wake"
    wake = there.next_wake()
    assert question in wake["text"]
    assert "@laptop" in wake["text"]
    there.ok("delivered", "api", ids=wake["ids"])
    until(lambda: shown(laptop, asked["id"])["state"] == "delivered")
    box.json("api", "ack", asked["id"], "--note", "Looking")
    until(lambda: shown(laptop, asked["id"])["ack_note"] == "Looking")

    answer = box.json("api", "reply", asked["id"], "--body", "8080")
    assert "8080" in here.next_wake()["text"]
    assert laptop.json("web", "wait", asked["id"])["id"] == answer["id"]
    for node, session in ((laptop, "web"), (box, "api")):
        thread = node.json(session, "thread", asked["id"])
        assert ids(thread) == [asked["id"], answer["id"]]
        assert thread[0]["state"] == "replied"
    assert ids(laptop.json("web", "search", "8080")) == [answer["id"]]

    long_body = "\x01é" * 87_000
    long = laptop.send("web", "@api", long_body)
    box.receives("api", long["id"])
    assert box.json("api", "show", long["id"])["body"] == long_body
    assert not any(question.encode() in data for data in contents(box.hub_folder).values())
    assert (laptop.log, box.log) == ("", "")


def test_addresses_groups_deadlines_and_heirs(fleet):
    laptop, box = fleet.pair()
    here, there = laptop.bridge("web", "docs"), box.bridge("api", "docs", "old")
    box.json("lone", "whoami", cwd=box.home)
    laptop.sees("api@box", "docs@box", "old@box", "lone@box")

    def recipients(address):
        sent = laptop.send("web", address, f"For {address}")
        return sorted(each["to"]["session_id"] for each in (sent if isinstance(sent, list) else [sent]))

    assert recipients("@docs") == recipients("@docs@laptop") == recipients("@all") == ["docs"]
    assert recipients("@docs@box") == recipients("docs@box") == ["docs@box"]
    assert recipients("@repo") == ["api@box", "docs", "docs@box", "old@box"]
    assert recipients("@human@box") == ["human@box"]
    until(lambda: box.mail("human"))
    assert "@api@box" in laptop.refusal("web", "out", "--to", "@api@bxo", "--body", "Hi").hint
    assert laptop.refusal("@api@box", "in").code == "E_SESSION_ID"
    assert laptop.refusal("web", "adopt", "@old@box", "--force").code == "E_ADOPT"

    late = laptop.ask("web", "@api", "--deadline", "0")
    until(lambda: box.receives("api", late)["state"] == "escalated")
    assert [m["subject"][:8] for m in laptop.notices("web")] == ["Overdue:"]
    assert box.notices("human") == []
    laptop.json("web", "close", late)
    until(lambda: shown(box, late)["state"] == "closed")

    refused = laptop.ask("web", "@api")
    box.json("api", "close", box.receives("api", refused)["id"], "--reason", "dropped")
    assert laptop.refusal("web", "wait", refused).code == "E_NO_ANSWER"
    notice = until(lambda: [m for m in laptop.mail("web") if m["from"]["session_id"] == "dia@box"])[0]
    assert laptop.refusal("web", "reply", notice["id"], "--body", "Why?").code == "E_STATE"

    inherited = laptop.ask("web", "@old")
    box.receives("old", inherited)
    assert laptop.json("docs", "follow", "@old@box")["following"]
    there.ok("detach", "old")
    until(lambda: any("@old@box has ended" in m["subject"] for m in laptop.notices("docs")))
    (problem,) = (each for each in laptop.json(None, "status")["problems"] if each["kind"] == "abandoned")
    assert "on box" in problem["cure_effect"]
    box.json("api", "adopt", "old")
    until(lambda: shown(laptop, inherited)["to"]["session_id"] == "api@box")
    box.json("api", "reply", inherited, "--body", "Mine now")
    assert here.run("web", "wait", inherited)["result"]["body"] == "Mine now"
    assert (laptop.log, box.log) == ("", "")


def test_removing_leaves_one_plain_machine(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    laptop.sees("api@box"), box.sees("web@laptop")
    task = box.json("api", "task", "add", "Theirs")["id"]
    box.json("api", "task", "take", task)
    theirs, ours = box.ask("api", "@web"), laptop.ask("web", "@api")
    laptop.receives("web", theirs)
    laptop.dia("link", "sync")

    assert laptop.dia("link", "remove", "box")["machine"] is None
    for node in (laptop, box):
        until(lambda node=node: not node.namespace.pids(UPLINK) + node.namespace.pids(SERVER))
        assert not node.store.is_linked()
        assert not node.link_folder.exists()
    assert [each["session_id"] for each in laptop.json("web", "who")] == ["web"]
    assert shown(laptop, ours)["closure_reason"] == "dropped"
    assert laptop.refusal("web", "reply", theirs, "--body", "Late").code == "E_UNKNOWN_RECIPIENT"
    assert laptop.json("web", "task", "release", task)["status"] == "todo"

    # The sessions that run all along find the new link, and the later change to the task holds.
    assert laptop.dia("link", "add", "box", "--name", "laptop")["machines"][0]["number"] == 3
    laptop.sees("api@box")
    box.receives("api", laptop.ask("web", "@api", body="Again?"))
    until(lambda: box.json("api", "task", "show", task)["status"] == "todo")


def test_a_shell_starts_all_that_it_needs_and_nothing_stays(fleet):
    laptop, box = fleet.pair()
    box.register("api")
    laptop.sees("api@box")
    laptop.namespace.kill(UPLINK)
    sent = laptop.dia("out", "--to", "api@box", "--body", "From a script", "--session", "script")
    assert sent["delivery"]["reason"] == "no-adapter"
    box.receives("api", sent["id"])
    until(lambda: not laptop.namespace.pids(), 60)
    until(lambda: box.namespace.pids() == box.namespace.pids("[listener]"), 60)
    assert os.listdir(laptop.root / "collab/outbox") == []
