"""A run of workers as the person sees it. tests/hosts has one in Codex, with --land."""

import os
import pty
import signal
from pathlib import Path

from tests.support import eventually


def test_it_asks_about_later_tasks_and_takes_its_workers_over_again(machine, scripted):
    def run(**options):
        with progress.open("w") as output:
            return machine.start("start", "scripted", "--workers", "1", stderr=output, **options)

    def sees(text):
        eventually(lambda: text in progress.read_text(), 30)

    def owner(task):
        return machine.json(None, "task", "show", task)["owner"]

    scripted.add()
    machine.repository(machine.project)
    progress, (keyboard, terminal) = machine.home / "progress", pty.openpty()
    first = machine.json(None, "task", "add", "First", "--judge", "A file")["id"]
    with run() as earlier:
        sees(f"{first} is with @")
        unwanted = machine.json("peer", "task", "add", "Unwanted")["id"]
        sees("left for another run")
        assert machine.outcome(None, "start", "scripted", "--workers", "1") == "E_BUSY"
        earlier.send_signal(signal.SIGINT)
        assert b"1 task left" in earlier.communicate(timeout=60)[0]
    assert earlier.returncode == 1 and owner(unwanted) is None
    machine.json(None, "task", "status", unwanted, "dropped")

    with run(stdin=terminal) as later:
        sees(f"{first} is with @")
        second = machine.json("peer", "task", "add", "Second", "--judge", "Nothing")["id"]
        sees("Work on these too?")
        os.write(keyboard, b"y\n")
        folder = Path(f"{machine.project}-worktree--{first}")
        (folder / "file").touch()
        machine.git("add", ".", cwd=folder)
        machine.git("commit", "-m", "File", cwd=folder)
        machine.tool(owner(first), "task", "done", first, "--evidence", "Made").result()
        sees(f"waits for you: dia wt land {first}")
        assert owner(second) is None
        machine.json(None, "wt", "land", first)
        sees(f"{second} is with @")
        machine.tool(owner(second), "task", "done", second, "--evidence", "None needed").result()
        assert later.communicate(timeout=60)[0] == b"Finished 2 tasks.\n"
    assert not folder.exists()
    eventually(lambda: not scripted.pids())
    os.close(keyboard)
    os.close(terminal)


def test_a_worker_that_never_runs_git_resolves_a_conflict_in_its_files(machine, scripted):
    def hand_in(content):
        (folder / "file").write_text(content)
        return machine.tool(owner, "task", "done", task, "--evidence", content).text

    def status():
        return machine.json(None, "task", "show", task)["status"]

    scripted.add()
    machine.repository(machine.project)
    assert machine.run("wt", "adopt", "--check", "true", "--yes").returncode == 0
    task = machine.json("lead", "task", "add", "First", "--judge", "A file")["id"]
    with machine.start("start", "scripted", "--workers", "1", "--land") as run:
        eventually(lambda: status() == "doing", 30)
        owner, folder = (
            machine.json(None, "task", "show", task)["owner"],
            Path(f"{machine.project}-worktree--{task}"),
        )
        (machine.project / "file").write_text("theirs\n")
        machine.git("add", ".")
        machine.git("commit", "-m", "File")

        assert "dia commits it" in hand_in("ours\n")
        eventually(lambda: status() == "rejected", 30)
        eventually(lambda: "dia has merged main into your folder" in str(scripted.prompts()))
        hand_in((folder / "file").read_text())
        eventually(lambda: "conflict markers are left in file" in str(scripted.prompts()), 30)
        hand_in("ours\ntheirs\n")
        assert run.communicate(timeout=60)[0] == b"Finished 1 task.\n"
    assert (machine.project / "file").read_text() == "ours\ntheirs\n"
    assert [(each["subject"], each["wake"]) for each in machine.notices("lead")] == [
        (f"dia landed {task}: First", True)
    ]
