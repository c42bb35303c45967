"""`dia demo`: the real commands and the real watcher, in a temporary store."""

import os
import shlex
import tempfile
import textwrap
import time
from typing import Any, TypedDict

from dia.commands.engine import runner
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.engine.request import Program, Request
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
from dia.live import moments, probe


class Step(TypedDict):
    session: str
    action: str
    output: str


class _Play:
    def __init__(self, stage: probe.Stage, project: str) -> None:
        self.stage, self.project = stage, project
        self.steps: list[Step] = []
        self.started = 0.0

    def run(self, session_id: str, *words: str) -> Any:
        store, self.started = Store(self.stage.store.root), time.perf_counter()
        response = runner.execute(Request(Program(), store, self.project, words, Identity(session_id)))
        self.steps.append(Step(session=session_id, action=f"$ dia {shlex.join(words)}", output=response.text))
        return response.result()

    def wake(self) -> None:
        signal = self.stage.next_wake()
        action = f"is woken, {(time.perf_counter() - self.started) * 1000:.0f} ms after the send began"
        self.steps.append(Step(session=signal.session_id, action=action, output=signal.notice.text))
        moments.woken(self.stage.store, signal.session_id)


def demo(call: Call) -> Output[list[Step]]:
    with tempfile.TemporaryDirectory(prefix="dia-demo-") as folder, probe.stage(f"{folder}/store") as stage:
        play = _Play(stage, f"{folder}/project")
        os.mkdir(play.project)
        for session_id in ("web", "api"):
            stage.enter(session_id, play.project)
            moments.retitle(stage.store, session_id, f"{session_id} work")
        question = ("--kind", "question", "--subject", "Port?", "--body", "Which port does the API use?")
        asked = play.run("web", "out", "--to", "api", *question)
        play.wake()
        play.run("api", "reply", asked["id"], "--body", "8080.")
        play.wake()
        play.run("web", "show", asked["id"])
        play.run("api", "claim", "src/", "--reason", "renaming the routes")
        play.run("web", "claim", "src/client.py")
    told = [
        f"{step['session']} {step['action']}\n" + textwrap.indent(step["output"], "    ")
        for step in play.steps
    ]
    closing = "That was a temporary store. `dia collab enable` does the same for your agents."
    return Output(play.steps, lambda: "\n\n".join([*told, closing]))
