"""One task of a run of workers, from its agent's start until its work has landed."""

import time
from collections.abc import Callable

from dia.agents import launches
from dia.commands.engine.call import Call
from dia.commands.worktrees import making
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, shorten
from dia.core.sessions import activity, addresses, presence, sessions
from dia.core.store.store import Store
from dia.core.work import ledger, task_changes, task_status, tasks
from dia.core.work.ledger import Task
from dia.live.framing import inline
from dia.worktrees import checkouts, gate, landing, repository, settings
from dia.worktrees.repository import Tree
from dia.worktrees.survey import Survey
from dia_cli.agents import starting, stopping
from dia_cli.agents.starting import Start, Started

# After a landing that failed for a cause outside the work, such as changes in the main checkout.
RETRY_SECONDS = 15
# An agent that has handed in may still be committing. One that never goes idle is not waited for.
LAST_WORDS_SECONDS = 120
# The end of a failed check's output, as far as it fits into a rejection.
OUTPUT_LIMIT = 3000


def _prepare_mending(verdict: gate.Verdict, folder: str) -> str:
    """What the agent has to know. It may not be able to write the git folder, so a merge is begun for it."""
    if not verdict["conflicts"]:
        return "\n".join(gate.details(verdict))[-OUTPUT_LIMIT:]
    merge = ("merge", "--no-commit", "--no-ff", f"refs/heads/{verdict['onto']}")
    checkouts.run(folder, *gate.identity(folder, "HEAD"), *merge, allowed=(0, 1))
    files = ", ".join(conflict["path"] for conflict in verdict["conflicts"][:20])
    return (
        f"dia has merged {verdict['onto']} into your folder. Edit the conflicts out of {files}. Run no git."
    )


