"""Scratch machines on one switch, with a real sshd and real servers."""

import asyncio
import contextlib
import shutil
import socket
import subprocess
from pathlib import Path

from dia.core.mail import mailbox
from dia.core.sessions import peers, sessions
from dia.link import connection, settings
from dia.link.hub import record
from dia.live.linking import own_folder
from tests.bridges import Bridge
from tests.doors.test_capabilities import Audit
from tests.hosts.harness import processes
from tests.link.network import Namespace, SlowLine, Switch
from tests.support import Machine, cannot_run, eventually, program

NATS_SERVER = Path(__file__).parents[2] / ".hosts/nats/nats-server"
ORIGIN = "https://git.example.invalid/team/app.git"
UPLINK, SERVER, SSH = "dia.link.uplink", "nats-server -c", "ssh -F"
PATIENCE = 40
QUIETLY = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
_audits = []


def until(condition, seconds=PATIENCE):
    return eventually(condition, seconds)


def nats_server():
    if not NATS_SERVER.exists():
        cannot_run("nats-server is not installed; run tests/link/install.sh")
    return NATS_SERVER


def listens(namespace, port):
    with namespace.inside(), socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def connected(namespace, action, *login):
    async def act():
        async with connection.to_servers(*login) as hub, asyncio.timeout(PATIENCE):
            return await action(hub)

    with namespace.inside():
        return asyncio.run(act())


def fake_desktop(bin_folder, env):
    """Stands in for notify-send. Returns a function that gives all that was shown."""
    (shown := bin_folder / "shown").touch()
    (bin_folder / "notify-send").write_text(f'#!/bin/sh\necho "$@" >> {shown}\n')
    (bin_folder / "notify-send").chmod(0o700)
    env["WAYLAND_DISPLAY"] = "none"
    return shown.read_text


class SshKeys:
    """A host key and a user's key of the test's own. Nothing of this machine's SSH set-up is read."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name in ("host", "user"):
            subprocess.run(
                [program("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", folder / name], check=True
            )
        (folder / "known_hosts").write_text(f"* {(folder / 'host.pub').read_text()}")
        self.config = folder / "config"
        self.config.write_text(
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\nHostKeyAlias any\n"
            f"UserKnownHostsFile {folder}/known_hosts\nGlobalKnownHostsFile /dev/null\nUpdateHostKeys no\n"
            "KexAlgorithms curve25519-sha256\n"
        )

    def install_client(self, bin_folder):
        (bin_folder / "ssh").write_text(f'#!/bin/sh\nexec {program("ssh")} -F {self.config} "$@"\n')
        (bin_folder / "ssh").chmod(0o700)

    def name(self, name, address, port=22):
        with self.config.open("a") as config:
            config.write(f"Host {name}\nHostName {address}\nPort {port}\n")

    def serve(self, namespace, env):
        """Its logins get this environment. In its own /run it finds the folder that it needs."""
        sshd = shutil.which("sshd", path="/usr/sbin") or program("sshd")
        variables = " ".join(f'"{name}={value}"' for name, value in env.items())
        config = self.folder / f"sshd-{namespace.fd}"
        config.write_text(
            f"HostKey {self.folder}/host\nAuthorizedKeysFile {self.folder}/user.pub\nPidFile none\n"
            "StrictModes no\nUsePAM no\nPermitUserRC no\nPasswordAuthentication no\n"
            f"KbdInteractiveAuthentication no\nSetEnv {variables}\n"
        )
        script = f"mount -t tmpfs none /run && mkdir /run/sshd && exec {sshd} -e -f {config}"
        with namespace.inside():
            subprocess.run(["unshare", "--mount", "sh", "-c", script], check=True, **QUIETLY)
        until(lambda: listens(namespace, 22))


class Node(Machine):
    """A machine whose every command runs in its own network."""

    def __init__(self, fleet, name, seconds_ahead=0):
        (folder := fleet.folder / name).mkdir()
        super().__init__(folder)
        self.fleet, self.name, self.namespace = fleet, name, Namespace.new()
        fleet.callback(self.namespace.close)
        self.address, self.bin = fleet.switch.plug(self.namespace), folder / "bin"
        self.bin.mkdir()
        (self.bin / "nats-server").symlink_to(nats_server())
        fleet.keys.install_client(self.bin)
        self.env["PATH"] = f"{self.bin}:{self.env['PATH']}"
        self.repository(self.project, ORIGIN)
        if seconds_ahead:
            self.seconds_ahead, self.env["PYTHONPATH"] = seconds_ahead, str(self.bin)
            (self.bin / "sitecustomize.py").write_text(
                f"import time\nreal = time.time\ntime.time = lambda: real() + {seconds_ahead}\n"
            )

    def execute(self, *words, **options):
        with self.namespace.inside():
            return super().execute(*words, **options)

    def tool(self, *words, **options):
        with self.namespace.inside():
            return super().tool(*words, **options)

    def run(self, *words, **options):
        with self.namespace.inside():
            return super().run(*words, **options)

    def start(self, *words, **options):
        with self.namespace.inside():
            return super().start(*words, **options)

    def race(self, scripts):
        with self.namespace.inside():
            return super().race(scripts)

    def dia(self, *words, **options):
        """What the real command prints with `--json`, which has to fit its schema."""
        done = self.run(*words, "--json", **options)
        assert done.returncode == 0, done.stderr + done.stdout
        _audits[:] = _audits or [Audit(self)]
        return _audits[0].check(" ".join(words[: 2 if words[0] in ("link", "hub") else 1]), done.stdout)

    def serve_ssh(self, delay=0):
        self.fleet.keys.serve(self.namespace, self.env)
        self.fleet.keys.name(self.name, self.address, 2222 if delay else 22)
        if delay:
            self.fleet.callback(SlowLine(self.namespace, 2222, 22, delay).close)

    def bridge(self, *sessions, **params):
        """Live sessions, each with its id as its handle. They keep the uplink running."""
        bridge = Bridge(self)
        self.fleet.callback(bridge.close)
        bridge.attach(*sessions, **params)
        for session in sessions:
            assert bridge.run(session, "whoami", "--handle", session)["ok"]
        return bridge

    def on_the_hub(self, action):
        """Awaits `action(connection)`, logged in with this machine's key."""
        link = settings.required(self.store)
        return connected(self.namespace, action, self.name, link["urls"], link["login"], link["authority"])

    def mail(self, session):
        """Its open mail. This marks nothing, and starts no uplink."""
        return mailbox.inbox(self.store, session)

    def receives(self, session, message_id):
        return until(lambda: next((m for m in self.mail(session) if m["id"] == message_id), None))

    def sees(self, *session_ids):
        until(lambda: all(peers.presence_of(self.store, key) != "away" for key in session_ids))
        until(lambda: all(map(self._knows, session_ids)))

    def _knows(self, session_id):
        """A handle comes with a later roster than its session."""
        name, _, machine = session_id.partition("@")
        home = next(node for node in reversed(self.fleet.nodes) if node.name == machine)
        remote = peers.remote(self.store, session_id)
        return remote and remote["session"]["handle"] == sessions.get(home.store, name)["handle"]

    @property
    def is_connected(self):
        return peers.state(self.store)["connected"]

    @property
    def link_folder(self):
        return Path(own_folder(self.store).root)

    @property
    def hub_folder(self):
        return Path(record.folder(self.store).root)

    @property
    def log(self):
        path = self.link_folder / settings.LOG
        return path.read_text() if path.exists() else ""

    def report(self):
        lines = [f"--- {self.name}", str(settings.notes(self.store)), self.log]
        logs = self.hub_folder.glob("*.log")
        lines += [path.read_text()[-1500:] for path in logs]
        return "\n".join([*lines, *(processes.command_line(pid)[:150] for pid in self.namespace.pids())])


