"""The sessions of one host process. Each event, however it came, is one moment of the delivery policy."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from dia.agents import arriving, launches
from dia.commands.engine.request import Program, Request, Response
from dia.core.base.errors import DiaError, describe
from dia.core.mail import mailbox
from dia.core.sessions import identity, sessions
from dia.core.store.store import Store
from dia.live import glimpses, moments, notices
from dia.live.framing import defused
from dia.live.moments import Arrival
from dia.live.notices import Notice
from dia.live.transitions import Traits
from dia.live.watcher import Signal, Watcher
from dia.serve.events import Adapter, Event
from dia.serve.runs import Run, Runs
from dia.worktrees.foresight import Foresight

# A host gives up on a moment after 2 s.
LOCK_PATIENCE = 1.5

# After these, the session's files may have changed.
_AFTER_WORK = ("step", "file", "idle", "turn_ending", "interrupted")
_WITHOUT_NOTICE: dict[str, Callable[[Store, str], None]] = {
    "busy": moments.busy,
    "idle": moments.idle,
    "interrupted": moments.interrupted,
    "compacted": moments.compacted,
}


class _Hosted:
    def __init__(self, session_id: str, own_id: str, cwd: str, adapter: Adapter) -> None:
        self.id, self.own_id, self.cwd, self.adapter = session_id, own_id, cwd, adapter
        self.inbox = mailbox.NewMail(session_id)
        # What dia last said to start a turn, which some hosts then report as a prompt.
        self.own_words = Notice()
        self.was_prompted = False


class Hosting:
    def __init__(
        self,
        program: Program,
        store: Store,
        inherited: Mapping[str, str],
        signal: Callable[[str, Notice, bool], None],
        log: Callable[[str], None],
    ) -> None:
        """`signal` gets the host's own id of a session, a notice, and whether to wake it with that."""
        self._program, self._inherited, self._send_signal, self._log = program, inherited, signal, log
        self.open_store = partial(store.fresh, LOCK_PATIENCE)
        self._watcher = Watcher(self.open_store, program.watches, self._signal, log)
        self._runs = Runs(log)
        self._foresight = Foresight(store, lambda error: log(describe(error)))
        self._hosted: dict[str, _Hosted] = {}
        self._afterwards: list[Callable[[], object]] = []
        # One moment at a time, and none between a result that shows mail and the marking of that mail.
        self.turnstile = self._runs.marking

    @contextmanager
    def serving(self) -> Iterator[None]:
        """The sessions end with it."""
        threading.Thread(target=self._watcher.run, daemon=True).start()
        try:
            yield
        finally:
            self._watcher.stop()
            self._foresight.close()
            self._runs.finish(time.monotonic() + 0.5)
            for session_id in self._watcher.sessions():
                # If that fails, the freed lock says the same.
                with suppress(DiaError):
                    self._watcher.detach(session_id)

    def has(self, own_id: str) -> bool:
        return sessions.safe_id(own_id) in self._hosted

    def _signal(self, signal: Signal) -> None:
        if hosted := self._hosted.get(signal.session_id):
            if signal.wake:
                hosted.own_words = signal.notice
            self._send_signal(hosted.own_id, signal.notice, signal.wake)

    def request(self, own_id: str | None, cwd: str, words: list[str]) -> Request:
        store = self.open_store()
        who = identity.named(store, sessions.safe_id(own_id)) if own_id else None
        return Request(self._program, store, cwd, words, who)

    def run(self, request: Request, respond: Callable[[Response], None]) -> Run:
        """Runs a command of the tool, which answers later."""
        return self._runs.start(request, respond)

    def report(self, store: Store, event: Event) -> Notice:
        """Call `catch_up` once the host has the answer."""
        with self.turnstile:
            session_id = sessions.safe_id(event.session)
            if (hosted := self._hosted.get(session_id)) and event.moment not in ("attach", "subagent"):
                hosted.cwd = event.cwd or hosted.cwd
                if event.moment in _AFTER_WORK:
                    self._afterwards.append(partial(self._foresight.step, session_id, hosted.cwd))
                return self._report(store, hosted, event)
            return self._report_of_stranger(store, session_id, event)

    def catch_up(self) -> None:
        """Does what the host need not wait for."""
        with self.turnstile:
            work, self._afterwards = self._afterwards, []
        for each in work:
            try:
                each()
            except Exception as error:
                self._log(describe(error))

    def _attach(self, store: Store, session_id: str, event: Event) -> None:
        adapter = event.adapter
        assert adapter
        tool = "the dia tool" if adapter.tool is True else adapter.tool or None
        traits = Traits(tool, adapter.receipts, adapter.deaf_when_paused, adapter.steps)
        arrival = Arrival(session_id, adapter.host, event.cwd, self._inherited, adapter.pid, traits)
        moments.start(store, arrival, brief=event.brief, busy=bool(event.busy), takes_over=event.busy is None)
        moments.retitle(store, session_id, event.title)
        self._hosted.setdefault(session_id, _Hosted(session_id, event.session, event.cwd, adapter))
        if event.replaces and (former_id := sessions.safe_id(event.replaces)) != session_id:
            moments.replace(store, former_id, session_id)
            self._detach(former_id)
            launches.pass_on(store, former_id, session_id)
        with store.if_writable():
            launch = arriving.recognise(store, session_id, adapter.host, event.cwd)
            # That prompt brings its mail. A wake would race it, and hold the mail back for a whole turn.
            if launch and launch["resumes"] and launch["prompt"]:
                moments.busy(store, session_id)
        self._watcher.attach(arrival, wakes=adapter.wake, fixed=adapter.fixed)
        if adapter.wake:
            self._glimpse(store, session_id, tmux=adapter.tmux, pane=adapter.pane)

    def _detach(self, session_id: str) -> None:
        self._runs.cancel(session_id)
        self._watcher.detach(session_id)
        self._hosted.pop(session_id, None)

    def _glimpse(self, store: Store, session_id: str, **facts: str | None) -> None:
        self._afterwards.append(partial(glimpses.record, store, session_id, **facts))

    def _warnings(self, store: Store, session_id: str, event: Event, by: str = "") -> str:
        if not event.paths:
            return ""
        from dia.live import file_warnings

        return defused(
            file_warnings.touched(store, session_id, event.cwd, event.paths, edited=event.edited, by=by)
        )

    def _report_of_stranger(self, store: Store, session_id: str, event: Event) -> Notice:
        """A subagent, or a session that is not attached. A subagent is given no mail."""
        if event.moment == "subagent":
            identity.record_subagent(store, session_id, sessions.safe_id(event.parent))
        who = identity.named(store, session_id)
        if event.moment == "cancel":
            self._runs.cancel(who.session_id)
        elif event.moment == "file" or (event.moment == "step" and who.is_subagent):
            if event.cwd:
                self._afterwards.append(partial(self._foresight.step, who.session_id, event.cwd))
            return Notice(self._warnings(store, who.session_id, event, session_id if who.is_subagent else ""))
        elif who.is_subagent:
            if event.shares_shell or event.moment == "detach":
                moments.hidden_subagent(store, who.session_id, session_id, running=event.shares_shell)
            elif event.moment == "needs" and event.what != "error":
                # A subagent's prompt holds up the person's terminal. Its error is its parent's to handle.
                moments.needs(store, who.session_id, event.what, event.detail)
        elif event.moment == "attach":
            self._attach(store, session_id, event)
        elif event.moment == "title":
            moments.retitle(store, session_id, event.title)
        elif event.moment != "detach":
            raise DiaError("E_NOT_ATTACHED", f"{session_id} is not attached", "Send `attach` first.")
        return Notice()

    def _prompt(self, store: Store, hosted: _Hosted, text: str | None) -> Notice:
        if text and not hosted.was_prompted:
            hosted.was_prompted = True
            with store.if_writable():
                arriving.recognise(store, hosted.id, hosted.adapter.host, hosted.cwd, text)
        fixed, own = (notices.FIXED_WAKE, notices.FIXED_EXTENSION), hosted.own_words
        is_own = bool(text) and (text or "").strip() == own.text.strip()
        if text and (own.voice if is_own else text not in fixed):
            self._glimpse(store, hosted.id, prompt=text, answer=None)
        if not (is_own or text in fixed):
            return moments.prompt(store, hosted.id, hosted.inbox)
        if is_own:
            moments.delivered(store, hosted.id, own.ids)
        return moments.own_prompt(store, hosted.id, hosted.inbox)

    def _turn_ending(self, store: Store, hosted: _Hosted) -> Notice:
        if hosted.adapter.fixed and hosted.adapter.wake:
            # A wake brings the mail along as context. A longer turn could only point to it.
            moments.idle(store, hosted.id)
            return Notice()
        hosted.own_words = moments.turn_ending(store, hosted.id, fixed=hosted.adapter.fixed)
        return hosted.own_words

    def _report(self, store: Store, hosted: _Hosted, event: Event) -> Notice:
        session_id, moment = hosted.id, event.moment
        if event.text and moment in ("idle", "turn_ending"):
            self._glimpse(store, session_id, answer=event.text)
        if moment in ("interrupted", "cancel"):
            self._runs.cancel(session_id)
        match moment:
            case "prompt":
                return self._prompt(store, hosted, event.text)
            case "step" | "file":
                warnings = self._warnings(store, session_id, event)
                notice = moments.step(store, session_id, hosted.inbox) if moment == "step" else Notice()
                return notice._replace(text="\n".join(filter(None, (warnings, notice.text))))
            case "turn_ending":
                return self._turn_ending(store, hosted)
            case "delivered":
                moments.delivered(store, session_id, event.ids)
            case "lost":
                moments.lost(store, session_id, event.ids)
            case "needs":
                moments.needs(store, session_id, event.what, event.detail)
            case "title":
                moments.retitle(store, session_id, event.title)
            case "detach":
                self._detach(session_id)
            case _ if moment in _WITHOUT_NOTICE:
                _WITHOUT_NOTICE[moment](store, session_id)
        return Notice()
