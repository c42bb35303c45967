"""Claims and tasks across machines."""

import signal
from concurrent.futures import ThreadPoolExecutor

import orjson

from dia.core.base import times
from dia.core.sessions import peers
from dia.core.work import tasks
from dia.live import file_warnings
from tests.link.fleet import SERVER, SSH, UPLINK, until
from tests.support import ids


def owners(node):
    return {task["id"]: task["owner"] for task in tasks.listed(node.store)}


def status(node, task_id):
    return next((t["status"] for t in tasks.listed(node.store, finished=True) if t["id"] == task_id), None)


def test_claims_warn_on_the_other_machine_whatever_its_clock_says(fleet):
    laptop, box = fleet.node("laptop", seconds_ahead=3600), fleet.node("box")
    box.serve_ssh()
    laptop.dia("link", "add", "box", "--name", "laptop")
    laptop.bridge("web"), box.bridge("api")
    private = box.repository(box.home / "private")
    box.json("api", "claim", "notes.md", cwd=private), box.json("api", "task", "add", "Private", cwd=private)
    box.json("api", "claim", "src/api.py", "--reason", "Routes", "--ttl", "30m")

    (seen,) = until(lambda: laptop.json("web", "claims", "--all"))
    assert (seen["holder"], seen["expired"]) == ("api@box", False)
    assert "expires in 30m" in laptop.text("web", "claims")
    warning = file_warnings.touched(laptop.store, "web", str(laptop.project), ["src/api.py"], edited=True)
    assert "@api@box" in warning
    assert ids(laptop.json("web", "claim", "src")["overlaps"]) == [seen["id"]]
    assert until(lambda: box.mail("api"))[0]["subject"].startswith("⚠ overlap")
    assert abs(box.store.now() - times.instant(box.mail("api")[0]["created_at"])) < 600
    assert laptop.refusal("human", "unclaim", seen["id"]).code == "E_CLAIM_OWNER"
    box.json("api", "unclaim", "src/api.py")
    until(lambda: [claim["holder"] for claim in laptop.json("web", "claims", "--all")] == ["web"])
    assert owners(laptop) == {}


def test_a_task_goes_through_its_life_on_two_machines(fleet):
    laptop, box = fleet.node("laptop"), fleet.node("box")
    box.serve_ssh()
    first = laptop.json("web", "task", "add", "From before the link", "--judge", "Tests pass")["id"]
    laptop.dia("link", "add", "box", "--name", "laptop")
    here, there = laptop.bridge("web"), box.bridge("api", "docs")
    laptop.sees("api@box"), box.sees("web@laptop")
    second = laptop.json("web", "task", "add", "Afterwards", "--depends", first)["id"]
    until(lambda: owners(box) == {first: None, second: None})

    assert box.json("api", "task", "take")["id"] == first
    assert box.refusal("docs", "task", "take").code == "E_NOT_FOUND"
    until(lambda: owners(laptop)[first] == "api@box")
    assert laptop.refusal("other", "task", "take", first).code == "E_TAKEN"
    assert "@api@box took it" in laptop.text("web", "task", "show", first)

    box.json("api", "task", "done", first, "--evidence", "They pass")
    assert f"finished {first}" in here.next_wake()["text"]
    assert f"{second} is ready" in there.next_wake()["text"]
    until(lambda: status(laptop, first) == "done")
    laptop.json("web", "task", "accept", first)
    until(lambda: status(box, first) == "accepted")

    laptop.json("web", "task", "assign", second, "--to", "@api")
    until(lambda: owners(box) == {second: "api"} and any(m["kind"] == "handoff" for m in box.mail("api")))
    there.ok("detach", "api")
    box.json("docs", "adopt", "api")
    until(lambda: owners(laptop) == {second: "docs@box"})

    assert box.refusal("idler", "task", "take").code == "E_NOT_FOUND"
    export = laptop.project / "issues.jsonl"
    export.write_bytes(orjson.dumps({"id": "bd-1", "title": "Imported", "status": "open"}))
    laptop.json("web", "task", "import", str(export))
    assert until(lambda: box.notices("idler"))[0]["subject"] == "Ready: Imported"
    assert (laptop.log, box.log) == ("", "")