class TeamHub:
    """One or three servers over TLS, each in a network of its own. They share the operator's folder."""

    def __init__(self, fleet, count):
        self.fleet, self.operator = fleet, fleet.node("operator")
        self.places = [self.operator.namespace, *(Namespace.new() for _ in range(count - 1))]
        for place in self.places[1:]:
            fleet.callback(place.close)
        addresses = [self.operator.address, *map(fleet.switch.plug, self.places[1:])]
        self.urls = [f"tls://{address}" for address in addresses]
        self.certificate, self.key = fleet.certificate("hub", addresses)
        files = ("--cert", self.certificate, "--key", self.key, "--ca", self.certificate)
        self.configs = [
            each["config"] for each in self.operator.dia("hub", "config", *self.urls, *files)["servers"]
        ]
        for number in range(count):
            self.start(number)

    def start(self, number=0):
        log = self.operator.hub_folder / f"{number}.log"
        with self.places[number].inside():
            command = ["sh", "-c", '"$@" &', "sh", nats_server(), "-c", self.configs[number], "-l", log]
            subprocess.run(command, check=True, **QUIETLY)
        until(lambda: listens(self.places[number], 4222))

    def stop(self, number=0):
        until(lambda: not self.places[number].kill(SERVER))

    def as_operator(self, action):
        hub, authority = record.required(self.operator.store), Path(self.certificate).read_text()
        login = (record.ADMIN, hub["standing"]["urls"], hub["login"], authority)
        return connected(self.operator.namespace, action, *login)

    def leader(self, of):
        """The number of the server that leads a stream."""
        info = self.as_operator(lambda admin: admin.ask(f"$JS.API.STREAM.INFO.{of}"))
        return int(info["cluster"]["leader"].removeprefix("server-")) - 1

    def join(self, node):
        card = node.dia("link", "join", *self.urls, "--name", node.name, "--ca", self.certificate)["card"]
        self.operator.dia("hub", "add", card)
        return node

    def team(self, *names):
        return self.unite([self.fleet.node(name) for name in names])

    def unite(self, nodes):
        """They join, share the project and trust each other."""
        for node in list(map(self.join, nodes)):
            node.dia("link", "share")
            for other in set(nodes) - {node}:
                node.dia("link", "trust", other.name)
        return nodes


class Fleet(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.nodes, self.switch = folder, [], Switch()
        self.callback(self.switch.namespace.close)
        self.keys = SshKeys(folder / "ssh")

    def node(self, name, **options):
        self.nodes.append(Node(self, name, **options))
        return self.nodes[-1]

    def hub(self, servers=1):
        return TeamHub(self, servers)

    def pair(self):
        """A laptop and a box, after `dia link add box` and nothing else."""
        laptop, box = self.node("laptop"), self.node("box")
        box.serve_ssh()
        laptop.dia("link", "add", "box", "--name", "laptop")
        return laptop, box

    def certificate(self, name, addresses):
        paths = [str(self.folder / f"{name}.{ending}") for ending in ("pem", "key")]
        request = [
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-days",
            "2",
            "-subj",
            "/CN=hub",
        ]
        names = ",".join(f"IP:{address}" for address in addresses)
        files = ("-out", paths[0], "-keyout", paths[1])
        subprocess.run(
            [program("openssl"), *request, "-addext", f"subjectAltName={names}", *files],
            check=True,
            **QUIETLY,
        )
        return paths

    def report(self):
        return "\n".join(node.report() for node in self.nodes)
