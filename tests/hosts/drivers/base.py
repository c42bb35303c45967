"""What all drivers share. A `Host` is an installed program, and a `Session` one conversation in it."""

import contextlib
import json
import os
import re
import shlex
import shutil
import time
import warnings
from pathlib import Path

from tests.hosts.harness import processes
from tests.hosts.harness.steps import say
from tests.hosts.harness.waiting import PATIENCE, marker, until
from tests.hosts.harness.wire import Call
from tests.support import cannot_run

INSTALLED = Path(__file__).parents[3] / ".hosts"
DUMMY_KEY = "dummy-key-for-the-scripted-model"
# The commands that scenarios run with nobody to allow them.
HARMLESS = ("sleep", "echo", "true")
# How long a test listens before it believes that no wake comes; a wake takes well under a second.
SILENCE = 2.0


class HostDidNotStart(AssertionError):
    """Its terminal never showed that it was ready."""


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


class Host:
    name: str
    # What dia calls this host.
    family: str
    # Below this host's folder in .hosts/.
    program: str
    session_header: str
    session_class: type
    has_read_tool = True
    # Whether a parent goes on while its subagent works.
    has_background_subagents = True
    # What scenarios may ask for with `pytest.mark.needs`, and this host cannot do.
    lacks = frozenset()
    terminal_args = ()
    other_model = "m2"
    # What the model says that a request cost. Some hosts refuse to compact a conversation that seems small.
    request_tokens = 10
    # How many times the usual patience its start may take.
    slowness = 1

    def __init__(self, world):
        self.world = world
        installed = INSTALLED / self.name / self.program
        if not (INSTALLED / self.name / "pin").exists():
            cannot_run(f"{self.name} is not installed; run tests/hosts/install.sh")
        self.executable = world.bin / installed.name
        self.executable.symlink_to(installed)
        if not (world.bin / "node").exists():
            (world.bin / "node").symlink_to(shutil.which("node"))
        self.configure(world.model.url_for(self))

    def keep_unpacked(self, cache_name):
        """Shares between tests what the host would unpack into each new HOME.

        Each worker has its own copy, since hosts do not expect another to be unpacking.
        """
        unpacked = INSTALLED / "warm" / self.name / os.environ.get("PYTEST_XDIST_WORKER", "gw0")
        unpacked.mkdir(parents=True, exist_ok=True)
        (self.world.home / ".cache").mkdir(exist_ok=True)
        (self.world.home / ".cache" / cache_name).symlink_to(unpacked)

    def can(self, *abilities):
        return self.lacks.isdisjoint(abilities)

    def start(self, cwd=None, env=None, plan=False):
        """Launch the host. With `plan`, in plan mode and on `other_model`."""
        session = self.session_class(self, cwd or self.world.project, env or {})
        try:
            session.launch(plan)
        except HostDidNotStart as error:
            # The only thing that is ever tried again. No check has been made of this host yet.
            warnings.warn(f"{self.name} is started again: {error}", stacklevel=1)
            session.abandon()
            session.launch(plan)
        return session

    def open(self, *steps, **options):
        """Launch, and run a first turn."""
        session = self.start(**options)
        session.turn(*steps)
        return session

    def headless_command(self, *steps):
        """A shell command that runs one turn of `steps` without a terminal."""
        cue = marker("prompt")
        self.world.model.script_on_cue(cue, steps)
        return shlex.join([str(self.executable), *self.headless_args, cue]) + " </dev/null"

    def run_headless(self, *steps):
        """Returns what the host printed, once it has exited with 0."""
        output = self.world.root / marker("output")
        script = f"{self.headless_command(*steps)} >{output}"
        terminal = self.world.tmux.open(self.name, ["sh", "-c", script], self.world.project, self.world.env)
        assert terminal.wait_exit() == 0
        return output.read_text()

    def session_of(self, request):
        return request.headers.get(self.session_header)

    def output_in(self, result):
        return result

    def errand_of(self, request):
        """A name for a subagent whose requests have none of their own."""
        said = "\n".join(text for role, text in request.messages if role == "user")
        found = re.search(r"(errand|prompt)-[0-9a-f]{8}", said)
        return found[0] if found and found[1] == "errand" else None

    def transcript_of(self, request, pattern):
        """For a host whose requests name no session: the file below HOME that has one of its prompts."""
        cues = "|".join(re.findall(r"prompt-[0-9a-f]{8}", request.text))
        return until(
            lambda: next(
                (path for path in self.world.home.glob(pattern) if re.search(cues, path.read_text())), None
            ),
            f"a transcript with {cues}",
        )

    def answer(self, step):
        """The text or tool call that means `step` here."""
        return step.args[0] if step.action == "say" else getattr(self, f"call_{step.action}")(*step.args)

    def call_dia(self, *args):
        return Call("dia", {"args": args})


