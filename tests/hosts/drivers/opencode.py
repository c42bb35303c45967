import json

from tests.hosts.drivers.base import DUMMY_KEY, Host, TuiSession, write_file
from tests.hosts.harness.waiting import until
from tests.hosts.harness.wire import Call

UNLOAD_WITNESS = """\
import { writeFileSync } from "node:fs"
export default { id: "witness", setup: () => () => writeFileSync(%s, "") }
"""


class OpencodeSession(TuiSession):
    # The provider's name; opencode 2 drops a prompt that comes before it shows.
    ready_text = " mock"
    # The hint about Esc; "interrupted" stays in the transcript.
    busy_text = "interrupt "
    compacted_text = "Summarised."
    clear_command = "/new"

    def plan_args(self):
        return ["--agent", "plan", "--model", f"mock/{self.host.other_model}"]

    def is_planning(self):
        # Each answer is signed with its agent, and so is the prompt box.
        screen = self.screen()
        return "Plan ·" in screen and "Build ·" not in screen

    def asks_permission(self):
        return "Permission required" in self.screen()

    def resume_args(self):
        return ["-s", self.id]

    def interrupt(self):
        self.terminal.wait_for(self.busy_text)
        self.terminal.press("Escape")
        self.terminal.wait_for("again to interrupt")
        self.terminal.press("Escape")
        self.wait_not_busy()


class Opencode2Session(OpencodeSession):
    def launch(self, plan=False):
        self.open_terminal()
        if plan:
            self.terminal.press("BTab")
            self.terminal.wait_for("Plan · m1")
            self.submit("/models")
            self.terminal.wait_for("Select model")
            self.terminal.wait_for(self.host.other_model)
            self.terminal.press("Down", "Enter")
            self.terminal.wait_for("Select variant")
            self.terminal.press("Enter")
            until(lambda: "Select variant" not in self.screen(), "the dialog to close")

    def host_pids(self):
        return [self.terminal.pid, *self.world.pids("serve --service")]


class Opencode(Host):
    family = "opencode"
    program = "node_modules/.bin/opencode"
    # In opencode 2, a subagent's x-session-id is its parent's.
    session_header = "x-opencode-session-id"
    session_class = OpencodeSession
    other_model = "m2"
    has_background_subagents = False

    def __init__(self, world, **settings):
        self.settings = settings
        super().__init__(world)

    def configure(self, url):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"m1": {}, self.other_model: {}},
            "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
        }
        config = {
            "model": "mock/m1",
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],
            "permission": {"bash": {"touch guarded*": "ask"}},
            **self.settings,
        }
        write_file(self.world.home / f".config/{self.family}/{self.family}.json", config)
        self.world.env |= {
            f"{self.family.upper()}_DISABLE_AUTOUPDATE": "1",
            f"{self.family.upper()}_DISABLE_MODELS_FETCH": "1",
            f"{self.family.upper()}_DISABLE_LSP_DOWNLOAD": "1",
            # Offline, opencode 1 otherwise waits 75 s for npm once any plugin exists.
            "npm_config_offline": "true",
        }

    def call_guarded(self, command):
        return self.call_shell(command)

    def kind_of(self, request):
        if "Do not mention the summary process" in request.messages[-1][1]:
            return "compaction"
        return "turn" if request.tools else "title"


class Opencode1(Opencode):
    name = "opencode1"
    headless_args = ("run",)

    def call_shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    def call_read(self, path):
        return Call("read", {"filePath": path})

    def call_write(self, path, content):
        return Call("write", {"filePath": path, "content": content})

    def call_subagent(self, prompt):
        return Call("task", {"description": "An errand", "prompt": prompt, "subagent_type": "general"})


class Opencode2(Opencode):
    name = "opencode2"
    session_class = Opencode2Session
    headless_args = ("run", "--standalone")

    def call_shell(self, command):
        return Call("shell", {"command": command})

    def call_read(self, path):
        return Call("read", {"path": path})

    def call_write(self, path, content):
        return Call("write", {"path": path, "content": content})

    def call_subagent(self, prompt):
        return Call("subagent", {"description": "An errand", "prompt": prompt, "agent": "general"})

    def call_script(self, source):
        return Call("execute", {"code": source})

    def watch_for_unload(self):
        """The path of a file that appears when the project's plugins are unloaded."""
        witness = self.world.root / "unloaded"
        plugin = UNLOAD_WITNESS % json.dumps(str(witness))
        write_file(self.world.project / ".opencode/plugins/witness.js", plugin)
        return witness
