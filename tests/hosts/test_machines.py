"""Real hosts on two machines, each in a network of its own, with a real sshd and a real hub between them."""

import contextlib

import pytest

from tests.hosts.harness.steps import dia, guarded, undecided
from tests.hosts.harness.waiting import marker, until
from tests.hosts.harness.world import World
from tests.link.fleet import Fleet, fake_desktop, nats_server
from tests.link.network import Namespace
from tests.support import cannot_run


@pytest.fixture
def machines(world, tmp_path):
    """The laptop's world and network, and the box's. This thread ends up in the box's."""
    if not world.has_own_network:
        cannot_run("this needs root, to make network namespaces")
    with contextlib.ExitStack() as stack:
        laptops_network = Namespace()
        stack.callback(laptops_network.close)
        box = stack.enter_context(World())
        boxs_network = Namespace()
        stack.callback(boxs_network.close)
        fleet = stack.enter_context(Fleet(tmp_path))
        fleet.switch.plug(laptops_network)
        fleet.keys.name("box", fleet.switch.plug(boxs_network))
        fleet.keys.install_client(world.bin)
        # As on a real box, neither dia nor the server is on the PATH of a command over SSH.
        (box.home / ".local/bin").mkdir(parents=True)
        (box.home / ".local/bin/nats-server").symlink_to(nats_server())
        fleet.keys.serve(boxs_network, {"HOME": box.home})
        yield world, laptops_network, box


def test_claude_code_on_the_laptop_asks_codex_on_the_box(machines, check):
    laptop, laptops_network, box = machines
    notifications = fake_desktop(laptop.bin, laptop.env)
    codex = box.host("codex")
    box.enable()
    answerer = codex.open(dia("whoami", "--handle", "api"))
    with laptops_network.inside():
        claude = laptop.host("claude")
        laptop.enable()
        laptop.dia("link", "add", "box")
        asker = claude.open()
        until(
            lambda: any(s["handle"] == "api" and s["presence"] == "idle" for s in laptop.dia_json("who")),
            "@api",
        )

    with check("the question wakes Codex"):
        question, answer, reply = marker("question"), marker("answer"), undecided()
        answerer.script(reply)
        sent = asker.run(
            dia("out", "--to", "@api@box", "--kind", "question", "--body", question, "--json")
        ).json()
        assert sent["delivery"]["mode"] == "wake"
        assert question in reply.reached().text

    with check("the answer wakes Claude Code, which is idle by now"):
        reply.release_as(dia("reply", sent["id"], "--body", answer))
        assert "@api@box" in asker.wait_heard(answer).text
        answerer.wait_idle()

    with check("the person hears on the laptop of a permission prompt on the box"):
        answerer.prompt(guarded())
        until(lambda: "waits for your approval" in notifications(), "the notification")
        assert "box: " in notifications()
