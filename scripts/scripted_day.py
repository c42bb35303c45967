"""A day's work of twelve agents, with one of each trouble. Tests and the board's picture use it."""

import os
import subprocess
import time
from pathlib import Path

from dia.commands.engine import runner
from dia.commands.engine.request import Program, Request
from dia.core.sessions import activity, presence
from dia.core.sessions.identity import Identity
from dia.core.store.store import Store
from dia.live import moments

# handle: host, worktree, title, and whether it is busy
CAST = {
    "api": ("claude", "main", "Orders API", True),
    "web": ("opencode", "checkout", "Checkout page", False),
    "db": ("codex", "main", "Schema migration", False),
    "auth": ("dsh", "main", "Session tokens", False),
    "pay": ("claude", "checkout", "Payment provider", True),
    "search": ("opencode", "search", "搜索排序与中文分词 🔍", True),
    "index": ("codex", "search", "Index rebuild", False),
    "docs": ("dsh", "main", "发布说明 📝", False),
    "tests": ("claude", "checkout", "Flaky test hunt", True),
    "perf": ("opencode", "search", "Query benchmarks", False),
    "release": ("manual", "main", "Release script", False),
    "billing": ("codex", "checkout", "Invoice export", False),
}


def _id_of(number, host):
    """Shaped like each host's own ids."""
    tail = f"{(number + 1) * 0x9E3779B97F4B % 16**12:012x}"
    return f"ses_4f1c0a7be2ffd3{tail}" if host == "opencode" else f"0199c2d4-7b1e-7c30-a5f2-{tail}"


def _worktrees(folder):
    def git(*words):
        identity = ["-c", "user.name=dia", "-c", "user.email=dia@example.com"]
        env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        subprocess.run(
            ["git", *identity, *words], cwd=folder / "main", env=env, check=True, capture_output=True
        )

    (folder / "main").mkdir(parents=True)
    git("init", "--initial-branch=main")
    git("remote", "add", "origin", "https://example.com/acme/shop.git")
    git("commit", "--allow-empty", "--message=Start")
    for branch in ("checkout", "search"):
        git("worktree", "add", "-b", branch, str(folder / branch))


class Day:
    """Its sessions are live until it is left."""

    def __init__(self, root, folder):
        self.root, self.folder = str(root), Path(folder)
        self.ids, self._folders, self._locks = {}, {}, {}
        self.minutes_ago = 0
        _worktrees(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for handle in list(self._locks):
            self.kill(handle)

    @property
    def store(self):
        return Store(self.root, lambda: time.time() - 60 * self.minutes_ago)

    def run(self, handle, *words):
        who = Identity(self.ids[handle])
        return runner.execute(Request(Program(), self.store, self._folders[handle], words, who)).result()

    def join(self, handle, host, worktree, title, is_busy):
        session_id = self.ids[handle] = _id_of(len(self.ids), host)
        folder = self._folders[handle] = str(self.folder / worktree)
        if host != "manual":
            self._locks[handle] = presence.hold(self.store, session_id, wakes=True, patience=1)
            moments.start(self.store, moments.Arrival(session_id, host, folder), busy=is_busy)
        self.run(handle, "whoami", "--handle", handle, "--name", title)

    def kill(self, handle):
        os.close(self._locks.pop(handle))

    def ask(self, handle, to, subject, body, *flags):
        words = ("out", "--kind", "question", "--to", to, "--subject", subject, "--body", body, *flags)
        return self.run(handle, *words)["id"]

    def task(self, handle, title, *flags):
        return self.run(handle, "task", "add", title, *flags)["id"]

    def crowd(self, size):
        """Fills up to `size` sessions, of which every fifth owes a reply."""
        for number in range(len(self.ids), size):
            host, worktree, _, is_busy = list(CAST.values())[number % 10]
            self.join(f"w{number}", host, worktree, f"Worker {number}", is_busy)
            if number % 5 == 0:
                self.ask("release", f"@w{number}", f"Is shard {number} done?", "The release waits for it.")

    def play(self):
        self.minutes_ago = 180
        for handle, part in CAST.items():
            self.join(handle, *part)
        self._plan()
        self._talk()
        self.minutes_ago = 0
        for number, (handle, (host, _, _, is_busy)) in enumerate(CAST.items()):
            if host != "manual":
                since = time.time() - 45 * (number + 1)
                self.report(handle, since=since, step_at=time.time() if is_busy else since)
        return self

    def report(self, handle, **facts):
        """What a host's adapter would have recorded."""
        with activity.editing(self.store, self.ids[handle]) as state:
            state.update(facts)

    def need_the_person(self):
        """A prompt that no command can cure, and what `dia peek` shows of that session."""
        self.report("tests", needs="approval", needs_detail="Bash", needs_since=time.time() - 95)
        glimpse = {
            "prompt": "Find out why test_checkout_total fails one run in ten.",
            "answer": "It depends on the order of the fixtures. I will run the suite with a fixed seed.",
        }
        Store(self.store.outside.data).save(("glimpses",), self.ids["tests"], glimpse)
        return self

    def _plan(self):
        schema = self.task("db", "Add the refunds table", "--touches", "db/migrations")
        self.run("db", "task", "take", schema)
        self.task("api", "Refund endpoint", "--owner", "@api", "--depends", schema, "--touches", "src/orders")
        self.run("billing", "task", "take", self.task("billing", "Export invoices as CSV"))
        self.run("billing", "claim", "src/billing/", "--reason", "CSV export", "--ttl", "8h")
        self.task("docs", "翻译发布说明 📝")
        self.run("api", "claim", "src/orders/", "--reason", "refund endpoint", "--ttl", "6h")
        self.run("db", "claim", "db/migrations/", "--reason", "refunds table", "--ttl", "6h")
        self.minutes_ago = 65
        ranking = self.task("search", "Tune the ranking", "--owner", "@search")
        rebuild = self.task("index", "Rebuild the index", "--owner", "@index", "--depends", ranking)
        self.minutes_ago = 60
        self.run("search", "task", "link", ranking, "--depends", rebuild)
        self.minutes_ago = 8
        self.run("pay", "claim", "src/orders/total.py", "--reason", "rounding fix")

    def _talk(self):
        self.minutes_ago = 50
        body = "The cart gets 409 from POST /orders when an item sells out. Which field names the item?"
        self.ask("web", "@api", "What does a 409 carry?", body, "--deadline", "30m")
        self.run("api", "in")
        self.minutes_ago = 25
        self.ask("db", "@auth", "Is sessions.token still read?", "I want to drop the column.")
        self.run("auth", "in")
        self.minutes_ago = 22
        self.ask("auth", "@db", "Has the migration landed?", "I cannot test the new tokens without it.")
        self.run("db", "in")
        self.minutes_ago = 15
        self.ask("tests", "@billing", "May I delete the old fixtures?", "Only test_export uses them.")
        self.minutes_ago = 12
        self.kill("billing")
        self.run("release", "status")
        self.minutes_ago = 4
        body = (
            "The sandbox key expired today. May I switch the tests to recorded responses until it is renewed?"
        )
        self.ask("pay", "@human", "Use recorded responses in the tests?", body)
