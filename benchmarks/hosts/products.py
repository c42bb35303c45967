"""A host with dia, and a host with hcom. The sender stands outside, so no sending host's time counts."""

import shlex

from benchmarks.hosts.stage import Stage
from benchmarks.products import DIA, HCOM, Dia, Hcom, out
from benchmarks.sampling import word
from tests.hosts.harness.steps import read, shell

SUBJECT = "Hello"


def _write_script(path, line):
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


class WithDia(Stage):
    def prepare(self):
        world = self.world
        (world.bin / "dia").unlink()
        (world.bin / "dia").symlink_to(DIA)
        world.enable()
        world.configure_dia(wake_budget=1000)
        self.dia = world.enter_context(Dia(world.folder("sender")))
        self.dia.env["DIA_ROOT"] = str(world.home / ".dia")
        # A notice names its sender, so this one has an id and a title of the usual length.
        self.sender = f"ses_{word()}{word()}"
        self.bridge = self.dia.bridge(self.sender, title="Refactor the order importer", busy=True)

    def _out(self, body):
        return out(self.session.id, body, SUBJECT)

    def through_tool(self):
        return self.sample(lambda body: self.bridge.run(self.sender, *self._out(body)), SUBJECT)

    def from_shell(self):
        identity = {"DIA_SESSION_ID": self.sender}
        return self.sample(lambda body: self.dia.timed([DIA, *self._out(body)], identity), SUBJECT)

    def processes_in_a_quiet_turn(self):
        """A plugin starts dia only through the launcher, which from now on counts its runs."""
        launcher, runs = self.world.home / ".local/share/dia/bin/dia", self.world.root / "runs"
        runs.touch()
        _write_script(launcher, f"echo >>{runs}\n{launcher.read_text()}")
        notes = self.world.project / "notes.txt"
        notes.write_text(word())
        steps = [shell("echo one"), read(notes), shell("echo two")]
        self.session.turn(*steps)
        assert notes.read_text() in steps[1].result()
        return len(runs.read_text())


class WithHcom(Stage):
    FAMILIES = ("opencode", "codex", "claude")

    def prepare(self):
        world = self.world
        self.hcom = world.enter_context(Hcom(world.home))
        world.env["HCOM_DIR"] = self.hcom.env["HCOM_DIR"]
        (world.bin / "hcom").symlink_to(HCOM)
        self.host.executable = world.bin / "launch"
        _write_script(self.host.executable, f'exec {shlex.quote(str(HCOM))} {self.host.family} "$@"')
        if self.host.family == "codex":
            # hcom types its wake, and Codex would hold that back for 2 s as a paste.
            config = world.home / ".codex/config.toml"
            config.write_text(f"disable_paste_burst = true\n{config.read_text()}")

    def __init__(self, stack, host_name):
        super().__init__(stack, host_name)
        (agent,) = self.hcom.agents()
        self.name = agent["name"]
        self.hcom.register("alice")

    def from_shell(self):
        return self.sample(lambda body: self.hcom.send("alice", self.name, body))
