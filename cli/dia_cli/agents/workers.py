"""`dia start AGENT --workers N`: a fresh agent for each ready task. All that it knows is in the ledger."""

import os
import select
import sys
import time
from contextlib import suppress

from dia.agents import launches
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.engine.paging import whole_number
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.sessions import presence, sessions
from dia.core.store import locks
from dia.core.work import ledger, ready, tasks
from dia.core.work.ledger import Task
from dia.live.framing import inline
from dia.worktrees import repository, settings, task_work
from dia_cli import kept_code
from dia_cli.agents import holding, planning, starting, windows
from dia_cli.agents.planning import Orders
from dia_cli.agents.starting import Started
from dia_cli.agents.worker import Worker

MOST_WORKERS = 50
LOOK_SECONDS = 0.3
# Work may also be merged without dia, which only git can tell.
GIT_LOOK_SECONDS = 10


class Crew:
    def __init__(
        self, call: Call, orders: Orders, size: int, *, lands: bool, detach: bool, patience: float
    ) -> None:
        self._call, self._orders, self._size = call, orders, size
        self._lands, self._detach, self._patience = lands, detach, patience
        self._is_here = ready.belonging(call.repo)
        self._workers: dict[str, Worker] = {}
        self._covered = set(self._open_tasks())
        self._passed_over: set[str] = set()
        # The new tasks that the person has been asked about.
        self._offered: list[str] = []
        self._number, self._looked_at_git = 0, 0.0
        self.started: list[Started] = []
        self.finished: list[str] = []

    def _say(self, text: str) -> None:
        self._call.streams.progress(f"{time.strftime('%H:%M:%S')} {text}")

    def _open_tasks(self) -> dict[str, Task]:
        current = tasks.current(self._call.store.fresh())
        return {task["id"]: task for task in current if self._is_here(task["scope"], task["folder"])}

    def left(self) -> list[Task]:
        known = self._open_tasks().values()
        return [task for task in known if task["id"] in self._covered and not ledger.is_complete(task)]

    def _add(self, task: Task) -> Worker:
        self._workers[task["id"]] = Worker(self._call, task["id"], self._say, lands=self._lands)
        return self._workers[task["id"]]

    def _take_over(self) -> None:
        """The workers of an earlier run."""
        for task in self.left():
            if (launch := launches.of_session(self._call.store, task["owner"] or "-")) and launch[
                "is_worker"
            ]:
                self._add(task).session_id = task["owner"]

    def _handle(self) -> str | None:
        self._number += 1
        return self._orders["handle"] and f"{self._orders['handle']}-{self._number}"

    def _start(self, task: Task) -> None:
        store = self._call.store.fresh()
        try:
            orders = self._orders | {"task": task["id"], "worktree": "", "handle": self._handle()}
            launch = planning.plan(store, orders, lands=self._lands)
            launch = holding.hold(
                store, launch | {"is_worker": True, "patience": self._patience}, orders["cwd"]
            )
            self._add(task).start = starting.spawn(store, launch, detach=self._detach)
        except DiaError as error:
            self._workers.pop(task["id"], None)
            self._give_up(task["id"], error)
        else:
            self._say(f"{task['id']} {inline(task['title'], 60)}: starting @{launch['handle']}")

    def _give_up(self, task_id: str, error: DiaError) -> None:
        self._passed_over.add(task_id)
        self._say("\n".join(filter(None, (f"{task_id} is passed over: {error}", error.hint))))

    def _fill(self, known: dict[str, Task]) -> None:
        wanted = self._covered - self._passed_over - set(self._workers)
        free = [task for key, task in known.items() if key in wanted and tasks.is_ready(task, None)]
        room = self._size - sum(worker.takes_room for worker in self._workers.values())
        for task in sorted(free, key=lambda task: task["priority"])[: max(room, 0)]:
            self._start(task)

    def _tend(self) -> bool:
        """Returns as soon as one is through, so that its place is filled before the next landing."""
        for task_id, worker in list(self._workers.items()):
            try:
                is_through = worker.tend(self.started.append)
            except DiaError as error:
                self._give_up(task_id, error)
                is_through = True
            if is_through:
                del self._workers[task_id]
                if worker.has_finished:
                    self.finished.append(task_id)
                return True
        return False

    def _ask_about_new(self, known: dict[str, Task]) -> None:
        """Any agent may add a task, so a new one starts nothing by itself."""
        if self._offered:
            if select.select([sys.stdin], [], [], 0)[0]:
                is_yes = sys.stdin.readline().strip().lower() in ("y", "yes")
                (self._covered if is_yes else self._passed_over).update(self._offered)
                self._offered = []
            return
        seen = self._covered | self._passed_over
        if not (new := [task for key, task in known.items() if key not in seen and task["status"] == "todo"]):
            return
        lines = [f"  {task['id']} {inline(task['title'], 70)}" for task in new]
        if self._call.may("voice"):
            import termios

            # What was typed before the question does not answer it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            self._offered = [task["id"] for task in new]
            self._say("\n".join(["Added since this began:", *lines, "Work on these too? [y/N]"]))
        else:
            self._passed_over.update(task["id"] for task in new)
            self._say("\n".join(["Added since this began, and left for another run:", *lines]))

    def _is_more_coming(self, known: dict[str, Task]) -> bool:
        """Whether a task is ready, or waits for work that someone else has in hand."""
        store = self._call.store.fresh()

        def is_moving(task: Task | None) -> bool:
            if task is None or task["owner"] in (None, sessions.HUMAN):
                return task is not None and ledger.awaits_landing(task)
            return ledger.awaits_landing(task) or not presence.is_gone(store, task["owner"] or "")

        waiting = [known[key] for key in self._covered - self._passed_over if key in known]
        return any(
            tasks.is_ready(task, None)
            or (task["owner"] is None and any(is_moving(known.get(dep)) for dep in task["blocked_by"]))
            for task in waiting
        )

    def run(self) -> None:
        self._take_over()
        self._say(
            f"{plural(len(self.left()), 'open task')}, {self._size} at a time. Ctrl-C leaves them at work."
        )
        has_said_why = False
        while True:
            if time.monotonic() - self._looked_at_git > GIT_LOOK_SECONDS:
                self._looked_at_git = time.monotonic()
                task_work.notice_landings_at(self._call.store.fresh(), self._call.cwd)
            known = self._open_tasks()
            self._ask_about_new(known)
            self._fill(known)
            if not (self._workers or self._offered):
                if not self._is_more_coming(known):
                    return
                if not has_said_why:
                    self._say("The rest waits for tasks that others have in hand.")
                has_said_why = True
            if not self._tend():
                time.sleep(LOOK_SECONDS)

    def leave(self) -> None:
        for worker in self._workers.values():
            if worker.start:
                starting.leave_to_keeper(self._call.store, worker.start.launch)


