from tests.hosts.drivers.base import DUMMY_KEY, HARMLESS, AskingSession, Host, write_file
from tests.hosts.harness.wire import Call


class QwenSession(AskingSession):
    ready_text = "Type your message"
    busy_text = "esc to cancel"
    compacted_text = "Chat history compressed"
    planning_text = "plan mode"
    wake_text = "(dia): [dia]"
    permission_text = "Yes, allow once"
    compact_command = "/compress"

    def plan_args(self):
        return ["--approval-mode=plan", "--model", self.host.other_model]


class Qwen(Host):
    name = family = "qwen"
    program = "node_modules/.bin/qwen"
    session_class = QwenSession
    session_header = "x-session"
    headless_args = ("--allowed-tools=run_shell_command", "-p")
    lacks = frozenset({"title"})
    has_background_subagents = False
    request_tokens = 50_000

    def configure(self, url):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            # The default mode, and the next two features, send requests of their own.
            "tools": {"approvalMode": "default", "visible": ["agent"]},
            "permissions": {"allow": ["Agent", *(f"Bash({command} *)" for command in HARMLESS)]},
            "ui": {"enableFollowupSuggestions": False},
            "memory": {"enableManagedAutoMemory": False},
            "general": {"enableAutoUpdate": False},
            "model": {"generationConfig": {"customHeaders": {self.session_header: "${session_id}"}}},
            "outboundCorrelation": {"allowDynamicHeaderValues": True},
        }
        write_file(self.world.home / ".qwen/settings.json", settings)
        self.world.env |= {"OPENAI_API_KEY": DUMMY_KEY, "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": "m1"}

    def session_of(self, request):
        return self.errand_of(request) or super().session_of(request)

    def kind_of(self, request):
        if (
            "state_snapshot" in request.system + request.messages[-1][1][-3000:]
            and "Summarised" not in request.text
        ):
            return "compaction"
        return "turn" if len(request.tools) > 1 else "title"

    def answer(self, step):
        answer = super().answer(step)
        return f"<state_snapshot>{answer}</state_snapshot>" if step.request.kind == "compaction" else answer

    def call_dia(self, *args):
        return Call("mcp__dia__dia", {"args": args})

    def call_shell(self, command):
        return Call("run_shell_command", {"command": command})

    call_guarded = call_shell

    def call_read(self, path):
        return Call("read_file", {"file_path": path})

    def call_write(self, path, content):
        return Call("write_file", {"file_path": path, "content": content})

    def call_subagent(self, prompt):
        errand = {"description": "An errand", "prompt": prompt, "run_in_background": False}
        return Call("agent", errand)
