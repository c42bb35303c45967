import json
import re
import time

from tests.hosts.drivers.base import DUMMY_KEY, HARMLESS, AskingSession, Host, write_file
from tests.hosts.harness.waiting import until
from tests.hosts.harness.wire import Call

POLICY = f"""\
[[rule]]
toolName = "run_shell_command"
commandPrefix = {json.dumps(HARMLESS)}
decision = "allow"
priority = 100

[[rule]]
toolName = "invoke_agent"
decision = "allow"
priority = 100
"""


class GeminiSession(AskingSession):
    ready_text = "Type your message"
    busy_text = "esc to cancel"
    compacted_text = "Chat history compressed"
    planning_text = " plan "
    permission_text = "Allow once"
    compact_command = "/compress"

    def plan_args(self):
        return ["--approval-mode=plan"]

    def submit(self, text):
        self.terminal.type(text)
        in_the_box = rf"> {re.escape(text)}\W+workspace \("

        def is_taken():
            # It drops an Enter that closely follows a paste, or that comes while it starts.
            time.sleep(0.7)
            if re.search(in_the_box, self.screen()):
                self.terminal.press("Enter")
                return False
            return True

        time.sleep(0.7)
        self.terminal.press("Enter")
        until(is_taken, f"{text} to be taken")


class Gemini(Host):
    name = family = "gemini"
    program = "node_modules/.bin/gemini"
    session_class = GeminiSession
    headless_args = ("--yolo", "-p")
    lacks = frozenset({"title", "wake"})
    has_background_subagents = False
    # Its requests name the model only in their URL.
    other_model = None
    request_tokens = 50_000

    def configure(self, url):
        self.ids = {}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        write_file(self.world.home / ".gemini/settings.json", settings)
        write_file(self.world.home / ".gemini/policies/harmless.toml", POLICY)
        write_file(self.world.home / ".gemini/trustedFolders.json", {str(self.world.project): "TRUST_FOLDER"})
        self.world.env |= {"GEMINI_API_KEY": DUMMY_KEY, "GOOGLE_GEMINI_BASE_URL": url}

    def session_of(self, request):
        if self.kind_of(request) != "turn":
            return None
        if errand := self.errand_of(request):
            return errand
        transcript = self.transcript_of(request, ".gemini/tmp/*/chats/*.jsonl")
        # A resumed session's transcript may lack its header. Its name ends with the start of the id.
        header = json.loads(transcript.read_text().partition("\n")[0])
        return self.ids.setdefault(transcript.stem[-8:], header.get("sessionId"))

    def kind_of(self, request):
        return "turn" if request.tools else "compaction"

    def call_dia(self, *args):
        return Call("mcp_dia_dia", {"args": args})

    def call_shell(self, command):
        return Call("run_shell_command", {"command": command})

    call_guarded = call_shell

    def call_read(self, path):
        return Call("read_file", {"file_path": path})

    def call_write(self, path, content):
        return Call("write_file", {"file_path": path, "content": content})

    def call_subagent(self, prompt):
        return Call("invoke_agent", {"agent_name": "generalist", "prompt": prompt})
