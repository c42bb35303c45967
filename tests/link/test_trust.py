"""What a team's hub and each machine let through. A member here misbehaves with its own keys."""

import asyncio
import os

import pytest

from dia.core.base.errors import DiaError
from dia.core.mail import threads
from dia.core.sessions import peers
from dia.core.work import tasks
from dia.link import keys, letters, rosters, settings, shared_tasks, wire
from dia.link.view import View
from tests.link.fleet import UPLINK, until
from tests.support import contents, ids


def everything_for_agents(node, session):
    commands = ("who --all", "in", "claims --all", "task list --all", "status", "log")
    return "\n".join(node.tool(session, *words.split()).text for words in commands)


def test_nothing_reaches_an_agent_without_trust_and_nothing_shows_unless_shared(fleet):
    hub = fleet.hub()
    ana, ben = (hub.join(fleet.node(name)) for name in ("ana", "ben"))
    hidden = ben.repository(ben.home / "hushed", "https://git.example.invalid/ben/hushed.git")
    ben.json("quiet", "whoami", "--name", "hushed work", cwd=hidden)
    (
        ben.json("quiet", "claim", "hushed.py", cwd=hidden),
        ben.json("quiet", "task", "add", "hushed", cwd=hidden),
    )
    ana.bridge("web"), ben.bridge("api")
    ana.dia("link", "share"), ben.dia("link", "share"), ben.dia("link", "trust", "ana")
    ben.json("api", "whoami", "--name", "needle title"), ben.json("api", "claim", "needle.py")
    theirs = ben.json("api", "task", "add", "needle task")["id"]
    ours = ana.json("web", "task", "add", "Ours")["id"]
    ben.sees("web@ana")
    until(lambda: ours in ids(tasks.listed(ben.store)))
    ben.json("api", "task", "edit", ours, "--title", "needle edit")
    incoming = ben.send("api", "@web", "needle body")
    assert "ana does not trust this machine" in incoming["delivery"]["hint"]
    ben.dia("link", "sync")
    (machine,) = ana.dia("link", "sync")["machines"]
    # The other is the notice of the edit.
    assert (machine["trusted"], machine["held"]) == (False, 2)

    assert "needle" not in everything_for_agents(ana, "web")
    assert not any(b"needle" in data for data in contents(ana.root).values())
    assert ana.refusal("web", "task", "take").code == "E_NOT_FOUND"
    assert ana.refusal("web", "task", "take", ours).code == "E_TASK"
    assert ana.refusal("web", "out", "--to", "@repo", "--body", "All").code == "E_UNKNOWN_RECIPIENT"
    outgoing = ana.send("web", "@api@ben", "Waits too")
    assert outgoing["delivery"]["reason"] == "held"
    (told,) = ana.notices("human")
    assert "dia link trust ben" in told["body"]
    assert "dia link trust ben" in ana.run("doctor").stdout
    assert ben.mail("api") == []

    assert "another fingerprint" in ana.run("link", "trust", "ben", "--fingerprint", "0000").stderr
    ana.dia("link", "trust", "ben", "--fingerprint", ben.dia("link", "status")["fingerprint"])
    ana.receives("web", incoming["id"]), ben.receives("api", outgoing["id"])
    assert {task["id"]: (task["title"], task["status"]) for task in tasks.listed(ana.store)} == {
        ours: ("needle edit", "todo"),
        theirs: ("needle task", "todo"),
    }
    assert "needle title" in ana.text("web", "who")

    # A session of the other repository can still write, and be answered.
    asked = ben.json("quiet", "out", "--to", "@web", "--kind", "question", "--body", "Well?", cwd=hidden)[
        "id"
    ]
    ana.receives("web", asked)
    ben.receives("quiet", ana.json("web", "reply", asked, "--body", "Yes")["id"])
    on_the_hub = contents(hub.operator.hub_folder)
    for files in (contents(ana.root), contents(ana.link_folder), on_the_hub):
        assert not any(b"hushed" in data for data in files.values())
    assert not any(b"needle body" in data or b"Waits too" in data for data in on_the_hub.values())

    ana.dia("link", "trust", "ben", "--undo")
    assert "needle title" not in ana.text("web", "who", "--all")
    ben.dia("link", "share", "--undo")
    ana.dia("link", "trust", "ben")
    assert peers.get(ana.store, "ben")["sessions"] == {}


