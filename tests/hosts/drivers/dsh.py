"""dsh through its `web` profile, whose browser client is played over the same HTTP API."""

import json
import re
import urllib.request

from tests.hosts.drivers.base import DUMMY_KEY, Host, Session
from tests.hosts.harness import processes
from tests.hosts.harness.waiting import PATIENCE, marker, until
from tests.hosts.harness.wire import Call


class WebServer:
    def __init__(self, host, env):
        world = host.world
        command = [host.executable, "--profile", "web", "--port", "0", "--no-open"]
        self.terminal = world.tmux.open(host.name, command, world.project, world.env | env)
        link = until(lambda: re.search(r"(http://127\.0\.0\.1:\d+)\S*", self.terminal.screen()), "dsh's URL")
        self.url = link[1]
        self.browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        # The printed link sets the cookie that the API asks for.
        self.browser.open(link[0], timeout=PATIENCE).close()

    def call(self, method, **args):
        body = {"type": "client-request", "rpcId": marker("rpc"), "method": method, "payload": {"args": args}}
        request = urllib.request.Request(
            f"{self.url}/api/{method}", json.dumps(body).encode(), {"content-type": "application/json"}
        )
        with self.browser.open(request, timeout=PATIENCE) as response:
            result = json.load(response)["result"]
        assert result["ok"], f"{method}: {result}"
        return result.get("value")


class DshSession(Session):
    def launch(self, plan=False):
        self.server = self.host.server(self.env)
        self.id = self.server.call("session/create", request={"cwd": str(self.cwd)})["sessionId"]
        if plan:
            self.call("selectModel", provider="deepseek-official", model=self.host.other_model)
            self.command("/plan")

    def is_planning(self):
        return "You are in plan mode" in self.requests[-1].text

    def resume(self):
        self.server = self.host.server(self.env)

    def call(self, method, **fields):
        return self.server.call(f"session/{method}", request={"sessionId": self.id, **fields})

    def command(self, line):
        return self.server.call("commands/execute", agentId=self.id, line=line, submittedAttachments=[])

    def screen(self):
        return self.server.terminal.screen()

    def submit(self, text):
        self.call(
            "prompt", requestId=marker("request"), mode="queue", content=[{"type": "text", "text": text}]
        )

    def is_running(self):
        listed = self.server.call("session/list", _request={})["items"]
        return any(each["running"] for each in listed if each["sessionId"] == self.id)

    def has_settled_on(self, step):
        return not self.is_running()

    def interrupt(self):
        self.call("cancel")
        until(lambda: not self.is_running(), "the turn to stop")

    def answer_permission(self, step):
        """Only a browser can allow it, so here the person stops the turn."""
        self.interrupt()

    def compact(self):
        outcome = self.command("/compact")
        assert outcome["result"]["kind"] == "success", outcome

    def clear(self):
        return self.host.start(self.cwd)

    def quit(self):
        """Ctrl+C on the server, which ends all its sessions."""
        self.server.terminal.press("C-c")
        self.server.terminal.wait_exit()

    def host_pids(self):
        return [self.server.terminal.pid]


class Dsh(Host):
    name = family = "dsh"
    program = "bin/dsh"
    session_header = "x-deepseek-harness-session-id"
    session_class = DshSession
    headless_args = ("--profile", "headless")
    other_model = "deepseek-v4-pro"
    web_server = None

    def configure(self, url):
        (self.world.home / ".dsh").mkdir()
        self.keep_unpacked("pkg")
        self.world.env |= {
            "DSH_HOME": str(self.world.home / ".dsh"),
            "DEEPSEEK_BASE_URL": url,
            "DEEPSEEK_API_KEY": DUMMY_KEY,
            "DSH_TELEMETRY_DISABLED": "1",
        }

    def server(self, env):
        """One server holds all sessions."""
        if not (self.web_server and processes.is_alive(self.web_server.terminal.pid)):
            self.web_server = WebServer(self, env)
        return self.web_server

    def kind_of(self, request):
        if "x-deepseek-harness-compact" in request.headers:
            return "compaction"
        return "turn" if request.tools else "title"

    def call_shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def call_guarded(self, command):
        asking = {"sandbox_permissions": "danger-full-access", "justification": "A test"}
        return Call("bash", {"command": command, "description": "Run a command", **asking})

    def call_read(self, path):
        return Call("read", {"file_path": path})

    def call_write(self, path, content):
        return Call("write", {"file_path": path, "content": content})

    def call_subagent(self, prompt):
        return Call("subagent", {"description": "An errand", "prompt": prompt})


class OldDsh(Dsh):
    """dsh 0.1, for headless runs only."""

    name = "dsh01"
    program = "node_modules/.bin/dsh"
