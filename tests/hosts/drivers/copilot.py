import re
from pathlib import Path

from tests.hosts.drivers.base import DUMMY_KEY, HARMLESS, AskingSession, Host, write_file
from tests.hosts.harness.wire import Call


class CopilotSession(AskingSession):
    ready_text = "/ commands"
    busy_text = " Working"
    compacted_text = "Compaction completed"
    planning_text = "· Plan ·"
    permission_text = "Do you want to"
    quit_command = "/exit"

    def resume_args(self):
        return [f"--resume={self.id}"]

    def interrupt(self):
        self.terminal.wait_for(self.busy_text)
        self.terminal.press("Escape")
        self.terminal.wait_for("again to")
        self.terminal.press("Escape")
        self.wait_not_busy()
        self.empty_box()


class Copilot(Host):
    name = family = "copilot"
    program = "node_modules/.bin/copilot"
    session_class = CopilotSession
    headless_args = ("--allow-tool=shell", "-p")
    terminal_args = tuple(f"--allow-tool=shell({command})" for command in HARMLESS)
    lacks = frozenset({"title"})
    has_background_subagents = False

    def __init__(self, world, experimental=True):
        self.experimental = experimental
        if not experimental:
            self.lacks |= {"wake"}
        super().__init__(world)

    def configure(self, url):
        write_file(self.world.home / ".copilot/config.json", {"trustedFolders": [str(self.world.project)]})
        write_file(self.world.home / ".copilot/settings.json", {"experimental": self.experimental})
        self.keep_unpacked("copilot")
        self.world.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
            "COPILOT_MODEL": "m1",
        }

    def session_of(self, request):
        folder = re.search(r"session-state/([0-9a-f-]{36})", request.system)
        return self.errand_of(request) or (folder and folder[1])

    def kind_of(self, request):
        if "compaction" in request.headers.get("x-interaction-type", ""):
            return "compaction"
        return "turn" if request.tools else "title"

    def call_dia(self, *args):
        return Call("dia-dia", {"args": args})

    def call_shell(self, command):
        return Call("bash", {"command": command, "description": "Run a command"})

    call_guarded = call_shell

    def call_read(self, path):
        return Call("view", {"path": path})

    def call_write(self, path, content):
        if Path(path).exists():
            return Call("edit", {"path": path, "old_str": Path(path).read_text(), "new_str": content})
        return Call("create", {"path": path, "file_text": content})

    def call_subagent(self, prompt):
        errand = {"name": "errand", "description": "An errand", "agent_type": "general-purpose"}
        return Call("task", {**errand, "prompt": prompt, "mode": "sync"})
