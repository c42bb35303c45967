"""Two linked stores under the same faults as one. The test carries their mail in place of a hub."""

import itertools
import shutil
from contextlib import suppress

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dia.core.base.errors import DiaError
from dia.core.mail import envelope, threads
from dia.core.store import layout, outbox
from dia.core.upkeep import audit
from dia.core.work import tasks
from dia.link import joining, keys, letters, rosters, settings, shared_tasks, wire
from dia.link.view import View
from dia.live import linking
from tests.faults import disk, scene
from tests.faults import test_tampering as tampering
from tests.faults.effort import effort
from tests.faults.values import altered
from tests.support import Machine, contents

# These run on the laptop. The box has sent it `{asked}`, and it has sent `{own}` to the box.
WRITING = (
    "web out --to api@box --subject New Hello --kind question --idempotency-key new",
    "web out --to api@box --subject New {LARGE} --idempotency-key large",
    "web ack {asked} --note soon",
    "web reply {asked} Yes",
    "web close {asked} --reason dropped",
    "web close {own}",
)
READING = ("web in", "web who --all", "web claims", "web claim src/a.py", "human status", "web peek api@box")


def view(machine):
    return View(machine.store, lambda problem: None)


def waiting_letters(sender):
    for name, subject in outbox.items(sender.store):
        for thread, message in threads.each(sender.store, filter(envelope.is_message_id, [subject])):
            if letter := letters.pack(view(sender), thread, message):
                yield orjson.loads(orjson.dumps(letter))
        sender.store.remove(layout.OUTBOX, name)


def take(receiver, sender, letter):
    checked = wire.read(orjson.dumps({**letter, "protocol": wire.PROTOCOL}), letters.Letter)
    letters.take(view(receiver), receiver.store, sender.name, checked)


def show_roster(receiver, sender, roster):
    signed = keys.sign(view(sender).settings["secret"], roster)
    view(receiver).folder.write(settings.ROSTERS, sender.name, signed)
    rosters.write_down(view(receiver), sender.name)


def exchange(*pair):
    for sender, receiver in [*itertools.permutations(pair)] * 2:
        for letter in list(waiting_letters(sender)):
            take(receiver, sender, letter)
        show_roster(receiver, sender, rosters.own(view(sender)))


def mail(machine):
    places = (layout.INBOXES, layout.FINISHED)
    stored = {key for place in places for key, _ in threads.stored_ids(machine.store, place)}
    found = (threads.whole(machine.store, each) for each in threads.get_all(machine.store, stored))
    return sorted((m["subject"], len(m["body"]), m["state"]) for m in found if envelope.crosses(m))


@pytest.fixture
def pair(tmp_path):
    """`laptop.reset()` puts both stores back as they were."""
    machines, members = [], {}
    for number, (name, route) in enumerate((("laptop", "ssh"), ("box", "here")), 1):
        (tmp_path / name).mkdir()
        machines.append(machine := Machine(tmp_path / name))
        machine.name, machine.link = name, joining.blank(name, route)
        machine.repository(machine.project, "https://git.example.invalid/team/app.git")
        members[name] = {**keys.read_card(joining.card_of(machine.link)), "number": number, "removed": False}
    for machine in machines:
        linking.own_folder(machine.store).save((), "members", {"members": members})
        settings.save(machine.store, machine.link)
        # As in a sandbox, no command can start an uplink.
        linking.own_folder(machine.store).remove((), linking.UPLINK_LOCK)
    laptop, box = machines
    laptop.register("web")
    box.json("api", "claim", "src")
    exchange(laptop, box)
    laptop.names = {"asked": box.ask("api", "web@laptop"), "own": laptop.ask("web", "api@box", body="And?")}
    exchange(laptop, box)
    for machine in machines:
        shutil.copytree(machine.root, machine.root.with_name("saved"))

    def reset():
        for machine in machines:
            shutil.rmtree(machine.root)
            shutil.copytree(machine.root.with_name("saved"), machine.root)

    laptop.reset = reset
    return machines


