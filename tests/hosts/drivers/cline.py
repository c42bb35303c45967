import contextlib
import json
import re
import socket
import subprocess
from pathlib import Path

from tests.hosts.drivers.base import DUMMY_KEY, Host, TuiSession
from tests.hosts.harness.waiting import until
from tests.hosts.harness.wire import Call


class ClineSession(TuiSession):
    ready_text = "Auto-approve"
    busy_text = "esc to cancel"
    compacted_text = "ompacted"
    planning_text = "● Plan"
    wake_text = "[dia] New peer mail"
    quit_command = "/quit"

    def submit(self, text):
        self.terminal.type(text)
        until(lambda: self.is_taken(text), f"{text} to be taken")

    def is_taken(self, text):
        # It drops Enter while its session is starting, so this may have to be repeated.
        self.terminal.press("Enter")
        with contextlib.suppress(AssertionError):
            in_the_box = rf"(\n|What can I do for you[^❯]*)❯ {re.escape(text)}"
            return until(lambda: not re.search(in_the_box, self.screen()), "an empty box", timeout=3)
        return False

    def interrupt(self):
        # While a command runs, nothing else says that it is busy.
        self.terminal.wait_for(self.busy_text, "sleep 60)")
        self.terminal.press("Escape")
        self.wait_not_busy()

    def resume_args(self):
        return ["--id", self.id]

    def host_pids(self):
        return [self.terminal.pid, *self.world.pids("--cline-hub-daemon")]


class Cline(Host):
    name = family = "cline"
    program = "node_modules/.bin/cline"
    session_class = ClineSession
    headless_args = ()
    lacks = frozenset({"approval", "title"})
    has_background_subagents = False

    def configure(self, url):
        self.world.env["CLINE_DISABLE_CLINE_PASS_NOTICE"] = "1"
        with socket.create_server(("127.0.0.1", 0)) as free:
            # Its usual port may belong to the hub of whoever runs the tests.
            self.world.env["CLINE_HUB_PORT"] = str(free.getsockname()[1])
        provider = ["--provider", "openai-compatible", "--apikey", DUMMY_KEY, "--modelid", "m1"]
        command = [self.executable, "auth", *provider, "--baseurl", f"{url}/v1"]
        subprocess.run(
            command, env=self.world.env, cwd=self.world.project, stdin=subprocess.DEVNULL, check=True
        )

    def headless_command(self, *steps):
        # It takes a single word for a subcommand.
        return super().headless_command(*steps).replace(" prompt-", " Do\\ prompt-")

    def session_of(self, request):
        return (
            self.errand_of(request)
            or self.transcript_of(request, ".cline/data/sessions/*/*.json").parent.name
        )

    def output_in(self, result):
        """Its own tools answer with a list in JSON."""
        if not result.startswith('[{"query"'):
            return result
        return "\n".join(str(each["result"]) for each in json.loads(result))

    def kind_of(self, request):
        return "turn" if request.tools else "compaction"

    def answer(self, step):
        # A one-shot run ends only by this tool.
        if step.action == "say" and "submit_and_exit" in step.request.tools:
            return Call("submit_and_exit", {"summary": f"It is done: {step.args[0]}", "verified": True})
        return super().answer(step)

    def call_shell(self, command):
        return Call("run_commands", {"commands": [command]})

    def call_read(self, path):
        return Call("read_files", {"files": [{"path": path}]})

    def call_write(self, path, content):
        old = {"old_text": Path(path).read_text()} if Path(path).exists() else {}
        return Call("editor", {"path": path, "new_text": content, **old})

    def call_subagent(self, prompt):
        return Call("spawn_agent", {"systemPrompt": "Run an errand.", "task": prompt})
