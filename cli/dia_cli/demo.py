"""`dia demo`: the real commands, watcher and foresight, in a temporary store and repository."""

import os
import shlex
import tempfile
import textwrap
import time
from pathlib import Path
from typing import Any, TypedDict

from dia.commands.engine import runner
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.engine.request import Program, Request
from dia.core.base import git
from dia.core.base.errors import DiaError
from dia.core.mail import mailbox
from dia.core.sessions.identity import Identity
from dia.live import moments, probe
from dia.worktrees import repository
from dia.worktrees.foresight import Foresight


class Step(TypedDict):
    session: str
    action: str
    output: str


SETTINGS = "HOST = 'localhost'\nPORT = 8080\nTIMEOUT = {timeout}\n"
# The user's own git settings, such as hooks and signing, stay out of it.
_OWN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class _Play:
    def __init__(self, stage: probe.Stage, project: str) -> None:
        self.stage, self.project = stage, project
        self.folders = dict.fromkeys(("web", "api", "human"), project)
        self.steps: list[Step] = []
        self.started = 0.0

    def note(self, session_id: str, action: str, output: str = "") -> None:
        shown = output.replace(f"{os.path.dirname(self.project)}/", "../")
        self.steps.append(Step(session=session_id, action=action, output=shown))

    def run(self, session_id: str, *words: str) -> Any:
        store, self.started = self.stage.store.fresh(), time.perf_counter()
        request = Request(Program(), store, self.folders[session_id], words, Identity(session_id))
        response = runner.execute(request._replace(rights=("machine", "oversight")))
        self.note(session_id, f"$ dia {shlex.join(words)}", response.text)
        return response.result()

    def wake(self) -> None:
        signal = self.stage.next_wake()
        action = f"is woken, {(time.perf_counter() - self.started) * 1000:.0f} ms after the send began"
        self.note(signal.session_id, action, signal.notice.text)
        moments.woken(self.stage.store, signal.session_id)

    def edit(self, session_id: str, timeout: int) -> None:
        folder = self.folders[session_id]
        Path(folder, "settings.py").write_text(SETTINGS.format(timeout=timeout))
        self.note(session_id, f"sets TIMEOUT = {timeout} in settings.py, and does not commit")
        foresight = Foresight(self.stage.store)
        foresight.step(session_id, folder)
        foresight.wait()

    def hear(self, session_id: str) -> None:
        (message,) = (each for each in mailbox.inbox(self.stage.store, session_id) if "path" in each["refs"])
        self.note(session_id, "is told at its next step", f"{message['subject']}\n{message['body']}")


def _commit(folder: str, message: str) -> None:
    git.run(folder, "add", "-A", env=_OWN_GIT)
    git.run(folder, "commit", "-m", message, env=_OWN_GIT)


def _make_repository(folder: str) -> None:
    git.run(folder, "init", "-b", "main", "--template=", env=_OWN_GIT)
    own = {"user.name": "demo", "user.email": "demo@example.invalid", "commit.gpgSign": "false"}
    for key, value in (own | {"core.hooksPath": os.devnull, "merge.verifySignatures": "false"}).items():
        git.run(folder, "config", key, value)
    Path(folder, "settings.py").write_text(SETTINGS.format(timeout=10))
    _commit(folder, "Start")


def _ask(play: _Play) -> None:
    asked = play.run(
        "web", "out", "--to", "api", "--kind", "question", "--body", "Which port does the API use?"
    )
    play.wake()
    play.run("api", "reply", asked["id"], "--body", "8080.")
    play.wake()


def _collide_and_land(play: _Play) -> None:
    task_id = play.run("human", "task", "add", "Wait longer", "--judge", "TIMEOUT is 30")["id"]
    play.folders["api"] = play.run("api", "wt", "create", "api", "--task", task_id)["path"]
    play.folders["web"] = play.run("web", "wt", "create", "web")["path"]
    play.edit("api", 30)
    play.edit("web", 5)
    play.hear("web")
    _commit(play.folders["api"], "Wait longer")
    play.note("api", "is told the same, and commits")
    play.run("api", "task", "done", task_id, "--evidence", "it is 30 now")
    play.run("human", "wt", "land", "api", "--check", "test -s settings.py")


def demo(call: Call) -> Output[list[Step]]:
    closing = ["That was a temporary store. `dia collab enable` does the same for your agents."]
    with tempfile.TemporaryDirectory(prefix="dia-demo-") as folder, probe.stage(f"{folder}/store") as stage:
        play = _Play(stage, os.path.realpath(f"{folder}/project"))
        os.mkdir(play.project)
        for session_id in ("web", "api"):
            stage.enter(session_id, play.project)
        _ask(play)
        try:
            repository.check_git()
        except DiaError as error:
            closing.insert(0, f"Worktrees, conflicts and landing are left out: {error.message}.")
        else:
            _make_repository(play.project)
            _collide_and_land(play)
    told = [
        f"{step['session']} {step['action']}\n{textwrap.indent(step['output'], '    ')}".rstrip()
        for step in play.steps
    ]
    return Output(play.steps, lambda: "\n\n".join([*told, *closing]))
