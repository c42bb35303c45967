from tests.hosts.drivers.base import DUMMY_KEY, Host, TuiSession, write_file
from tests.hosts.harness.steps import Step
from tests.hosts.harness.waiting import until
from tests.hosts.harness.wire import Call


class ClaudeSession(TuiSession):
    ready_text = "❯"
    busy_text = "esc to interrupt"
    compacted_text = "Compacted"

    def plan_args(self):
        return ["--permission-mode", "plan", "--model", self.host.other_model]

    def is_planning(self):
        return "plan mode on" in self.screen()

    def allow(self, step):
        until(lambda: step.next_request or self.asks_permission(), f"{step} to run or be asked about")

        def answered():
            # The dialog ignores keys for a moment after it opens.
            if self.asks_permission():
                self.terminal.press("Enter")
            return step.next_request

        until(answered, f"the result of {step}")

    def asks_permission(self):
        return "Do you want to" in self.screen()

    def fork_args(self):
        return ["--resume", self.id, "--fork-session"]

    def resume_args(self):
        return ["--resume", self.id]


class Claude(Host):
    name = family = "claude"
    program = "node_modules/.bin/claude"
    session_header = "x-claude-code-session-id"
    session_class = ClaudeSession
    headless_args = ("-p",)
    other_model = "claude-haiku-4-5"

    def __init__(self, world, sandbox=False):
        self.sandbox = sandbox
        super().__init__(world)

    def configure(self, url):
        state = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
            "projects": {str(self.world.project): {"hasTrustDialogAccepted": True}},
        }
        write_file(self.world.home / ".claude.json", state)
        # The TUI's own default, "auto", asks a model instead of the person.
        settings = {"permissions": {"defaultMode": "default"}}
        if self.sandbox:
            settings["sandbox"] = {"enabled": True}
        write_file(self.world.home / ".claude/settings.json", settings)
        self.world.env |= {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": self.world.env["TMPDIR"],
        }

    def session_of(self, request):
        return request.headers.get("x-claude-code-agent-id") or super().session_of(request)

    def kind_of(self, request):
        if any("Respond with TEXT ONLY" in text for _, text in request.messages[-3:]):
            return "compaction"
        return "turn" if request.tools else "title"

    def call_dia(self, *args):
        return Call("mcp__dia__dia", {"args": args})

    def native_message(self, name, text):
        return Step("native_message", name, text)

    def call_native_message(self, name, text):
        return Call("SendMessage", {"to": name, "message": text, "summary": "A word"})

    def call_shell(self, command):
        return Call("Bash", {"command": command})

    def call_guarded(self, command):
        return self.call_shell(command)

    def call_read(self, path):
        return Call("Read", {"file_path": path})

    def call_write(self, path, content):
        return Call("Write", {"file_path": path, "content": content})

    def call_subagent(self, prompt):
        return Call("Agent", {"description": "An errand", "prompt": prompt})
