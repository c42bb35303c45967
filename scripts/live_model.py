"""Real hosts on two scratch machines, whose model server waits for someone to choose each step.

    python -m scripts.live_model FOLDER --laptop claude codex --box pi

It runs until FOLDER/over exists. In FOLDER, `laptop COMMAND` and `box COMMAND` run a command as the person,
`play` is for whoever plays the agents, and `steps.log` has every step with what followed it.
"""

import argparse
import contextlib
import json
import os
import shlex
import sys
import time
from pathlib import Path

from dia.commands.engine import tool
from tests.hosts.harness.steps import Step, undecided
from tests.hosts.harness.world import World
from tests.link.fleet import Fleet, fake_desktop, nats_server
from tests.link.network import Namespace

LONGEST_TEXT = 9000
PLAY = Path(__file__).with_name("play.py")


def _about_dia(text):
    """The lines that name dia, and all that follows its primer."""
    before, primer, after = text.partition("dia: you are ")
    named = [line for line in before.splitlines() if "dia" in line.lower().replace("media", "")]
    return "\n".join([*named, primer + after[:LONGEST_TEXT]]).strip()


class Seat:
    """One session. `FOLDER/seats/NAME.request` has what is new to it, and `NAME.answer` its next step."""

    def __init__(self, folder, name):
        self.name, self.log = name, folder / "steps.log"
        self.request, self.answer = (folder / "seats" / f"{name}.{end}" for end in ("request", "answer"))
        self.seen, self.step, self.is_scripted = None, None, False

    def ask(self, request):
        parts = [("system", line) for line in _about_dia(request.system).splitlines()]
        parts += [("the dia tool", tool.DESCRIPTION), *request.messages]
        known, news = list(self.seen or ()), []
        for part in parts:
            known.remove(part) if part in known else news.append(part)
        self.seen, self.step = parts, undecided()
        # A headless opencode 2 has the tools of MCP servers only inside its scripts.
        self.is_scripted = "tools.dia.dia(" in request.system
        # A host's own instructions are long, and say nothing of the job.
        text = "".join(
            f"[{role}] {_about_dia(text) if len(text) > LONGEST_TEXT and role != 'tool' else text}\n"
            for role, text in news
        )
        self._note(text)
        (draft := self.request.with_suffix(".draft")).write_text(text or "(nothing new)\n")
        draft.replace(self.request)
        return self.step

    def pass_answer_on(self):
        if self.answer.exists():
            step = Step(*json.loads(self.answer.read_text()))
            self.answer.unlink()
            self._note(f">>> {step}\n")
            if step.action == "dia" and self.is_scripted:
                step = Step("script", f"return await tools.dia.dia({json.dumps({'args': step.args})})")
            self.step.release_as(step)

    def _note(self, text):
        with self.log.open("a") as log:
            log.write(f"--- {time.strftime('%T')} {self.name}\n{text}")


class Seats(dict):
    """Stands in for the model's table of responders."""

    def __init__(self, folder, machine):
        self.folder, self.machine = folder, machine

    def get(self, session):
        def respond(request):
            if session not in self:
                self[session] = Seat(self.folder, f"{self.machine}-{request.host}-{len(self) + 1}")
            return self[session].ask(request)

        return respond


def _script(path, words):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o700)


def _machine(stack, folder, name, hosts):
    world, network = stack.enter_context(World()), Namespace()
    stack.callback(network.close)
    world.model.responders = Seats(folder, name)
    for host in hosts:
        world.host(host)
    fake_desktop(world.bin, world.env)
    world.env["TMUX_TMPDIR"] = world.env["XDG_RUNTIME_DIR"]
    variables = [f"{key}={value}" for key, value in world.env.items()]
    enter = ["nsenter", f"--net=/proc/{os.getpid()}/fd/{network.fd}", "env", "-iC", world.project]
    _script(folder / name, [*enter, *variables])
    return world, network


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--laptop", nargs="+", required=True, metavar="HOST")
    parser.add_argument("--box", nargs="+", default=(), metavar="HOST")
    options = parser.parse_args()
    folder = options.folder.resolve()
    (folder / "seats").mkdir(parents=True)
    _script(folder / "play", [sys.executable, "-I", PLAY, folder])
    with contextlib.ExitStack() as stack:
        laptop, laptops_network = _machine(stack, folder, "laptop", options.laptop)
        box, boxs_network = _machine(stack, folder, "box", options.box)
        fleet = stack.enter_context(Fleet(folder))
        fleet.switch.plug(laptops_network)
        fleet.keys.name("box", fleet.switch.plug(boxs_network))
        fleet.keys.install_client(laptop.bin)
        (box.home / ".local/bin").mkdir(parents=True, exist_ok=True)
        (box.home / ".local/bin/nats-server").symlink_to(nats_server())
        fleet.keys.serve(boxs_network, {"HOME": box.home})
        print(f"The laptop is {laptop.root}, and the box {box.root}.", flush=True)
        while not (folder / "over").exists():
            for seat in [*laptop.model.responders.values(), *box.model.responders.values()]:
                seat.pass_answer_on()
            time.sleep(0.1)


if __name__ == "__main__":
    main()
