"""One use of each agent command. A case sets the scene, runs the command, checks its work and tidies up.

`run(*words, api=...)` is the timed part. It returns the output as an agent reads it.
A module named `cases_SUBJECT` beside this one adds its cases with the same `case`.
"""

import pkgutil
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from benchmarks.products import out
from benchmarks.sampling import sentence, word
from benchmarks.stores import ME, PEER
from dia.commands.engine import table
from tests.support import eventually


class Case(NamedTuple):
    name: str
    play: Callable
    in_tool: bool
    in_api: bool
    reads_history: bool


CASES = []


def case(command, variant="", *, in_api=True, reads_history=False):
    (entry,) = (each for each in table.commands() if each.name == command)

    def register(play):
        CASES.append(Case(f"{command} {variant}".strip(), play, entry.in_tool, in_api, reads_history))
        return play

    return register


def named(names):
    if unknown := set(names or ()) - {each.name for each in CASES}:
        raise SystemExit(f"no command {sorted(unknown)}; there are: {', '.join(c.name for c in CASES)}")
    return [each for each in CASES if not names or each.name in names]


def untimed_commands():
    return [each.name for each in table.commands() if each.name not in {case.name for case in CASES}]


def api(method, *arguments, **keywords):
    return method, arguments, keywords


def _state(scene, message):
    return scene.me.show(message["id"])["state"]


def _found_id(prefix, output):
    return re.search(rf"\b{prefix}[\w-]+", output)[0]


@case("whoami")
def whoami(scene, run):
    assert ME in run("whoami", api=api("whoami"))


@case("who")
def who(scene, run):
    assert PEER[-6:] in run("who", api=api("who"))


@case("out")
def send(scene, run):
    subject, body = word(), sentence()
    sent = _found_id("m-", run(*out(PEER, body, subject), api=api("send", PEER, subject, body)))
    assert scene.peer.close(sent)["body"] == body


def _read_new_mail(scene, read):
    (message,) = scene.peer.send(ME, word(), sentence())
    assert message["body"] in read()
    # A running process marks mail only after it has answered.
    eventually(lambda: _state(scene, message) == "delivered")
    scene.me.close(message["id"])


@case("in")
def inbox(scene, run):
    _read_new_mail(scene, lambda: run("in", api=api("inbox")))


@case("wait")
def wait(scene, run):
    """For mail that is there already."""
    _read_new_mail(scene, lambda: run("wait", api=api("wait_for_mail")))


@case("reply")
def reply(scene, run):
    question, body = scene.dia.ask(PEER, ME, body=sentence()), sentence()
    run("reply", question, "--body", body, api=api("reply", question, body))
    assert scene.peer.close(scene.me.show(question)["reply_id"])["body"] == body


@case("ack")
def ack(scene, run):
    (message,) = scene.peer.send(ME, word(), sentence())
    run("ack", message["id"], api=api("ack", message["id"]))
    assert _state(scene, message) == "acked"
    scene.me.close(message["id"])


@case("close")
def close(scene, run):
    (message,) = scene.peer.send(ME, word(), sentence())
    run("close", message["id"], api=api("close", message["id"]))
    assert _state(scene, message) == "closed"


@case("show")
def show(scene, run):
    message = scene.last_in_thread
    assert message["body"] in run("show", message["id"], api=api("show", message["id"]))


@case("sent")
def sent(scene, run):
    (question,) = scene.me.send(PEER, word(), sentence(), kind="question")
    assert question["subject"] in run("sent", api=api("sent"))
    scene.me.close(question["id"])


@case("thread")
def thread(scene, run):
    message = scene.last_in_thread
    assert message["body"] in run("thread", message["thread_id"], api=api("thread", message["thread_id"]))


@case("adopt")
def adopt(scene, run):
    former = f"former-{word()}"
    scene.come_and_go(former)
    (message,) = scene.peer.send(former, word(), sentence())
    run("adopt", former, api=api("adopt", former))
    assert scene.me.close(message["id"])["to"]["session_id"] == ME