def _check(call: Call, orders: Orders, lands: bool) -> str:
    """Returns the repository's git folder."""
    found = repository.read(call.cwd)
    found.need_default()
    if lands and not settings.recorded_check(call.store, found.common):
        hint = "Record one: dia wt adopt --check 'make test'"
        raise DiaError("E_GATE", "--land needs a recorded check, or untested work would land", hint)
    sample = planning.check_agent(call.store, orders)
    if not planning.takes_prompt(sample):
        raise DiaError("E_START", f"{orders['agent']}'s terminal takes no first prompt", "Add --headless.")
    if not sample["is_headless"]:
        windows.require()
    return found.common


def work(
    call: Call, orders: Orders, count: str, *, lands: bool, detach: bool, patience: float
) -> Output[list[Started]]:
    if not 1 <= (size := whole_number("--workers", count)) <= MOST_WORKERS:
        raise DiaError("E_USAGE", f"--workers is from 1 to {MOST_WORKERS}", "For example: --workers 3")
    common = _check(call, orders, lands)
    name = f"workers-{os.stat(common).st_ino}"
    if (lock := locks.acquire(launches.records(call.store), launches.FOLDER, name, 0)) is None:
        raise DiaError(
            "E_BUSY", "workers are at work in this repository already", "Stop that run with Ctrl-C."
        )
    call.held.callback(os.close, lock)
    if lands:
        landing = locks.held(launches.records(call.store), launches.FOLDER, launches.landing_lock(common))
        call.held.enter_context(landing)
    kept_code.pin()
    crew = Crew(call, orders, size, lands=lands, detach=detach, patience=patience)
    try:
        with suppress(KeyboardInterrupt):
            crew.run()
    finally:
        crew.leave()
    left = crew.left()
    lines = [f"Finished {plural(len(crew.finished), 'task')}."]
    if left:
        lines.append(
            f"{plural(len(left), 'task')} left: see `dia task list`. The same command goes on from here."
        )
    return Output(crew.started, lambda: "\n".join(lines), exit_code=1 if left else 0)
