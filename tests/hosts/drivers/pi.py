from tests.hosts.drivers.base import DUMMY_KEY, Host, TuiSession, write_file
from tests.hosts.harness.wire import Call


class PiSession(TuiSession):
    ready_text = "(auto)"
    busy_text = " Working "
    compacted_text = "Compacted from"
    quit_command = "/quit"
    clear_command = "/new"

    def resume_args(self):
        return ["--session", self.id]


class Pi(Host):
    name = family = "pi"
    program = "node_modules/.bin/pi"
    session_header = "x-session-affinity"
    session_class = PiSession
    headless_args = ("-p",)
    lacks = frozenset({"approval", "plan", "subagent", "title"})

    def configure(self, url):
        provider = {
            "baseUrl": f"{url}/v1",
            "api": "openai-completions",
            "apiKey": DUMMY_KEY,
            "models": [{"id": "m1"}],
            "compat": {"sendSessionAffinityHeaders": True},
        }
        write_file(self.world.home / ".pi/agent/models.json", {"providers": {"mock": provider}})
        write_file(
            self.world.home / ".pi/agent/settings.json",
            {"defaultProvider": "mock", "defaultModel": "m1", "compaction": {"keepRecentTokens": 1}},
        )
        self.world.env["PI_OFFLINE"] = "1"

    def kind_of(self, request):
        return "turn" if request.tools else "compaction"

    def call_shell(self, command):
        return Call("bash", {"command": command})

    def call_read(self, path):
        return Call("read", {"path": path})

    def call_write(self, path, content):
        return Call("write", {"path": path, "content": content})
