import contextlib
import json
import os
import shutil

from tests.hosts.drivers.base import DUMMY_KEY, INSTALLED, Host, TuiSession, write_file
from tests.hosts.harness import processes
from tests.hosts.harness.waiting import marker, until
from tests.hosts.harness.wire import Call

HOOKS_DIALOG = "Hooks need review"
CONFIG = """\
model = "gpt-6.3-astra"
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"

[projects."{project}"]
trust_level = "trusted"
"""


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


class CodexSession(TuiSession):
    busy_text = "esc to interrupt"
    compacted_text = "Context compacted"
    quit_command = "/quit"

    def launch(self, plan=False):
        self.open_terminal(*(["-m", self.host.other_model] if plan else []))
        if plan:
            # A mode that is set before the thread exists is lost, and only a turn shows that it does.
            self.turn()
            self.submit("/plan")
            self.terminal.wait_for("Plan mode")

    def wait_ready(self):
        # The status line comes only once the daemon has answered.
        status_line = f" · {self.cwd}"
        if self.terminal.wait_for(HOOKS_DIALOG, status_line) == HOOKS_DIALOG:
            until(self.move_to_trust_all, "the choice to trust the hooks")
            self.terminal.press("Enter")
            until(lambda: HOOKS_DIALOG not in self.screen(), "the hooks dialog to close")
            self.terminal.wait_for(status_line)

    def move_to_trust_all(self):
        # The dialog drops keys for a moment after it opens, so this may have to be repeated.
        self.terminal.press("Down")
        with contextlib.suppress(AssertionError):
            return self.terminal.wait_for("› 2. Trust all", timeout=1)
        return None

    def asks_permission(self):
        return "Would you like to run" in self.screen()

    def fork_args(self):
        return ["fork", self.id]

    def is_planning(self):
        modes = [text for _, text in self.requests[-1].messages if "<collaboration_mode>" in text]
        return bool(modes) and "# Plan Mode" in modes[-1]

    def host_pids(self):
        """The npm launcher, the TUI, the daemon and its updater, but not the hooks below them."""
        native = [
            pid
            for pid in self.world.pids()
            if processes.command_line(pid).partition(" ")[0].endswith("/codex")
        ]
        return [self.terminal.pid, *native]

    def resume_args(self):
        return ["resume", self.id]


class Codex(Host):
    name = family = "codex"
    program = "node_modules/.bin/codex"
    session_header = "thread-id"
    session_class = CodexSession
    headless_args = ("exec",)
    other_model = "gpt-6.2-astra"
    has_read_tool = False

    def configure(self, url):
        write_file(self.world.home / ".codex/config.toml", CONFIG.format(url=url, project=self.world.project))
        self.world.env["SCRIPTED_KEY"] = DUMMY_KEY
        self.link_daemon_package()
        self.world.callback(self.remove_sockets)

    def link_daemon_package(self):
        """Lay out what a first launch leaves behind, without its copy of 400 MB."""
        (package,) = (INSTALLED / self.name).glob("node_modules/@openai/codex-*/vendor/*")
        version = json.loads((package / "codex-package.json").read_text())["version"]
        daemon = self.world.home / ".codex/packages/app-server-daemon"
        release = daemon / "releases" / f"{version}-{package.name}"
        shutil.copytree(package, release, copy_function=link_or_copy)
        (release / "codex").symlink_to("bin/codex")
        (daemon / "current").symlink_to(release)

    def remove_sockets(self):
        """The daemon keeps its sockets outside HOME, and links to them."""
        for link in (self.world.home / ".codex").glob("app-server-*/*.sock"):
            socket = link.resolve()
            socket.unlink(missing_ok=True)
            socket.with_suffix(".lock").unlink(missing_ok=True)

    def kind_of(self, request):
        if json.loads(request.headers["x-codex-turn-metadata"])["request_kind"] == "compaction":
            return "compaction"
        return "title" if request.body.get("text", {}).get("format") else "turn"

    def call_shell(self, command):
        return Call("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")

    def call_dia(self, *args):
        return Call(
            "exec", f"text((await tools.mcp__dia__dia({json.dumps({'args': args})})).content[0].text)"
        )

    def call_script(self, source):
        return Call("exec", source)

    def call_guarded(self, command):
        asking = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "A test"}
        return Call("exec", f"text((await tools.exec_command({json.dumps(asking)})).output)")

    def call_read(self, path):
        return self.call_shell(f"cat {path}")

    def call_write(self, path, content):
        lines = [f"+{line}" for line in content.splitlines()]
        patch = "\n".join(["*** Begin Patch", f"*** Add File: {path}", *lines, "*** End Patch"])
        return Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")

    def call_subagent(self, prompt):
        errand = {"task_name": marker("errand").replace("-", "_"), "message": prompt, "fork_turns": "none"}
        return Call("spawn_agent", errand, namespace="collaboration")