def test_offline_ones_own_changes_are_queued_and_the_rest_refused(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    mine, seized, theirs, free = (
        box.json("api", "task", "add", f"Task {n}", "--judge", "J")["id"] for n in range(4)
    )
    box.json("api", "task", "take", theirs)
    until(lambda: owners(laptop).get(theirs) and free in owners(laptop))
    laptop.json("web", "task", "take", mine), laptop.json("web", "task", "take", seized)

    fleet.switch.cut(laptop.namespace)
    laptop.namespace.kill(SSH)
    until(lambda: not laptop.is_connected)
    assert len(laptop.json("web", "task", "list")) == 4
    assert laptop.refusal("web", "task", "take", free).code == "E_OFFLINE"
    assert laptop.refusal("human", "task", "release", theirs).code == "E_OFFLINE"
    added = laptop.json("web", "task", "add", "On the train")["id"]
    laptop.json("web", "task", "edit", added, "--title", "In a tunnel")
    for task in (mine, seized):
        assert laptop.json("web", "task", "done", task, "--evidence", "Seen")["status"] == "done"
    box.json("api", "task", "edit", mine, "--title", "Renamed meanwhile")
    box.json("api", "task", "take", seized, "--force")

    fleet.switch.mend(laptop.namespace)
    laptop.dia("link", "sync")
    for node, taker in ((box, "api"), (laptop, "api@box")):
        until(
            lambda node=node, taker=taker: (
                owners(node) == {seized: taker, theirs: taker, free: None, added: None}
            )
        )
        until(lambda node=node: tasks.get(node.store, mine)["title"] == "Renamed meanwhile")
        until(lambda node=node: tasks.get(node.store, added)["title"] == "In a tunnel")
        assert (status(node, mine), status(node, seized)) == ("done", "doing")
    subjects = [m["subject"] for m in laptop.notices("web") if m["subject"].startswith("Your change")]
    assert subjects == [f"Your change to {seized} was undone"]


def test_a_take_that_goes_through_after_its_command_gave_up_is_told(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    task = box.json("api", "task", "add", "Work")["id"]
    until(lambda: task in owners(laptop))
    laptop.dia("link", "sync")
    box.namespace.signal(SERVER, signal.SIGSTOP)
    assert "you get mail" in laptop.refusal("web", "task", "take", task).hint
    box.namespace.signal(SERVER, signal.SIGCONT)
    until(lambda: owners(laptop)[task] == "web")
    assert [m["subject"] for m in laptop.notices("web")] == [f"Your change to {task} went through after all"]


def test_of_two_who_took_a_task_while_unlinked_the_loser_is_told(fleet):
    laptop, box = fleet.pair()
    laptop.bridge("web"), box.bridge("api")
    task = box.json("api", "task", "add", "Work")["id"]
    until(lambda: task in owners(laptop))
    laptop.dia("link", "remove")
    laptop.json("web", "task", "take", task), box.json("api", "task", "take", task)
    laptop.dia("link", "add", "box", "--name", "laptop")
    until(lambda: owners(laptop)[task] == "api@box")
    assert f"{task} is no longer yours" in [m["subject"] for m in laptop.notices("web")]


def test_machines_on_different_servers_see_each_other(fleet):
    hub = fleet.hub(3)
    nodes = hub.team("one", "two", "three")
    for node, url in zip(nodes, hub.urls, strict=True):
        node.namespace.kill(UPLINK)
        node.dia("link", "join", url, "--name", node.name)
        node.bridge("agent")
    until(lambda: all(len(peers.state(node.store)["online"]) == 2 for node in nodes))
    assert len(nodes[0].send("agent", "@repo", "To all")) == 2


def test_three_servers_outlast_their_leader_and_each_task_has_one_winner(fleet):
    hub = fleet.hub(3)
    nodes = hub.team("one", "two", "three")
    for node in nodes:
        node.bridge(f"{node.name}-0", f"{node.name}-1")
    added = [nodes[0].json("human", "task", "add", f"Task {number}")["id"] for number in range(60)]
    for node in nodes:
        until(lambda node=node: len(owners(node)) == len(added))
    nodes[0].sees("two-0@two")
    told = []

    def take_all(node, session):
        while (outcome := node.outcome(session, "task", "take")) != "E_NOT_FOUND":
            if isinstance(outcome, dict):
                told.append((outcome["id"], f"{session}@{node.name}"))
            else:
                assert outcome in ("E_OFFLINE", "E_BUSY")
                until(lambda: node.is_connected)

    with ThreadPoolExecutor(6) as pool:
        takers = [pool.submit(take_all, node, f"{node.name}-{number}") for node in nodes for number in (0, 1)]
        until(lambda: len(told) >= 10)
        hub.stop(hub.leader(of="TASKS"))
        sent = [nodes[0].send("one-0", "two-0@two", f"Meanwhile {number}") for number in range(50)]
        for taker in takers:
            taker.result()

    def everyones(node):
        return {
            key: owner and (owner if "@" in owner else f"{owner}@{node.name}")
            for key, owner in owners(node).items()
        }

    until(lambda: everyones(nodes[0]) == everyones(nodes[1]) == everyones(nodes[2]))
    assert all(everyones(nodes[0]).values())
    # A taker whose answer was lost with the leader was told that the outcome is unknown.
    assert len(told) == len(dict(told)) >= len(added) - 12
    assert dict(told).items() <= everyones(nodes[0]).items()
    until(lambda: {m["id"] for m in nodes[1].mail("two-0") if m["subject"] == "Subject"} == set(ids(sent)))
