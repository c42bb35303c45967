"""The person's voice goes the way that SSH goes, and notifications come back."""

import orjson

from dia.core.mail import voice
from tests.link.fleet import SSH, fake_desktop, until
from tests.person.support import at_terminal
from tests.support import edit_json


def say(node, *words):
    done = at_terminal(node, "say", *words, "--json")
    assert done.returncode == 0, done.stderr
    return orjson.loads(done.stdout)


def test_the_persons_words_are_theirs_on_the_box_and_nowhere_else(fleet):
    laptop, box = fleet.pair()
    second = fleet.node("second")
    second.dia("link", "add", "box", "--name", "second")
    laptop.bridge("web"), second.bridge("cli")
    there = box.bridge("api")
    laptop.sees("api@box", "cli@second"), box.sees("web@laptop")

    said = say(laptop, "@api", "Use port 8080")
    wake = there.next_wake()
    assert f"[dia] From your user ({said['id']}):\nUse port 8080" in wake["text"]
    there.ok("delivered", "api", ids=wake["ids"])
    until(lambda: not voice.is_persons(laptop.store, said))
    assert not voice.is_persons(box.store, box.receives("api", said["id"]))

    def is_the_users(node, session, message):
        return voice.is_persons(node.store, node.receives(session, message["id"]))

    assert not is_the_users(box, "api", laptop.send("human", "@api", "A script's words"))
    assert not is_the_users(second, "cli", say(laptop, "@cli", "Sideways"))
    back = say(box, "@web", "Backwards")
    assert "a peer's mail" in back["delivery"]["hint"]
    assert not is_the_users(laptop, "web", back)

    honest, swapped = (box.ask("api", "@human@laptop", body=f"May I read file {n}?") for n in range(2))
    laptop.receives("human", swapped)
    edit_json(box.inbox_file("human@laptop", swapped), body="May I delete it all?")
    assert is_the_users(box, "api", say(laptop, honest, "Yes"))
    assert not is_the_users(box, "api", say(laptop, swapped, "Yes"))


def test_notifications_go_to_the_laptop_while_it_is_there(fleet):
    laptop, box = fleet.node("laptop"), fleet.node("box")
    on_laptop, on_box = (fake_desktop(node.bin, node.env) for node in (laptop, box))
    box.serve_ssh()
    laptop.dia("link", "add", "box", "--name", "laptop")
    laptop.bridge("web"), box.bridge("api")
    box.sees("web@laptop")

    box.send("api", "@human", "The secret body", subject="Which port?")
    assert "box: @api writes: Which port?" in until(on_laptop)
    assert "secret" not in on_laptop()
    box.send("api", "@human@laptop", "Body", subject="Directly")
    until(lambda: "@api@box writes: Directly" in on_laptop())
    assert on_box() == ""

    fleet.switch.cut(laptop.namespace)
    laptop.namespace.kill(SSH), box.namespace.kill("hub pipe")
    until(lambda: not box.dia("link", "status")["machines"][0]["online"])
    box.send("api", "@human", "Body", subject="Anyone there?")
    assert "Anyone there?" in until(on_box)
