from tests.hosts.drivers.base import DUMMY_KEY, HARMLESS, AskingSession, Host, write_file
from tests.hosts.harness.waiting import until
from tests.hosts.harness.wire import Call

TRUST_DIALOG = "Trust this project?"
CONFIG = """\
default_model = "m1"

[providers.mock]
type = "openai"
base_url = "{url}/v1"
api_key = "{key}"

[models.m1]
provider = "mock"
model = "m1"
max_context_size = 200000

[models.m2]
provider = "mock"
model = "m2"
max_context_size = 200000
"""
RULE = '\n[[permission.rules]]\ndecision = "allow"\npattern = "Bash({}*)"\n'


class KimiSession(AskingSession):
    ready_text = "context: "
    busy_text = " · Tip: "
    compacted_text = "Compaction complete"
    planning_text = " plan "
    permission_text = "Approve once"
    quit_command = "/exit"
    clear_command = "/new"

    def wait_ready(self):
        if self.terminal.wait_for(TRUST_DIALOG, self.ready_text) == TRUST_DIALOG:
            self.terminal.press("Enter")
            until(lambda: TRUST_DIALOG not in self.screen(), "the dialog to close")
        super().wait_ready()

    def resume_args(self):
        return ["-S", self.id]


class Kimi(Host):
    name = family = "kimi"
    program = "node_modules/.bin/kimi"
    session_class = KimiSession
    headless_args = ("-p",)
    lacks = frozenset({"mid-turn", "title", "wake"})
    has_background_subagents = False

    def configure(self, url):
        rules = "".join(RULE.format(command) for command in HARMLESS)
        write_file(self.world.home / ".kimi-code/config.toml", CONFIG.format(url=url, key=DUMMY_KEY) + rules)

    def session_of(self, request):
        return self.errand_of(request) or request.body.get("prompt_cache_key")

    def kind_of(self, request):
        if "run out of context" in request.messages[-1][1]:
            return "compaction"
        return "turn" if request.tools and "response_format" not in request.body else "title"

    def call_dia(self, *args):
        return Call("mcp__dia__dia", {"args": args})

    def call_shell(self, command):
        return Call("Bash", {"command": command})

    call_guarded = call_shell

    def call_read(self, path):
        return Call("Read", {"path": path})

    def call_write(self, path, content):
        return Call("Write", {"path": path, "content": content})

    def call_subagent(self, prompt):
        return Call("Agent", {"description": "An errand", "prompt": prompt})
