"""Runs the tool's commands beside the thread that serves a host, so that no moment waits for one."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from dia.commands.engine import runner
from dia.commands.engine.request import Request, Response, Streams
from dia.core.base.errors import DiaError, describe

# Starting one costs a fifth of a send. The next command often comes before the last one's thread is free.
_SPARE_THREADS = 2


def tool_text(response: Response) -> str:
    """What the same command line would print in a shell."""
    return "\n".join([response.text, *(() if response.is_json or response.error else response.notes)])


class Run(Streams):
    def __init__(
        self, session_id: str, respond: Callable[[Response], None], marking: threading.RLock
    ) -> None:
        self.session_id, self._respond, self._marking = session_id, respond, marking
        self._is_cancelled = self.has_responded = False
        self.lets_next_go, self.is_over = threading.Event(), threading.Event()
        self.held = ExitStack()

    def begin_waiting(self) -> None:
        self.lets_next_go.set()

    def cancel(self) -> None:
        self._is_cancelled = not self.has_responded

    def is_cancelled(self) -> bool:
        return self._is_cancelled

    def respond(self, response: Response) -> None:
        if response.shows_mail:
            self.held.enter_context(self._marking)
        self._respond(response)
        self.has_responded = True


class Runs:
    """One session's commands run in the order in which they came, except that none waits for a wait."""

    def __init__(self, log: Callable[[str], None]) -> None:
        self._log = log
        self._running: list[Run] = []
        # Held from a response that shows mail until that is marked. A moment in between would give it again.
        self.marking = threading.RLock()
        self._jobs: queue.SimpleQueue[tuple[Request, Run, list[Run]]] = queue.SimpleQueue()
        # Counts the threads that wait for a job.
        self._spare = threading.BoundedSemaphore(_SPARE_THREADS)
        for _ in range(_SPARE_THREADS):
            self._spare.acquire()

    def start(self, request: Request, respond: Callable[[Response], None]) -> Run:
        run = Run(request.who.session_id if request.who else "", respond, self.marking)
        earlier = [each for each in list(self._running) if each.session_id == run.session_id]
        self._running.append(run)
        self._jobs.put((request, run, earlier))
        if not self._spare.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()
        return run

    def _work(self) -> None:
        while True:
            self._execute(*self._jobs.get())
            try:
                self._spare.release()
            except ValueError:
                return

    def _execute(self, request: Request, run: Run, earlier: list[Run]) -> None:
        for each in earlier:
            each.lets_next_go.wait()
        # A wait that has just answered may still be marking its mail.
        with self.marking:
            pass
        try:
            with run.held:
                runner.execute(request._replace(streams=run))
        except BrokenPipeError:
            self._log("the host stopped reading")
        except Exception as error:
            self._log(describe(error))
            if not run.has_responded:
                with suppress(BrokenPipeError):
                    run.respond(runner.refused(DiaError("E_INTERNAL", describe(error), "Run `dia doctor`.")))
        finally:
            self._running.remove(run)
            run.lets_next_go.set()
            run.is_over.set()

    def cancel(self, session_id: str) -> None:
        """Nobody would read their output, so they must mark nothing."""
        for run in list(self._running):
            if run.session_id == session_id:
                run.cancel()

    def finish(self, give_up: float) -> None:
        """The host has no more to say. Its commands are completed, and its waits get until `give_up`."""
        for run in list(self._running):
            run.lets_next_go.wait()
            run.is_over.wait(max(0, give_up - time.monotonic()))
