"""`dia start`, `stop` and `resume`, with each host in a terminal."""

import json
import re

import pytest

from dia_adapters.launching import LAUNCHING
from tests.hosts.harness.steps import dia, say, shell
from tests.hosts.harness.waiting import marker, until
from tests.hosts.starts import Desk, with_terminal

AWKWARD = """--not a flag: "double" 'single' $HOME `id`; #{pane_id} \\;\nsecond line"""


@pytest.fixture
def desk(world):
    return Desk(world)


def hosts(*in_ci):
    return [pytest.param(n, marks=() if n in in_ci else pytest.mark.long_list) for n in with_terminal()]


def users_own_words(request):
    """What the user's messages hold outside dia's frames."""
    said = "\n".join(text for role, text in request.messages if role == "user")
    return re.sub(r"(?s)\[dia\] Peer mail.*?\[/dia\]", "", said)


@pytest.mark.parametrize("name", hosts("claude", "codex", "opencode2"))
def test_from_a_task_to_an_agent_that_is_stopped_and_resumed(desk, world, name, check):
    host = desk.install(name)
    if not LAUNCHING[host.family].prompt:
        assert "takes no first prompt" in desk.dia("start", host.family, "Hello", check=False).stderr
        return
    title, body, cue = marker("title"), marker("body"), marker("prompt")
    task = world.dia_json("task", "add", title, "--body", body)["id"]
    first = say().held()
    world.model.script_on_cue(cue, [first])
    started = desk.start(host.family, f"{AWKWARD} {cue}", "--task", task, "--worktree", "work")
    request, session_id = first.reached(), started["session_id"]

    with check("it owns the task, in its worktree, and knows it from its first request"):
        shown = world.dia_json("task", "show", task)
        assert (shown["owner"], shown["status"]) == (session_id, "doing")
        assert shown["worktree"] == started["cwd"] == f"{world.project}-worktree--work"
        assert desk.listing(started)["cwd"] == started["cwd"]
        assert request.session == session_id
        assert title in request.text and body in request.text
        assert f"you are {started['address']}," in request.text
    with check("only the typed prompt speaks as the user, and it is whole"):
        assert f"{AWKWARD} {cue}" in users_own_words(request)
        assert title not in users_own_words(request) and body not in users_own_words(request)
    with check("it is stopped in the middle of a turn"):
        assert desk.json("stop", started["address"])["tasks"] == [task]
        assert desk.listing(started)["presence"] == "ended"
        assert "abandoned" in [each["kind"] for each in world.dia_json("status", check=False)["problems"]]
    with check("it comes back with its mail"):
        mail, words = desk.mail(started), marker("words")
        world.as_person("say", started["address"], words)
        (resumed,) = desk.json("resume", started["address"], "--detach")
        assert resumed == started
        reopened = desk.wait_heard(session_id, "Your session was reopened")
        assert reopened.text.count(mail) == reopened.text.count(f"\n{words}\n") == 1
        until(lambda: desk.listing(started)["presence"] == "idle", "it to be idle")


@pytest.mark.parametrize("name", hosts("claude"))
def test_a_prompt_that_begins_with_a_dash(desk, world, name):
    host = desk.install(name)
    if LAUNCHING[host.family].prompt:
        cue, first = marker("prompt"), say()
        world.model.script_on_cue(cue, [first])
        started = desk.start(host.family, f"{AWKWARD} {cue}")
        assert f"{AWKWARD} {cue}" in users_own_words(first.reached())
        assert first.request.session == started["session_id"]


@pytest.mark.parametrize("name", ["codex", "opencode2"])
def test_three_at_once_in_one_folder(desk, world, name):
    host = desk.install(name)
    tasks = [world.dia_json("task", "add", marker("title")) for _ in range(3)]
    running = [
        desk.begin("start", host.family, "--task", task["id"], "--handle", f"w{number}", "--detach", "--json")
        for number, task in enumerate(tasks)
    ]
    everyone = [json.loads(each.communicate()[0])[0] for each in running]
    for number, (task, started) in enumerate(zip(tasks, everyone, strict=True)):
        assert (started["address"], started["task"]) == (f"@w{number}", task["id"])
        assert world.dia_json("task", "show", task["id"])["owner"] == started["session_id"]
        first = until(lambda: world.model.turns(started["session_id"]), "a request")[0]  # noqa: B023
        assert f"You are @w{number}. Do task {task['id']}" in first.text and task["title"] in first.text
    # The first of them has started the service that the others run in.
    desk.dia("stop", "@w0")
    for started in everyone[1:]:
        desk.wait_heard(started["session_id"], desk.mail(started))


def test_outside_tmux_it_becomes_the_host(desk, world):
    desk.install("claude")
    task = world.dia_json("task", "add", marker("title"))
    command = [world.bin / "dia", "start", "claude", "--task", task["id"], "--handle", "here"]
    terminal = world.tmux.open("person", command, world.project, world.env)
    request = until(lambda: [each for each in world.model.requests if each.kind == "turn"], "a request")[0]
    assert task["title"] in request.text
    assert world.dia_json("task", "show", task["id"])["owner"] == request.session
    assert desk.launch_of(request.session)["pid"] == terminal.pid
    desk.dia("stop", "@here")
    terminal.wait_exit()


def test_it_says_which_dialog_it_is_stuck_at_and_goes_on_once_that_is_answered(desk, world):
    host = world.host("codex")
    world.enable()
    task = world.dia_json("task", "add", marker("title"))["id"]
    refusal = desk.dia("start", "codex", "--task", task, "--detach", check=False).stderr
    assert refusal.startswith("E_STUCK") and "Hooks need review" in refusal
    session = host.session_class(host, world.project, {})
    session.terminal = desk.window()
    session.wait_ready()
    until(lambda: world.dia_json("task", "show", task)["status"] == "doing", "the task to be taken")


def test_an_agent_asks_and_the_person_decides(desk, world):
    asker = desk.install("claude").open()
    words, first = marker("wish"), say()
    question = asker.run(dia("start", "claude", words, "--handle", "helper", "--json")).json()["id"]
    in_shell = asker.run_allowed(shell(f"dia start --approve {question}")).result()
    assert "E_NOT_PERSON" in in_shell
    assert len(world.dia_json("who", "--all")) == 1

    world.model.script_on_cue("You are @helper", [first])
    approving = [world.bin / "dia", "start", "--approve", question, "--detach"]
    assert world.tmux.open("person", approving, world.project, world.env | desk.env).wait_exit() == 0
    assert re.search(rf"handoff from .*, reply owed\n> {words}", first.reached().text)
    assert words not in users_own_words(first.request)
    asker.wait_heard("Started, as @helper")
