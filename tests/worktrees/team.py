"""A repository with worktrees, and sessions that work in them."""

from pathlib import Path

from dia.live import file_warnings
from dia.worktrees.foresight import Foresight

LINES = "".join(f"line {number}\n" for number in range(1, 31))
PROOF = ("--judge", "tests pass", "--evidence", "12 passed")


def change(folder, number, text, name="a.txt"):
    lines = (folder / name).read_text().splitlines(keepends=True)
    lines[number - 1] = f"{text}\n"
    (folder / name).write_text("".join(lines))


class Team:
    def __init__(self, machine):
        self.machine, self.main = machine, machine.repository(machine.project)
        for name in ("a.txt", "b.txt"):
            (self.main / name).write_text(LINES.replace("line", "line" if name == "a.txt" else "row"))
        self.commit(self.main, "Add the files")

    def git(self, folder, *words):
        return self.machine.git(*words, cwd=folder).stdout.strip()

    def commit(self, folder, message="Work"):
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "--allow-empty", "-m", message)
        return self.git(folder, "rev-parse", "HEAD")

    def worktree(self, name, *flags):
        """Made by dia, with a session of that name in it."""
        folder = Path(self.machine.json(None, "wt", "create", name, *flags)["path"])
        self.machine.json(name, "whoami", cwd=folder)
        return folder

    def branch(self, name, number, *flags):
        """A worktree that has committed its name on one line."""
        change(folder := self.worktree(name, *flags), number, name)
        self.commit(folder, f"Work of {name}")
        return folder

    def task(self, title, *flags):
        return self.machine.json("lead", "task", "add", title, *flags)["id"]

    def check(self):
        return self.machine.json(None, "wt", "check", "--all")

    def conflicts(self):
        return [(*each["between"], each["path"], each["lines"]) for each in self.check()["conflicts"]]

    def step(self, session, folder):
        errors = []
        foresight = Foresight(self.machine.store, errors.append)
        foresight.step(session, str(folder))
        foresight.wait()
        assert errors == []

    def touch(self, session, folder, path, *, edited=False):
        return file_warnings.touched(self.machine.store, session, str(folder), [str(path)], edited=edited)

    def told(self, session):
        return [f"{each['subject']}\n{each['body']}" for each in self.machine.notices(session)]

    @property
    def tip(self):
        return self.git(self.main, "rev-parse", "main")
