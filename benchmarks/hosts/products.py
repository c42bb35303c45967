"""A host with dia, and a host with hcom."""

import shlex

from benchmarks.hosts.stage import Stage
from benchmarks.products import DIA, HCOM, Hcom
from tests.hosts.harness.steps import dia, shell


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
        world.dia("whoami", "--session", "alice")

    def sending(self, body, *, wakes=True):
        return dia("out", "--to", self.session.id if wakes else "alice", "--body", body)

    def was_sent(self, step):
        return "Sent m-" in step.result()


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

    def sending(self, body, *, wakes=True):
        return shell(f"hcom send @{self.name if wakes else 'alice'} -- {body}")

    def was_sent(self, step):
        return "Sent to" in step.result()