def test_a_removed_machine_is_cut_off_and_its_name_brings_no_trust(fleet):
    hub = fleet.hub()
    ana, ben = hub.team("ana", "ben")
    ana.bridge("web"), ben.bridge("api")
    ana.sees("api@ben"), ben.sees("web@ana")
    asked = ana.ask("web", "@api")

    hub.operator.dia("hub", "remove", "ben")
    until(lambda: not ben.is_connected)
    assert "was removed" in ben.run("link", "sync").stderr
    assert "was removed" in ben.run("doctor").stdout
    assert ana.refusal("web", "wait", asked).code == "E_NO_ANSWER"
    assert ana.refusal("web", "out", "--to", "@api@ben", "--body", "Hi").code == "E_UNKNOWN_RECIPIENT"

    ben.dia("link", "remove")
    hub.join(ben).dia("link", "trust", "ana")
    (machine,) = ana.dia("link", "sync")["machines"]
    assert (machine["number"], machine["trusted"]) == (3, False)
    assert "another key" in machine["obstacle"]


def test_a_removed_machine_reaches_nobody_through_a_server_that_still_lets_it_in(fleet):
    hub = fleet.hub()
    ana, eve = hub.team("ana", "eve")
    ana.register("web"), eve.register("own")
    task = ana.json("web", "task", "add", "Ours")["id"]
    ana.dia("link", "sync"), eve.dia("link", "sync")
    ana.namespace.kill(UPLINK)
    honest = eve.send("own", "web@ana", "Before")["id"]
    eve.dia("link", "sync")

    earlier = (users := hub.operator.hub_folder / "servers/users.conf").read_bytes()
    hub.operator.dia("hub", "remove", "eve")
    hub.stop(), users.write_bytes(earlier), hub.start()
    late = eve.send("own", "web@ana", "After")["id"]
    view = View(eve.store, print)
    with threads.locked(eve.store, late) as thread:
        packet = {"to": "ana", "letter": letters.pack(view, thread, thread.get(late))}
    changed = tasks.get(eve.store, task) | {"title": "Late", "updated_at": "2099-01-01T00:00:00Z"}

    async def carry_on(link):
        sealed = keys.seal(view.settings["secret"], view.members["ana"]["key"], packet)
        await link.ask(wire.mail_subject("ana", "eve"), sealed)
        await link.ask(wire.task_subject(task), shared_tasks.signed(view, changed, None, "any", None))

    eve.on_the_hub(carry_on)
    ana.dia("link", "sync")
    assert (ids(ana.mail("web")), tasks.get(ana.store, task)["title"]) == ([honest], "Ours")
    assert "a server still lets that machine in" in ana.run("doctor").stdout


FORBIDDEN_SUBJECTS = [
    wire.mail_subject("ana", "ben"),
    wire.roster_subject("ben"),
    wire.MEMBERS,
    wire.inbox("ana", wire.mailbox("ana")),
    "$JS.API.CONSUMER.CREATE.MAIL_eve",
    wire.stream_info(wire.mailbox("ana")),
    wire.stored_message(wire.mailbox("ana")),
    wire.message_deletion(wire.mailbox("ana")),
    wire.message_deletion(wire.TASKS),
    "$JS.ACK.MAIL_ana.ana.1.1.1.1.0",
    "$JS.ACK.MAIL_ana.eve.1.1.1.1.0",
]