class Session:
    def __init__(self, host, cwd, env):
        self.host = host
        self.world = host.world
        self.model = host.world.model
        self.cwd = cwd
        self.env = env
        self.id = None

    @property
    def requests(self):
        """This session's model requests, side requests left out."""
        return self.model.turns(self.id)

    def script(self, *steps):
        """What the model does next, whoever starts the turn. With no step left, it ends the turn."""
        self.model.script(self.id, steps)

    def respond(self, responder):
        """With no step left, ask `responder(request)` for one."""
        self.model.responders[self.id] = responder

    def prompt(self, *steps):
        """Send a person's prompt, and return its first request."""
        steps = steps or [say()]
        cue = marker("prompt")
        self.model.script_on_cue(cue, steps)
        self.submit(cue)
        self.id = steps[0].reached().session
        return steps[0].request

    def turn(self, *steps):
        """Like `prompt`, and wait for the turn's end."""
        first = self.prompt(*steps)
        self.wait_idle()
        return first

    def run(self, step):
        """One tool call in a turn of its own."""
        self.turn(step)
        return step

    def run_allowed(self, step):
        """Like `run`, for a call that the person may have to allow."""
        self.prompt(step)
        self.allow(step)
        self.wait_idle()
        return step

    def allow(self, step):
        step.finished()

    def wait_idle(self):
        def idle():
            last = self.requests[-1]
            return last.step.action == "say" and self.has_settled_on(last.step) and last is self.requests[-1]

        until(idle, f"{self.id} to be idle")

    def wait_heard(self, text):
        """The first request in which `text` reaches the model."""
        return until(
            lambda: next((request for request in self.requests if text in request.text), None),
            f"{text!r} to reach the model of {self.id}",
        )

    def wait_woken_by(self, mail):
        """Wait for the turn that brings `mail`, and for its end."""
        request = self.wait_heard(mail["body"])
        self.wait_idle()
        return request

    def receive(self, mail):
        """Mail for an idle session: by a wake, or with a prompt where the host has no wake."""
        assert mail["delivery"]["mode"] == ("wake" if self.host.can("wake") else "next-prompt")
        if not self.host.can("wake"):
            assert mail["body"] in self.turn().text
        return self.wait_woken_by(mail)

    def has_heard(self, text):
        return any(text in request.text for request in self.requests)

    @contextlib.contextmanager
    def staying_silent(self):
        """Asserts that the block, and a moment after it, bring no model request."""
        before = len(self.requests)
        yield
        time.sleep(SILENCE)
        assert self.requests[before:] == []

    def kill_host(self):
        """kill -9 of the host's own processes. Their children are left to notice."""
        pids = self.host_pids()
        processes.kill(pids)
        until(lambda: not any(map(processes.is_alive, pids)), "the host to die")


class TuiSession(Session):
    ready_text: str
    busy_text: str
    compacted_text: str
    planning_text: str
    wake_text = "dia: mail from"
    quit_command = "/exit"
    clear_command = "/clear"
    compact_command = "/compact"

    def launch(self, plan=False):
        self.open_terminal(*(self.plan_args() if plan else []))

    def resume(self):
        self.open_terminal(*self.resume_args())

    def open_terminal(self, *args):
        command = [self.host.executable, *self.host.terminal_args, *args]
        self.terminal = self.world.tmux.open(self.host.name, command, self.cwd, self.world.env | self.env)
        try:
            self.wait_ready()
        except AssertionError as error:
            raise HostDidNotStart(str(error)) from None

    def abandon(self):
        processes.kill([self.terminal.pid, *processes.descendants(self.terminal.pid)])

    def wait_ready(self):
        self.terminal.wait_for(self.ready_text, timeout=PATIENCE * self.host.slowness)

    def plan_args(self):
        return ["--plan", "--model", self.host.other_model]

    def is_planning(self):
        return self.planning_text in self.screen()

    def screen(self):
        return self.terminal.screen()

    def submit(self, text):
        self.terminal.submit(text)

    def has_settled_on(self, step):
        screen = self.screen()
        return step.args[0] in screen and self.busy_text not in screen

    def answer_permission(self, step):
        # A dialog ignores keys for a moment after it opens.
        until(self.asks_permission, "the permission prompt")
        until(
            lambda: step.next_request or (self.asks_permission() and self.terminal.press("Enter")),
            f"{step} to run",
        )

    def fork(self):
        """A copy of this conversation in another terminal. Its id is known from its first prompt."""
        copy = type(self)(self.host, self.cwd, self.env)
        copy.open_terminal(*self.fork_args())
        return copy

    def wait_not_busy(self):
        until(lambda: self.busy_text not in self.screen(), "the turn to stop")

    def interrupt(self):
        self.terminal.wait_for(self.busy_text)
        self.terminal.press("Escape")
        self.wait_not_busy()

    def compact(self):
        self.submit(self.compact_command)
        self.terminal.wait_for(self.compacted_text)
        self.wait_not_busy()

    def clear(self):
        """Start a new conversation in this terminal. Its id is known from its first prompt."""
        last_words = self.requests[-1].step.args[0]
        self.submit(self.clear_command)
        until(lambda: last_words not in self.screen(), "the screen to clear")
        self.wait_ready()
        successor = type(self)(self.host, self.cwd, self.env)
        successor.terminal = self.terminal
        return successor

    def quit(self):
        self.submit(self.quit_command)
        self.terminal.wait_exit()

    def host_pids(self):
        return [self.terminal.pid]


class AskingSession(TuiSession):
    """In a host that asks before most shell commands and edits."""

    permission_text: str
    quit_command = "/quit"

    def asks_permission(self):
        return self.permission_text in self.screen()

    def allow(self, step):
        if until(lambda: step.next_request or self.asks_permission(), f"{step} to run or to ask") is True:
            self.answer_permission(step)

    def interrupt(self):
        super().interrupt()
        self.empty_box()

    def empty_box(self):
        """An unanswered prompt may be put back there, a moment after Esc."""
        time.sleep(0.5)
        self.terminal.press("C-u")

    def resume_args(self):
        return ["--resume", self.id]

    def host_pids(self):
        """The npm launcher, and the program that it may have started."""
        below = processes.descendants(self.terminal.pid)
        lines = {pid: processes.command_line(pid) for pid in below}
        return [
            self.terminal.pid,
            *(pid for pid in below if re.search(rf"/{self.host.name}( -|$)", lines[pid])),
        ]