class Worker:
    def __init__(self, call: Call, task_id: str, say: Callable[[str], None], *, lands: bool) -> None:
        self._call, self._task_id, self._say, self._lands = call, task_id, say, lands
        self.start: Start | None = None
        self.session_id: str | None = None
        self.takes_room, self.has_finished = True, False
        self._told = ""
        self._not_before = 0.0

    def _tell(self, news: str) -> None:
        if news != self._told:
            self._told = news
            self._say(f"{self._task_id} {news}")

    def _await_session(self, store: Store, start: Start, on_start: Callable[[Started], None]) -> None:
        if session_id := start.session():
            self.start, self.session_id = None, session_id
            on_start(starting.described(store, start.launch, session_id))
        elif (stuck := start.stuck()) and not self._told:
            self._tell(f"is stuck: {stuck.message}\n{stuck.hint}")

    def _state(self, store: Store, task: Task, session_id: str) -> str:
        name, state = addresses.of(store, session_id), activity.get(store, session_id)
        if ledger.awaits_landing(task) and not self._lands:
            return f"is done, and waits for you: dia wt land {task['id']}"
        if task["status"] in ledger.IN_REVIEW:
            return f"waits for your review: dia task accept {task['id']}"
        if task["status"] in ("blocked", "escalated"):
            return f"is {task['status']}: {inline(task['blocked_reason'] or 'no reason given', 200)}"
        if not self.takes_room:
            return (
                f"is abandoned, since {name} has ended: dia resume {name}, or dia task release {task['id']}"
            )
        if state and state["needs"]:
            return (
                f"needs you: {name} has an {state['needs']} ({state['needs_detail']}). See: dia peek {name}"
            )
        if state and state["state"] == "idle" and store.now() - state["since"] > 10:
            return f"is not done, and {name} is idle: dia peek {name}"
        return f"is with {name}"

    def _tree(self, looking: Survey, task: Task) -> Tree:
        if tree := next((each for each in looking.repository.trees if each.path == task["worktree"]), None):
            return tree
        raise DiaError("E_WORKTREE", f"its worktree {task['worktree']} is gone")

    def _commit_the_rest(self, task: Task, folder: str) -> str | None:
        """A sandbox may keep the agent from writing the git folder. Returns why it failed, if it did."""
        is_merging = checkouts.run(folder, "rev-parse", "-q", "--verify", "MERGE_HEAD", allowed=(0, 1)).out
        if not (is_merging or checkouts.run(folder, "status", "--porcelain").out):
            return None
        checkouts.run(folder, "add", "--all")
        with_markers = ("diff", "--cached", "--name-only", "-G", "^<{7} HEAD")
        if is_merging and (marked := checkouts.run(folder, *with_markers).text.splitlines()):
            return f"conflict markers are left in {', '.join(marked[:10])}"
        subject = shorten(("Resolve conflicts: " if is_merging else "") + one_line(task["title"]), 72)
        message = f"{subject}\n\nTask {task['id']}"
        identity = gate.identity(folder, "HEAD")
        done = checkouts.run(folder, *identity, "commit", "-m", message, allowed=range(256))
        said = (done.out + done.errors)[-600:].decode(errors="replace")
        return f"git did not commit it: {said}" if done.code else None

    def _send_back(self, store: Store, reason: str, details: str = "") -> None:
        """The third time, that escalates the task to the person."""
        report = task_status.report(
            None, None, shorten(f"{reason}\n{details}".strip(), task_status.EVIDENCE_LIMIT)
        )
        with task_changes.editing(store, sessions.SYSTEM) as editor:
            task_status.set_status(editor, self._task_id, "rejected", report)
        self._tell(f"goes back: {one_line(reason)}")

    def _land(self, store: Store, task: Task, folder: str) -> None:
        def progress(text: str | None) -> None:
            if text and text.startswith("Still"):
                self._say(f"{self._task_id} {text}")

        common = repository.enclosing(self._call.cwd).common
        if not (check := settings.recorded_check(store, common)):
            raise DiaError("E_GATE", "no check is recorded any more", "dia wt adopt --check CMD")
        if refusal := self._commit_the_rest(task, folder):
            return self._send_back(store, refusal)
        try:
            landing.land(
                store,
                self._call.cwd,
                lambda looking: self._tree(looking, task),
                sessions.SYSTEM,
                gate.Orders([check], progress),
            )
        except landing.NotReady as failure:
            self._send_back(store, failure.verdict["reason"] or "", _prepare_mending(failure.verdict, folder))
        return None

    def _finish(self, store: Store, task: Task, session_id: str) -> None:
        if launch := launches.of_session(store, session_id):
            try:
                stopping.end(store, launch, session_id)
            except DiaError as error:
                self._tell(f"keeps its agent: {error.message}")
        self.has_finished = ledger.is_complete(task)
        if not self.has_finished:
            self._tell(f"is {task['status']}, and no longer with {addresses.of(store, session_id)}")
            return
        outcome = f"landed as {task['landed'][:10]}" if task["landed"] else "is done, with nothing to land"
        try:
            making.clean(Call(self._call.request._replace(store=store)), name=task["worktree"] or task["id"])
        except DiaError as error:
            outcome += f"; {error.message}"
        self._tell(outcome)

    def tend(self, on_start: Callable[[Started], None]) -> bool:
        """Returns whether it is through."""
        store = self._call.store.fresh()
        if self.start:
            self._await_session(store, self.start, on_start)
        if self.session_id is None:
            return False
        task, session_id = tasks.get(store, self._task_id), sessions.heir_of(store, self.session_id)
        # Whoever has adopted its work is no worker.
        if (launch := launches.of_session(store, session_id)) is None or not launch["is_worker"]:
            self._finish(store, task, self.session_id)
            return True
        here = presence.of(store, session_id)
        self.takes_room = here != "ended"
        is_quiet = here != "busy" or store.now() - times.instant(task["status_at"]) > LAST_WORDS_SECONDS
        if task["owner"] != session_id or (ledger.outcome(task) and is_quiet):
            self._finish(store, task, session_id)
            return True
        if self._lands and ledger.awaits_landing(task):
            if is_quiet and time.monotonic() >= self._not_before:
                self._try_landing(store, task, launch["cwd"])
                # At once, so that it is through before the tasks that waited for it start.
                return self.tend(on_start)
        elif not ledger.outcome(task):
            self._tell(self._state(store, task, session_id))
        return False

    def _try_landing(self, store: Store, task: Task, folder: str) -> None:
        if not self._not_before:
            self._tell("is done, and is being checked")
        try:
            self._land(store, task, folder)
            self._not_before = 0
        except DiaError as error:
            self._not_before = time.monotonic() + RETRY_SECONDS
            self._tell(f"cannot land for now: {error.message}. {error.hint or ''}")