def test_a_member_can_be_nobody_else_and_write_nowhere_else(fleet):
    hub = fleet.hub()
    ana, ben, eve = hub.team("ana", "ben", "eve")
    ana.bridge("web"), ben.register("api"), eve.register("own")
    ben.dia("link", "sync"), ana.sees("api@ben"), eve.sees("web@ana")
    asked = ana.ask("web", "api@ben")
    honest = eve.send("own", "@web", "Honest")
    task = ana.json("web", "task", "add", "Ours")["id"]
    eve.dia("link", "sync"), ana.receives("web", honest["id"])
    until(lambda: ids(tasks.listed(eve.store)) == [task])
    eve.namespace.kill(UPLINK)

    for subject in FORBIDDEN_SUBJECTS:
        with pytest.raises(DiaError, match="forbids"):
            eve.on_the_hub(
                lambda link, subject=subject: asyncio.gather(link.tell(subject, b"{}"), link.until_lost())
            )
    for subject in (wire.inbox("ana", ">"), wire.mail_subject("ana", "*"), ">"):
        with pytest.raises(DiaError, match="forbids"):
            eve.on_the_hub(
                lambda link, subject=subject: asyncio.gather(link.listen(subject), link.until_lost())
            )

    view = View(eve.store, print)
    secret, anas_key = view.settings["secret"], view.members["ana"]["key"]
    sound = threads.get(eve.store, honest["id"])

    def letter(sender="own@eve", to="web@ana", answers=(), seq=1, thread=None, **changes):
        thread = thread or f"th-{os.urandom(4).hex()}"
        parties = {"from": sound["from"] | {"session_id": sender}, "to": sound["to"] | {"session_id": to}}
        place = {"id": f"m-{thread[3:]}-{seq}", "thread_id": thread, "seq": seq}
        content = {
            "message": sound | parties | place | changes,
            "answers": answers,
            "voice": {"question": None},
        }
        return keys.seal(secret, anas_key, {"to": "ana", "letter": content})

    its_thread = f"th-{asked[2:10]}"
    refused = [
        *(letter(sender) for sender in ("api@ben", "web@ana", "human", "dia", "all@eve")),
        *(letter(to=to) for to in ("../../../escaped@ana", "/escaped@ana", "..@ana", "dia@ana", "api@ben")),
        letter(id="../escaped"),
        letter(thread_id="../escaped"),
        letter(thread=its_thread),
        letter(thread=its_thread, seq=200002),
        letter(body="x" * 300_000),
        letter(subject=7),
        letter(hops=2**64 - 1),
        b"",
        os.urandom(200),
        keys.seal(keys.new_secret(), anas_key, {"to": "ana"}),
    ]
    stripped = letter(
        "human@eve",
        thread=its_thread,
        seq=300002,
        answers=[{"id": asked, "how": "replied"}],
        body_ref="../../escaped",
        extra="field",
    )
    record = tasks.get(eve.store, task) | {"title": "Forged", "updated_at": "2099-01-01T00:00:00Z"}
    as_ben = keys.sign(secret, {"machine": "ben", "task": record, "writers": {}, "by": None, "did": ""})
    roster = rosters.own(view)
    entry = roster["sessions"][0]
    roster["sessions"] += [
        7,
        {},
        *(
            entry | {"session": entry["session"] | {"session_id": key}}
            for key in ("api@ben", "human", "../x")
        ),
    ]

    async def misbehave(link):
        for sealed in (*refused, stripped):
            await link.ask(wire.mail_subject("ana", "eve"), sealed)
        await link.ask(wire.task_subject(task), as_ben)
        await link.ask(wire.roster_subject("eve"), keys.sign(secret, roster))

    eve.on_the_hub(misbehave)
    ana.dia("link", "sync")
    first, second = ana.mail("web")
    assert (first["id"], second["from"]["session_id"], second["answers"]) == (honest["id"], "human@eve", [])
    assert (second["body_ref"], "extra" in second) == (None, False)
    assert "Your user" not in ana.tool("web", "in").text
    assert threads.get(ana.store, asked)["reply_id"] is None
    assert sorted(os.listdir(ana.root / "collab/inbox")) == ["api@ben", "human", "web"]
    assert list(fleet.folder.rglob("*escaped*")) == []
    assert list(peers.get(ana.store, "eve")["sessions"]) == ["own@eve"]
    assert tasks.get(ana.store, task)["title"] == "Ours"
    until(lambda: shared_tasks.load(View(ana.store, print), task).shared)
    assert "was refused" in ana.run("doctor").stdout


def test_another_version_says_why_and_loses_nothing(fleet):
    hub = fleet.hub()
    ana, ben = hub.team("ana", "ben")
    ana.register("web"), ben.register("api")
    ben.dia("link", "sync"), ana.dia("link", "sync")
    ben.namespace.kill(UPLINK)
    secret = settings.required(ben.store)["secret"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wire, "PROTOCOL", 2)
        newer = keys.sign(secret, {"anything": "else"})
    ben.on_the_hub(lambda link: link.ask(wire.roster_subject("ben"), newer))
    ana.dia("link", "sync")

    sent = ana.send("web", "@human@ben", "Later")
    assert "ben speaks version 2" in sent["delivery"]["hint"]
    assert "Run `dia update` here" in ana.run("doctor").stdout
    ben.dia("link", "sync")
    ben.receives("human", sent["id"])
