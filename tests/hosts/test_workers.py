"""`dia start codex --workers 3 --land`, in Codex's own sandbox, which cannot commit in a worktree."""

import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from tests.hosts.harness import processes
from tests.hosts.harness.steps import dia, say, shell
from tests.hosts.harness.waiting import PATIENCE, until
from tests.hosts.starts import Desk

# Each task, and those that it needs.
NEEDS = {0: [], 1: [], 2: [], 3: [0], 4: [0, 1], 5: [2], 6: [3, 4], 7: [5], 8: [6, 7], 9: [8]}
FAILS, IS_KILLED = 4, 5


class Team:
    """The model of every worker."""

    def __init__(self, world, numbers):
        self.world, self.numbers = world, numbers
        self.steps, self.sessions, self.found = {}, defaultdict(set), {}
        self.most_at_once, self.mended = 0, set()
        self.awaits_kill = say()

    def __call__(self, request):
        if not (named := re.search(r"Do task (t-\w+)", request.text)):
            return None
        task, number = named[1], self.numbers[named[1]]
        self.sessions[number].add(request.session)
        if request.session not in self.steps:
            folder = Path(f"{self.world.project}-worktree--{task}")
            self.found[number] = {path.name for path in folder.glob("*.txt")}
            self.most_at_once = max(self.most_at_once, len(list(self.world.root.glob("project-worktree--*"))))
            work = self.work(task, number, "broken" if number == FAILS else "fine")
            self.steps[request.session] = [self.awaits_kill] if number == IS_KILLED else work
        cause = {FAILS: "failed with exit code", IS_KILLED: "While you were away"}.get(number)
        if cause and cause in request.text and number not in self.mended and not self.steps[request.session]:
            self.mended.add(number)
            self.steps[request.session] = self.work(task, number, "mended")
        return self.steps[request.session].pop(0) if self.steps[request.session] else None

    def work(self, task, number, content):
        return [
            shell(f"echo {content} > {number}.txt"),
            dia("task", "done", task, "--evidence", content),
            say(),
        ]

    def get(self, session):
        return self


def test_three_workers_land_ten_tasks(world):
    desk = Desk(world)
    desk.install("codex")
    world.dia("wt", "adopt", "--check", "! grep broken *.txt", "--yes")
    ids = {}
    for number, needs in NEEDS.items():
        depends = [word for each in needs for word in ("--depends", ids[each])]
        ids[number] = world.dia_json("task", "add", f"Write {number}", "--judge", "It is there", *depends)[
            "id"
        ]
    team = world.model.responders = Team(world, {task: number for number, task in ids.items()})
    run = desk.begin("start", "codex", "--workers", "3", "--land", "--detach")

    until(lambda: team.awaits_kill.request, "the worker that is to be killed", 4 * PATIENCE)
    victim = {"session_id": (session_id := team.awaits_kill.request.session), "address": session_id}
    until(lambda: desk.listing(victim)["presence"] == "idle", "it to be idle")
    terminal = desk.launch_of(session_id)["pid"]
    # The service that the first terminal has started lies below it too.
    below = [pid for pid in processes.descendants(terminal) if "Do task" in processes.command_line(pid)]
    processes.kill([terminal, *below])
    until(lambda: f"{ids[IS_KILLED]} is abandoned" in run.read(".err"), "the run to say so")
    problems = world.dia_json("status", check=False)["problems"]
    assert [each["ids"] for each in problems if each["kind"] == "abandoned"] == [[ids[IS_KILLED]]]
    world.dia("out", "--session", "peer", "--to", session_id, "--body", "While you were away")
    desk.dia("resume", session_id, "--detach")

    summary, progress = run.communicate(10 * PATIENCE)
    assert (run.returncode, summary) == (0, "Finished 10 tasks.\n"), progress
    assert [len(team.sessions[number]) for number in NEEDS] == [1] * 10
    assert team.most_at_once <= 4
    for number, needs in NEEDS.items():
        assert {f"{each}.txt" for each in needs} <= team.found[number]
    assert Counter(re.findall(r"(t-\w+) goes back", progress)) == {ids[FAILS]: 1}
    contents = Counter(path.read_text() for path in world.project.glob("*.txt"))
    assert contents == {"fine\n": 8, "mended\n": 2}
    assert [each for each in world.dia_json("who") if each["host"] == "codex"] == []
    branches = subprocess.check_output(["git", "branch"], cwd=world.project, text=True)
    assert branches.split() == ["*", "main"]