@case("claim")
def claim(scene, run):
    path, reason = f"src/{word()}.py", sentence()
    run("claim", path, "--reason", reason, api=api("claim", path, reason=reason))
    assert [released["reason"] for released in scene.me.unclaim(path)] == [reason]


@case("claims")
def claims(scene, run):
    assert scene.claim["path"] in run("claims", api=api("claims"))


@case("unclaim")
def unclaim(scene, run):
    path = f"src/{word()}.py"
    scene.me.claim(path)
    run("unclaim", path, api=api("unclaim", path))
    assert not scene.me.claims(path)


def _drop(scene, task_id):
    """Returns the task as it is afterwards."""
    return scene.me.set_task_status(task_id, "dropped")


@case("task add")
def add_task(scene, run):
    title = sentence()
    added = _found_id("t-", run("task", "add", title, api=api("add_task", title)))
    assert _drop(scene, added)["title"] == title


@case("task list")
def list_tasks(scene, run):
    assert scene.open_task["title"] in run("task", "list", api=api("tasks"))


def _show_task(run, task):
    assert task["title"] in run("task", "show", task["id"], api=api("task", task["id"]))


@case("task show")
def show_task(scene, run):
    _show_task(run, scene.open_task)


@case("task show", "(done)")
def show_done_task(scene, run):
    _show_task(run, scene.done_task)


@case("task take")
def take_task(scene, run):
    task = scene.me.add_task(sentence())["id"]
    run("task", "take", task, api=api("take_task", task))
    assert _drop(scene, task)["owner"] == ME


@case("task assign")
def assign_task(scene, run):
    task = scene.me.add_task(sentence())["id"]
    run("task", "assign", task, "--to", PEER, api=api("assign_task", task, PEER))
    assert task in [message["refs"].get("task") for message in scene.me.sent()]
    assert _drop(scene, task)["owner"] == PEER


@case("task status")
def set_task_status(scene, run):
    task = scene.me.add_task(sentence())["id"]
    run("task", "status", task, "review", api=api("set_task_status", task, "review"))
    assert scene.me.task(task)["status"] == "review"
    _drop(scene, task)


@case("task done")
def finish_task(scene, run):
    task, evidence = scene.me.add_task(sentence(), judge=sentence())["id"], sentence()
    finish = api("set_task_status", task, "done", evidence=evidence)
    run("task", "done", task, "--evidence", evidence, api=finish)
    assert scene.me.task(task)["status"] == "done"


@case("task link")
def link_task(scene, run):
    task, other = scene.me.add_task(sentence())["id"], scene.open_task["id"]
    run("task", "link", task, "--depends", other, api=api("link_task", task, depends=[other]))
    assert _drop(scene, task)["deps"] == [other]


@case("task unlink")
def unlink_task(scene, run):
    other = scene.open_task["id"]
    task = scene.me.add_task(sentence(), depends=[other])["id"]
    run("task", "unlink", task, "--depends", other, api=api("unlink_task", task, depends=[other]))
    assert _drop(scene, task)["deps"] == []


@case("graph", reads_history=True)
def graph(scene, run):
    """It draws finished tasks too. An agent gets a large graph in parts, and this is the first."""
    drawn = run("graph", api=api("graph"))
    assert scene.open_task["id"] in drawn or ("t-" in drawn and "--from-line" in drawn)


@case("graph", "--task")
def graph_around(scene, run):
    task = scene.open_task["id"]
    assert task in run("graph", "--task", task, api=api("graph", task=task))


@case("status")
def status(scene, run):
    assert PEER[-6:] in run("status", api=api("status"))


@case("stats", in_api=False, reads_history=True)
def stats(scene, run):
    counts = re.findall(r"(\d+) messages", run("stats").replace(",", ""))
    assert max(map(int, counts)) >= scene.finished_messages


@case("capabilities", in_api=False)
def capabilities(scene, run):
    assert "task unlink" in run("capabilities")


@case("gc", in_api=False, reads_history=True)
def gc(scene, run):
    """A dry run, which leaves the history for the next sample."""
    assert "would" in run("gc", "--dry-run").lower()


for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if module.name.startswith("cases_"):
        import_module(f"benchmarks.{module.name}")
