"""Several machines of each product, on the loopback of a network that holds nothing else.

dia's go through a real sshd to a hub on one of them. hcom's go through a mosquitto, with no TLS.
"""

import shutil
import subprocess
from contextlib import ExitStack

import orjson

from benchmarks.products import Dia, Hcom
from dia.core.store import layout
from tests.hosts.harness import processes
from tests.link.fleet import QUIETLY, SSH, UPLINK, SshKeys, listens, nats_server, until
from tests.link.network import Namespace

MQTT_PORT = 1883


class Network(ExitStack):
    def __init__(self, bench):
        super().__init__()
        self.bench, self.namespace = bench, Namespace.new()
        self.callback(self.namespace.close)
        self.enter_context(self.namespace.inside())


class LinkedDia(Dia):
    def __init__(self, network, name, keys):
        super().__init__(folder := network.bench.folder())
        network.enter_context(self)
        self.name, self.namespace = name, network.namespace
        keys.install_client(folder)
        (folder / "nats-server").symlink_to(nats_server())
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def must(self, *words):
        done = self.run(*words)
        assert done.returncode == 0, done.stderr

    def uplinks(self):
        return self.namespace.pids(f"{UPLINK} {self.root} ")

    def stop(self):
        """It must have no live session, which would start the uplink again."""
        self.namespace.kill(f"{UPLINK} {self.root} ")

    def count(self, session):
        return len(self.store.keys(layout.inbox(session)))


class DiaMachines:
    """`box` is the hub."""

    def __init__(self, network, *guests):
        self.namespace, self.keys = network.namespace, SshKeys(network.bench.folder() / "ssh")
        self.box, *self.guests = (LinkedDia(network, name, self.keys) for name in ("box", *guests))
        self.keys.name("box", "127.0.0.1")
        self.start_hub()
        for guest in self.guests:
            guest.must("link", "add", "box", "--name", guest.name)

    def start_hub(self):
        self.keys.serve(self.namespace, self.box.env)

    def stop_hub(self):
        until(lambda: not sum(map(self.namespace.kill, ("sshd", SSH, "hub pipe", "nats-server -c"))))


class LinkedHcom(Hcom):
    def address_of(self, name):
        """Of an agent on another device, once that is known here."""
        return until(
            lambda: next((a["name"] for a in self.agents() if a["name"].startswith(f"{name}:")), None)
        )

    def worker(self):
        return int((self.project / ".hcom/.tmp/relay.pid").read_text())

    def count(self, marker):
        events = self.run("events", "--type", "message", "--last", "100000").splitlines()
        return len({text for event in events if marker in (text := orjson.loads(event)["data"]["text"])})

    def stop(self):
        """As when its machine loses power. `relay off` would also take its agents off the others' lists."""
        processes.kill([self.worker()])

    def start(self):
        self.run("relay", "daemon", "start")


class HcomDevices:
    def __init__(self, network):
        self.namespace, self.config = network.namespace, network.bench.folder() / "mosquitto.conf"
        self.config.write_text(
            f"listener {MQTT_PORT} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
        )
        self.start_hub()
        self.here, self.there = (network.enter_context(LinkedHcom(network.bench.folder())) for _ in range(2))
        self.here.register("alice"), self.there.register("bobo")
        self.here.run("relay", "new", "--broker", f"mqtt://127.0.0.1:{MQTT_PORT}")
        self.there.run("relay", "connect", self.here.run("relay", "token").split()[-1])
        self.address = self.here.address_of("bobo")

    def start_hub(self):
        program = shutil.which("mosquitto", path="/usr/sbin:/usr/bin:/usr/local/sbin")
        assert program, "mosquitto is not installed"
        subprocess.run([program, "--daemon", "-c", self.config], check=True, **QUIETLY)
        until(lambda: listens(self.namespace, MQTT_PORT))

    def stop_hub(self):
        until(lambda: not self.namespace.kill("mosquitto"))
