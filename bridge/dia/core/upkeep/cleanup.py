"""`dia gc`: removes what finished long ago, and never anything open."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.mail import debts, depositing, envelope, handling, mailbox, retries, threads
from dia.core.mail.envelope import Message
from dia.core.mail.threads import Thread
from dia.core.sessions import presence, sessions
from dia.core.sessions.sessions import Session
from dia.core.store import layout, locks
from dia.core.store.layout import Folder
from dia.core.store.store import Store
from dia.core.work import claims, edits, tasks

# No running command keeps a temporary file, or an index that names nothing, for this long.
LEFTOVER_AGE = times.HOUR


class Collected(TypedDict):
    dry_run: bool
    # What finished after this is kept.
    cutoff: str
    threads: int
    messages: int
    sessions: int
    closed: int
    leftovers: int
    claim_events: int


def _with_heirs(session_ids: Iterable[str], forwards: Mapping[str, str | None]) -> set[str]:
    """These sessions, and each through which their mail is forwarded."""
    found: set[str] = set()
    for first in session_ids:
        session_id: str | None = first
        while session_id and session_id not in found:
            found.add(session_id)
            session_id = forwards.get(session_id)
    return found


def _last_sign(session: Session) -> float:
    return times.instant(session["ended_at"] or session["last_seen"])


def _finished_at(message: Message) -> float:
    return times.instant(envelope.history(message)[-1][1])


class _Sweep:
    def __init__(self, store: Store, cutoff: float, dry_run: bool) -> None:
        self.store, self.cutoff, self.dry_run = store, cutoff, dry_run
        self.counts = Collected(
            dry_run=dry_run,
            cutoff=times.stamp(cutoff),
            threads=0,
            messages=0,
            sessions=0,
            closed=0,
            leftovers=0,
            claim_events=0,
        )

    def older(self, folder: Folder, name: str, age: float = LEFTOVER_AGE) -> bool:
        status = self.store.stat(folder, name)
        return status is not None and self.store.now() - status.st_mtime >= age

    def leftovers(self, folder: Folder, is_unused: Callable[[str], bool], age: float = LEFTOVER_AGE) -> None:
        with self.store.noting_damage():
            for name in self.store.names(folder):
                with self.store.noting_damage():
                    if self.older(folder, name, age) and is_unused(name):
                        if not self.dry_run:
                            self.store.remove(folder, name)
                        self.counts["leftovers"] += 1

    def thread(self, thread: Thread) -> None:
        # A damaged message raises here, and its thread is kept.
        messages = [message for seq in thread.recipients if (message := thread.find(seq))]
        for message in () if self.dry_run else filter(envelope.is_open, messages):
            self.restore_markers(message)
        if any(envelope.is_open(message) or _finished_at(message) > self.cutoff for message in messages):
            return
        if not messages and not self.older(layout.THREADS, thread.id):
            return
        self.counts["threads" if messages else "leftovers"] += 1
        self.counts["messages"] += len(messages)
        if self.dry_run:
            return
        for message in messages:
            self.store.remove(layout.finished(message["to"]["session_id"]), f"{message['id']}.json")
            if message["body"] is None:
                self.store.remove(layout.BODIES, f"{message['id']}.md")
        self.store.remove(layout.THREADS, thread.id)

    def restore_markers(self, message: Message) -> None:
        for folder, name in depositing.markers(message):
            # An heir has the markers of what its forerunner sent.
            if folder != layout.DUE:
                folder = layout.sent(debts.asker_of(self.store, message)["session_id"])
            self.store.touch(folder, name)

    def all_threads(self) -> None:
        """Also mends the indexes, since nothing else walks all the mail."""
        store = self.store
        on_disk: dict[str, dict[int, str]] = {key: {} for key in mailbox.owners(store, layout.THREADS)}
        for place in () if self.dry_run else (layout.FINISHED, layout.INBOXES):
            for message_id, recipient in threads.stored_ids(store, place):
                thread_id, seq = envelope.split_id(message_id)
                on_disk.setdefault(thread_id, {})[seq] = recipient
        for thread_id, recipients in on_disk.items():
            try:
                with (
                    store.noting_damage(),
                    threads.locked(store, thread_id, create=bool(recipients)) as thread,
                ):
                    thread.include(recipients)
                    self.thread(thread)
            except DiaError as error:
                if error.code not in ("E_NOT_FOUND", "E_BUSY"):
                    raise

    def ended_sessions(self) -> None:
        store = self.store
        known = [session for key in sessions.all_ids(store) if (session := sessions.get(store, key))]
        gone = presence.confirm_gone(store, (s["session_id"] for s in known if _last_sign(s) <= self.cutoff))
        active, _ = claims.JOURNAL.read(store)
        working = {task["owner"] for task in tasks.listed(store)} | {c["holder"] for c in active.values()}
        dropped = set()
        for session_id in sorted(gone):
            # Mail that is newer than the limit may still find its session resumed.
            old = [
                m["id"]
                for m in mailbox.inbox(store, session_id)
                if times.instant(m["created_at"]) <= self.cutoff
            ]
            dropped.update(old)
            if not self.dry_run:
                handling.close_as(store, sessions.SYSTEM, old, "dropped")
        self.counts["closed"] = len(dropped)
        forwards = {session["session_id"]: session["forward_to"] for session in known}
        needed = (forwards.keys() - gone) | set(filter(None, working))
        needed |= {key for key in gone if set(store.keys(layout.inbox(key))) - dropped}
        # The answer to an open message goes to its sender, and from there to whoever adopted that.
        open_mail = (m for mail in mailbox.all_open(store).values() for m in mail if m["id"] not in dropped)
        needed |= {message["from"]["session_id"] for message in open_mail}
        for session_id in sorted(gone - _with_heirs(needed, forwards)):
            self.counts["sessions"] += 1
            if not self.dry_run:
                self.forget(session_id)

    def forget(self, session_id: str) -> None:
        store = self.store
        with locks.named(store, f"{session_id}.record"):
            if presence.is_gone(store, session_id):
                for folder in (layout.SESSIONS, layout.ENDED, layout.ACTIVITY):
                    store.remove(folder, f"{session_id}.json")

    def unused_folders(self) -> list[Folder]:
        """The hooks of dia 0.1 tested these."""
        return [layout.HOLDERS, *((*layout.CUES, host) for host in mailbox.owners(self.store, layout.CUES))]

    def indexes(self) -> None:
        store = self.store

        def named(message_id: str) -> Message | None:
            """A damaged message raises, so what belongs to it is kept."""
            try:
                return threads.get(store, message_id)
            except DiaError as error:
                if error.code != "E_NOT_FOUND":
                    raise
                return None

        def names_nothing(message_id: str) -> bool:
            return envelope.is_message_id(message_id) and named(message_id) is None

        def names_nothing_open(message_id: str) -> bool:
            return (message := named(message_id)) is None or not envelope.is_open(message)

        self.leftovers(layout.TEMPORARY, lambda name: True)
        self.leftovers(layout.EDITS, lambda name: True, edits.RECENT)
        for folder in self.unused_folders():
            self.leftovers(folder, lambda name: True, times.DAY)
        self.leftovers(layout.SUBAGENTS, lambda name: True, max(times.DAY, store.now() - self.cutoff))
        self.leftovers(layout.BODIES, lambda name: names_nothing(name.removesuffix(".md")))
        self.leftovers(layout.KEYS, lambda name: names_nothing(retries.keyed(store, name[:-5]) or ""))
        for owner in mailbox.owners(store, layout.SENT):
            self.leftovers(layout.sent(owner), names_nothing_open)

    def empty_places(self) -> None:
        store, known = self.store, {*sessions.all_ids(self.store), *sessions.RESERVED}
        for folder in (*self.unused_folders(), layout.CUES):
            with store.noting_damage():
                store.remove_if_empty(folder)
        for folder in (layout.INBOXES, layout.FINISHED, layout.SENT):
            for owner in set(mailbox.owners(store, folder)) - known:
                store.remove_if_empty((*folder, owner))
        for folder in (layout.LOCKS, layout.WAITS):
            for name in mailbox.owners(store, folder):
                if name.rpartition(".")[0] not in known and self.older(folder, name):
                    with store.noting_damage():
                        locks.remove_if_free(store, folder, name)


def collect(store: Store, cutoff: float, *, dry_run: bool) -> Collected:
    if not (dry_run or store.is_writable()):
        raise DiaError("E_READONLY", f"cannot write {store.root}")
    sweep = _Sweep(store, cutoff, dry_run)
    sweep.all_threads()
    with store.noting_damage():
        sweep.ended_sessions()
    sweep.indexes()
    with store.noting_damage():
        sweep.counts["claim_events"] = claims.compact(store, dry_run=dry_run)
    if not dry_run:
        sweep.empty_places()
    return sweep.counts
