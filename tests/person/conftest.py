"""Places where a notification can be seen: a real desktop server of the test's own, and a web server."""

import os
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import pytest

from tests.hosts.harness.network import loopback_only
from tests.support import eventually, program

# With no service folders, the bus starts nothing by itself.
BUS = """<busconfig><type>session</type><listen>unix:path={socket}</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


@pytest.fixture
def network():
    with loopback_only():
        yield


class Desktop(ExitStack):
    """dunst, on a screen and a bus that nothing else uses."""

    def _start(self, *command, **options):
        process = subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL, **options)
        self.enter_context(process)
        self.callback(process.terminate)
        return process

    def open(self, machine, folder):
        self.env = dict(machine.env)
        screen = self._start(program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE)
        self.env["DISPLAY"] = f":{int(screen.stdout.readline())}"
        (folder / "bus.conf").write_text(BUS.format(socket=folder / "bus"))
        options = (f"--config-file={folder / 'bus.conf'}", "--print-address", "--nofork")
        bus = self._start(program("dbus-daemon"), *options, stdout=subprocess.PIPE)
        self.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().decode().strip()
        (folder / "dunstrc").write_text("[global]\nmarkup = full\nstack_duplicates = false\n")
        self._start(program("dunst"), "-config", folder / "dunstrc")
        eventually(lambda: self._control("count").returncode == 0)
        program("notify-send")
        return self

    def _control(self, *words):
        return subprocess.run(["dunstctl", *words], env=self.env, capture_output=True)

    def shown(self):
        """Each one's title and body, oldest first."""
        self._control("close-all")
        (history,) = orjson.loads(self._control("history").stdout)["data"]
        history.sort(key=lambda each: each["id"]["data"])
        return [(each["summary"]["data"], each["body"]["data"]) for each in history]


@pytest.fixture
def desktop(machine, network, tmp_path_factory):
    with Desktop() as opened:
        yield opened.open(machine, tmp_path_factory.mktemp("bus"))


class Phone(ThreadingHTTPServer):
    """Takes what Apprise posts. At /refuse it refuses, and at /hang it answers only when the test ends."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Posts)
        self.received, self.ending = [], threading.Event()
        self.url = f"json://127.0.0.1:{self.server_port}"


class _Posts(BaseHTTPRequestHandler):
    def do_POST(self):
        posted = orjson.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append((posted["title"], posted["message"]))
        if self.path == "/hang":
            self.server.ending.wait()
        self.send_response(403 if self.path == "/refuse" else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def phone(network, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Phone() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.ending.set()
        server.shutdown()
