"""Mail that is sent while something is down arrives once when it is back."""

import shutil

import orjson

from dia.core.mail import threads
from dia.core.sessions import peers
from dia.core.work import tasks
from dia.link import wire
from tests.link.fleet import SERVER, SSH, UPLINK, until
from tests.support import ids


def shown(node, message_id):
    return threads.get(node.store, message_id)


def test_apart_both_sides_queue_and_add_to_one_thread(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    laptop.sees("api@box"), box.sees("web@laptop")
    asked, crossed = (laptop.ask("web", "@api", body=body) for body in ("First?", "Second?"))
    box.receives("api", crossed)

    fleet.switch.cut(laptop.namespace)
    laptop.namespace.kill(SSH), box.namespace.kill("hub pipe")
    until(lambda: not laptop.is_connected and peers.presence_of(box.store, "web@laptop") == "away")
    assert [each["presence"] for each in laptop.json("web", "who")] == ["idle", "away"]
    assert laptop.refusal("web", "wait", asked, "--timeout", "3s").code == "E_TIMEOUT"
    assert laptop.refusal("web", "out", "--to", "@repo", "--body", "All").code == "E_UNKNOWN_RECIPIENT"

    ours = [laptop.send("web", "@api", f"Ours {n}", "--thread", asked, "--kind", "notify") for n in range(3)]
    theirs = [box.send("api", "@web", f"Theirs {n}", "--thread", asked, "--kind", "notify") for n in range(3)]
    assert {(m["delivery"]["mode"], m["delivery"]["reason"]) for m in ours} == {("queued", "offline")}
    assert {(m["delivery"]["mode"], m["delivery"]["reason"]) for m in theirs} == {("queued", "away")}
    assert "queued" in laptop.text("web", "out", "--to", "@api", "--body", "Plain")
    laptop.json("web", "close", crossed)
    reply = box.json("api", "reply", crossed, "--body", "In time")

    fleet.switch.mend(laptop.namespace)
    laptop.dia("link", "sync"), box.dia("link", "sync")
    whole = [asked, *(m["id"] for pair in zip(theirs, ours, strict=True) for m in pair)]
    assert len(set(whole)) == 7
    for node, session in ((laptop, "web"), (box, "api")):
        assert ids(node.json(session, "thread", asked)) == whole
        assert (shown(node, crossed)["state"], shown(node, crossed)["reply_id"]) == ("replied", reply["id"])


def test_mail_outlasts_its_senders_leaving_and_the_hubs_end(fleet):
    hub = fleet.hub()
    one, two = hub.team("one", "two")
    one.register("a"), two.register("b")
    two.dia("link", "sync"), one.dia("link", "sync")

    hub.stop()
    until(lambda: not one.is_connected)
    while_down = [one.send("a", "b@two", f"Down {n}") for n in range(100)]
    assert {m["delivery"]["reason"] for m in while_down} == {"offline"}
    assert one.dia("link", "status")["machines"][0]["queued"] == 100
    assert "E_OFFLINE" in one.run("link", "sync").stderr

    two.namespace.kill(UPLINK)
    hub.start()
    while_away = [one.send("a", "b@two", f"Away {n}") for n in range(100)]
    assert one.dia("link", "sync")["machines"][0]["queued"] == 0
    one.namespace.kill(UPLINK)
    hub.stop(), hub.start()

    two.dia("link", "sync")
    assert sorted(ids(two.mail("b"))) == sorted(ids(while_down + while_away))


def test_a_hub_that_loses_its_data_is_filled_again(fleet):
    hub = fleet.hub()
    one, two = hub.team("one", "two")
    one.register("a"), two.register("b")
    task = one.json("a", "task", "add", "Work")["id"]
    two.dia("link", "sync"), one.dia("link", "sync")
    closed = one.send("a", "b@two", "To be closed")["id"]
    two.receives("b", closed)

    one.namespace.kill(UPLINK)
    two.json("b", "close", closed), two.json("b", "task", "take", task)
    lost = two.send("b", "a@one", "Only on the hub")["id"]
    two.dia("link", "sync")
    two.namespace.kill(UPLINK)
    hub.stop()
    shutil.rmtree(hub.operator.hub_folder / "data")
    hub.start()
    assert "dia hub config" in one.run("link", "sync").stderr
    hub.operator.dia("hub", "config")

    # The machine with the older task comes first.
    one.dia("link", "sync"), two.dia("link", "sync")
    one.receives("a", lost)
    until(lambda: shown(one, closed)["state"] == "closed")
    until(lambda: one.json("a", "task", "show", task)["owner"] == "b@two")


def test_taken_mail_leaves_the_hub_but_its_mailbox_never_runs_empty(fleet):
    hub = fleet.hub()
    one, two = hub.team("one", "two")
    one.register("a"), two.bridge("b")
    one.dia("link", "sync"), one.sees("b@two")
    for number in range(5):
        two.receives("b", one.send("a", "b@two", f"Number {number}")["id"])

    def state():
        return hub.as_operator(lambda admin: admin.ask("$JS.API.STREAM.INFO.MAIL_two"))["state"]

    until(lambda: state()["messages"] == 1)
    assert state()["first_seq"] == state()["last_seq"] >= 5


def test_a_server_that_comes_back_with_stale_consumers_needs_no_operator(fleet):
    hub = fleet.hub()
    one, two = hub.team("one", "two")
    one.register("a"), two.register("b")
    two.dia("link", "sync"), one.dia("link", "sync")
    two.namespace.kill(UPLINK)
    added = [one.json("a", "task", "add", f"Task {number}")["id"] for number in range(wire.IN_FLIGHT + 1)]
    one.dia("link", "sync")
    position = next(hub.operator.hub_folder.rglob("TASKS/obs/two")) / "o.dat"

    async def take_and_lose(link):
        """The oldest task stays, so that the others' places are gaps."""
        batches = link.batches(wire.TASKS)
        await link.acknowledge((taken := await anext(batches))[:1])
        while len(taken) <= wire.IN_FLIGHT:
            taken += await anext(batches)
        return taken[0].subject.removeprefix(wire.task_subject(""))

    oldest = two.on_the_hub(take_and_lose)
    until(lambda: position.stat().st_size > 2 * wire.IN_FLIGHT)
    stale = position.read_bytes()
    for task in set(added) - {oldest}:
        one.json("a", "task", "edit", task, "--title", "Changed")
    one.dia("link", "sync")
    hub.stop()
    # A kill can leave this file as it was a moment before.
    position.write_bytes(stale)
    hub.start()

    two.bridge("b")
    until(lambda: sum(task["title"] == "Changed" for task in tasks.listed(two.store)) == wire.IN_FLIGHT)
    two.dia("link", "sync")


def test_what_a_consumer_passes_over_is_fetched(fleet):
    hub = fleet.hub()
    one, two = hub.team("one", "two")
    one.register("a"), two.register("b")
    two.dia("link", "sync"), one.dia("link", "sync")
    two.namespace.kill(UPLINK)
    sent = [one.send("a", "b@two", f"Number {number}")["id"] for number in range(3)]
    task = one.json("a", "task", "add", "Work")["id"]
    one.dia("link", "sync")

    async def pass_over(link):
        """As the server does with what it sends just as a connection ends."""
        for stream in wire.streams("two"):
            batches = link.batches(stream)
            while (await link.ask(wire.consumer_info(stream, "two")))["num_pending"]:
                await link.acknowledge(await anext(batches))

    two.on_the_hub(pass_over)
    two.dia("link", "sync")
    assert (ids(two.mail("b")), ids(tasks.listed(two.store))) == (sent, [task])


def test_mail_for_a_machine_that_was_removed_meanwhile_holds_up_no_other(fleet):
    hub = fleet.hub()
    one, two, gone = hub.team("one", "two", "gone")
    one.register("a"), two.register("b"), gone.register("c")
    for node in (two, gone, one):
        node.dia("link", "sync")
    one.namespace.ip("link set wire down")
    one.namespace.kill(UPLINK)
    lost, sent = one.ask("a", "c@gone"), one.send("a", "b@two", "Behind it")["id"]
    hub.operator.dia("hub", "remove", "gone")
    one.namespace.ip("link set wire up")
    one.dia("link", "sync"), two.dia("link", "sync")
    assert (ids(two.mail("b")), shown(one, lost)["state"]) == ([sent], "closed")


def test_a_full_hub_leaves_mail_with_its_sender(fleet):
    hub = fleet.hub()
    one, two = hub.team("one", "two")
    one.register("a"), two.register("b")
    two.dia("link", "sync"), one.dia("link", "sync")
    two.namespace.kill(UPLINK)

    async def shrink(admin):
        config = (await admin.ask("$JS.API.STREAM.INFO.MAIL_two"))["config"]
        await admin.ask("$JS.API.STREAM.UPDATE.MAIL_two", orjson.dumps(config | {"max_msgs_per_subject": 3}))

    hub.as_operator(shrink)
    sent = [one.send("a", "b@two", f"Number {n}") for n in range(5)]
    done = one.run("link", "sync")
    assert done.returncode == 1
    assert "Run `dia link sync` there" in done.stdout
    two.dia("link", "sync")
    until(lambda: sorted(ids(two.mail("b"))) == sorted(ids(sent)))


def test_whatever_is_killed_comes_back(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    laptop.sees("api@box")
    victims = [
        (laptop, UPLINK),
        (laptop, SSH),
        (box, UPLINK),
        (box, SERVER),
        (box, "hub pipe"),
        (box, "on_demand"),
    ]
    for node, part in victims:
        until(lambda node=node, part=part: node.namespace.kill(part))
        box.receives("api", laptop.send("web", "@api", f"After {part} on {node.name}")["id"])
    assert len(box.mail("api")) == len(victims)