@pytest.mark.parametrize("fault", [disk.Kill, disk.FullDisk])
@pytest.mark.parametrize("line", WRITING)
def test_what_an_interrupted_command_has_stored_reaches_the_other_machine(pair, line, fault):
    laptop, box = pair
    words, before = scene.words(laptop, line), mail(laptop)
    laptop.json(*words)
    after = mail(laptop)
    assert before != after
    for number in itertools.count():
        laptop.reset()
        with disk.intercepted(striker := fault(number)), suppress(disk.Killed):
            laptop.outcome(*words)
        if not striker.has_struck:
            break
        laptop.json("web", "who")
        exchange(laptop, box)
        assert mail(laptop) == mail(box) and mail(box) in (before, after), f"at operation {number}"
        laptop.outcome(*words)
        exchange(laptop, box)
        assert mail(laptop) == mail(box) == after, f"at operation {number}"
    assert number


@pytest.mark.parametrize("fault", [disk.Kill, disk.FullDisk])
@pytest.mark.parametrize("line", WRITING)
def test_mail_that_was_interrupted_as_it_arrived_is_there_once_when_it_comes_again(pair, line, fault):
    laptop, box = pair
    laptop.json(*scene.words(laptop, line))
    sent, expected = list(waiting_letters(laptop)), mail(laptop)
    for number in itertools.count():
        laptop.reset()
        with disk.intercepted(striker := fault(number)), suppress(disk.Killed, DiaError):
            for letter in sent:
                take(box, laptop, letter)
        for letter in sent:
            take(box, laptop, letter)
        assert (mail(box), audit.damage(box.store)) == (expected, []), f"at operation {number}"
        if not striker.has_struck:
            break
    assert number


def run_all(laptop):
    for line in (*READING, *WRITING):
        scene.attempt(laptop, *scene.words(laptop, line))


def link_files(laptop):
    laptop.json("web", "task", "add", "Queued")
    return sorted(name for name in contents(laptop.root) if name.split("/")[1] in ("link", "peers", "outbox"))


@pytest.mark.parametrize("tamper", tampering.WAYS)
def test_no_file_of_the_link_leads_outside(pair, tmp_path, tamper):
    laptop, _ = pair
    outside, names = tmp_path / "outside", link_files(laptop)
    for name in sorted({*names, *(name.rpartition("/")[0] for name in names)}):
        laptop.reset()
        if not (laptop.root / name).exists():
            (laptop.root / name).touch()
        tampering.replace(laptop.root / name, tamper, outside)
        before = contents(outside)
        run_all(laptop)
        assert contents(outside) == before, name


@effort(40)
@given(data=st.data())
def test_altered_files_of_the_link(pair, data):
    laptop, _ = pair
    laptop.reset()
    path = laptop.root / data.draw(st.sampled_from(["collab/link/machine.json", "collab/peers/box.json"]))
    path.write_bytes(orjson.dumps(altered(data, orjson.loads(path.read_bytes()))))
    run_all(laptop)


@effort(60)
@given(data=st.data())
def test_whatever_a_trusted_machine_sends_damages_nothing(pair, data):
    laptop, box = pair
    laptop.reset()
    box.json("api", "reply", laptop.names["own"], "So")
    task = tasks.get(box.store, box.json("api", "task", "add", "Shared")["id"])
    for letter in list(waiting_letters(box)):
        with suppress(ValueError):
            take(laptop, box, altered(data, letter))
    show_roster(laptop, box, altered(data, rosters.own(view(box))))
    shared = orjson.loads(keys.unverified(shared_tasks.signed(view(box), task, None, "", None)))
    shared_tasks.keep(view(laptop), task["id"], 1, keys.sign(box.link["secret"], altered(data, shared)))
    if usable := shared_tasks.load(view(laptop), task["id"]).shared:
        assert shared_tasks.localized(view(laptop), usable, None)["id"] == task["id"]
    run_all(laptop)
    assert audit.damage(laptop.store) == []
