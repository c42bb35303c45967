"""Carries sealed mail between the outbox, the hub and the inboxes."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import is_machine_name, one_line, printable, shorten
from dia.core.mail import envelope, handling, intents, mailbox, sending, threads
from dia.core.sessions import sessions
from dia.core.store import layout, outbox
from dia.core.store.layout import Folder
from dia.core.store.store import UNWRITABLE, Store
from dia.link import keys, letters, wire
from dia.link.connection import Connection, Refused
from dia.link.feeds import Item
from dia.link.letters import Letter
from dia.link.settings import HELD
from dia.link.view import Signal, View
from dia.notify import noticing, settings

MOST_HELD = 10_000
MOST_HELD_BYTES = 256 << 20
RETRY_SECONDS = 5
_BATCH_BYTES = 256 << 10


class _Notice(TypedDict):
    title: str
    body: str


class _Packet(TypedDict):
    # Both ends have one key for their box, so the hub could hand a machine its own packet.
    to: str
    letter: Letter | None
    notification: _Notice | None


class _Parcel(NamedTuple):
    machine: str
    sealed: bytes
    # The outbox's files that it stands for.
    names: list[str]


def send_all_again(store: Store) -> None:
    """For a hub that has lost its data."""
    for message in filter(envelope.crosses, (m for mail in mailbox.all_open(store).values() for m in mail)):
        outbox.mark(store, message["id"], durable=False)
    store.sync(layout.OUTBOX)


def _trust_subject(machine: str) -> str:
    return f"The machine {machine} is not trusted"


def withdraw_requests_for_trust(view: View) -> None:
    """Those for machines that are trusted by now."""
    store = view.store()
    met = {_trust_subject(machine) for machine in view.others() if view.distrust(machine) is None}
    with store.if_writable():
        own = (m for m in mailbox.inbox(store, sessions.HUMAN) if m["from"]["session_id"] == sessions.SYSTEM)
        handling.close_as(store, sessions.SYSTEM, [m["id"] for m in own if m["subject"] in met], "done")


def _ask_for_trust(view: View, machine: str) -> None:
    """Once for each key. It quotes nothing that the machine wrote."""
    if member := view.members.get(machine):
        body = (
            f"Mail between this machine and {machine} waits. If its owner confirms the fingerprint "
            f"{keys.fingerprint(member['key'])}, run: dia link trust {machine}"
        )
        store, subject = view.store(), _trust_subject(machine)
        with store.if_writable():
            sending.post(store, intents.telling(sessions.HUMAN, subject, body, f"trust:{member['key']}"))
            noticing.look(store)


def _notify_here(store: Store, title: str, body: str) -> None:
    from dia.notify import notifiers
    from dia.notify.wording import Notification

    notification = Notification(shorten(one_line(title), 300), shorten(printable(body), 2000))
    threading.Thread(target=notifiers.send, args=(store, settings.channels(store), notification)).start()


class Sender:
    def __init__(self, view: View) -> None:
        self._view, self.signal = view, Signal()
        # The machine of each item that has to wait, which spares reading it again.
        self._waiting: dict[str, str] = {}
        self._full_until: dict[str, float] = {}
        self._is_sending = asyncio.Lock()

    def _must_wait(self, machine: str) -> bool:
        view = self._view
        if machine not in view.others():
            return False
        is_full = self._full_until.get(machine, 0) > time.monotonic()
        return is_full or machine in view.protocols or view.distrust(machine) is not None

    def _seal(self, machine: str, names: list[str], **content: object) -> _Parcel:
        secret, key = self._view.settings["secret"], self._view.members[machine]["key"]
        return _Parcel(machine, keys.seal(secret, key, {"to": machine, **content}), names)

    def _of_mail(self, store: Store, message_id: str, names: list[str]) -> Iterator[_Parcel]:
        view = self._view
        for thread, message in threads.each(store, [message_id]):
            if (machine := letters.other_machine(message)) not in view.others():
                continue
            if self._must_wait(machine):
                yield _Parcel(machine, b"", names)
            elif letter := letters.pack(view, thread, message):
                yield self._seal(machine, names, letter=letter)

    def _of_notification(self, store: Store, name: str) -> Iterator[_Parcel]:
        notice = store.load_derived(layout.OUTBOX, name.removesuffix(".json"), _Notice)
        if notice is None:
            return
        takers = [
            each for each in self._view.others() if each in self._view.online and self._view.obeys(each)
        ]
        if not takers:
            # The person's machine has gone since this was queued.
            _notify_here(store, notice["title"], notice["body"])
        for machine in takers:
            yield self._seal(machine, [name], notification=notice)

    def _parcels(self, store: Store) -> Iterator[_Parcel]:
        by_subject: dict[str, list[str]] = {}
        for name, subject in outbox.items(store):
            if subject == f"{settings.LINK}.json":
                by_subject[name] = [name]
            elif envelope.is_message_id(subject) and not self._must_wait(self._waiting.get(name, "")):
                by_subject.setdefault(subject, []).append(name)
        for subject, names in by_subject.items():
            is_mail = envelope.is_message_id(subject)
            try:
                parcels = list(
                    self._of_mail(store, subject, names) if is_mail else self._of_notification(store, subject)
                )
            except (DiaError, ValueError) as error:
                # One that cannot be read or sealed now must not hold up the rest.
                self._view.report(f"{subject} cannot be sent yet: {error}")
                asyncio.get_running_loop().call_later(RETRY_SECONDS, self.signal.set)
                continue
            for name in () if parcels else names:
                store.remove(layout.OUTBOX, name)
            yield from parcels

    async def _publish(self, hub: Connection, store: Store, parcel: _Parcel) -> None:
        try:
            await hub.ask(wire.mail_subject(parcel.machine, hub.machine), parcel.sealed)
        except Refused:
            self._full_until[parcel.machine] = time.monotonic() + RETRY_SECONDS
            self._waiting |= dict.fromkeys(parcel.names, parcel.machine)
            return
        for name in parcel.names:
            self._waiting.pop(name, None)
            store.remove(layout.OUTBOX, name)

    async def flush(self, hub: Connection) -> None:
        """Sends all that can leave. A marker goes only once the hub has the mail on its disk."""
        async with self._is_sending:
            store, batch, untrusted = self._view.store(), list[_Parcel](), set()
            for parcel in self._parcels(store):
                if not parcel.sealed:
                    self._waiting |= dict.fromkeys(parcel.names, parcel.machine)
                    untrusted |= {parcel.machine} if self._view.distrust(parcel.machine) else set()
                    continue
                batch.append(parcel)
                if len(batch) >= wire.IN_FLIGHT or sum(len(each.sealed) for each in batch) > _BATCH_BYTES:
                    await asyncio.gather(*(self._publish(hub, store, each) for each in batch))
                    batch.clear()
            await asyncio.gather(*(self._publish(hub, store, each) for each in batch))
            for machine in untrusted:
                _ask_for_trust(self._view, machine)
            self._view.notes["full"] = [
                m for m, until in self._full_until.items() if until > time.monotonic()
            ]
            self._view.save_notes()

    async def run(self, hub: Connection) -> None:
        while True:
            await self.flush(hub)
            await self.signal.wait(RETRY_SECONDS if self._view.notes["full"] else None)


class Receiver:
    def __init__(self, view: View, roster_changed: Signal) -> None:
        self._view, self._roster_changed = view, roster_changed
        self._held: dict[str, tuple[int, int]] = {}

    def _notify(self, store: Store, origin: str, notice: _Notice) -> None:
        body = notice["body"].replace("See dia status", f"On {origin}, see dia status")
        _notify_here(store, f"{origin}: {notice['title']}", body)

    def _open(self, store: Store, origin: str, sealed: bytes, touched: set[Folder]) -> bool:
        """False for what has to wait. Whatever is refused is dropped."""
        view = self._view
        if view.distrust(origin):
            return False
        try:
            packet = wire.read(
                keys.unseal(view.settings["secret"], view.members[origin]["key"], sealed), _Packet
            )
            if packet["to"] != view.machine:
                raise ValueError("it is for another machine")
            if packet["letter"] and (inbox := letters.take(view, store, origin, packet["letter"])):
                touched.add(inbox)
            if packet["notification"] and view.commands(origin):
                self._notify(store, origin, packet["notification"])
        except wire.OtherProtocol:
            return False
        except ValueError as error:
            view.report(f"mail from {origin} was refused: {error}")
        except DiaError as error:
            if error.code in UNWRITABLE and error.code != "E_DAMAGED":
                raise
            view.report(f"mail from {origin} is held: {error.message}")
            return False
        return True

    def _hold(self, origin: str, sealed: bytes) -> None:
        """On the hub it would stand in the way of other machines' mail."""
        folder, place = self._view.folder, (HELD, origin)
        if origin not in self._held:
            sizes = [status.st_size for name in folder.names(place) if (status := folder.stat(place, name))]
            self._held[origin] = len(sizes), sum(sizes)
            if self._view.distrust(origin):
                _ask_for_trust(self._view, origin)
        count, size = self._held[origin]
        if count >= MOST_HELD or size >= MOST_HELD_BYTES:
            self._view.report(f"mail from {origin} was refused: too much of it is held already")
            return
        folder.write(place, f"{time.time_ns():020d}.{hashlib.sha256(sealed).hexdigest()[:8]}", sealed)
        folder.sync(place)
        self._held[origin] = count + 1, size + len(sealed)

    def _finish(self, store: Store, touched: set[Folder]) -> None:
        for inbox in touched:
            store.sync(inbox)
            # A session that has ended is listed once it has mail.
            if not sessions.machine_of(inbox[-1]) and store.stat(layout.ENDED, f"{inbox[-1]}.json"):
                self._roster_changed.set()
        if store.has_mailed_person:
            noticing.look(store)

    def release(self) -> None:
        """Lets in the held mail that may come now."""
        folder, store = self._view.folder, self._view.store()
        self._held.clear()
        for origin in folder.names((HELD,)):
            place, touched = (HELD, origin), set[Folder]()
            names = sorted(folder.names(place)) if self._view.distrust(origin) is None else []
            taken = [
                n
                for n in names
                if self._open(store, origin, folder.read(place, n, wire.LARGEST_PAYLOAD) or b"", touched)
            ]
            self._finish(store, touched)
            for name in taken:
                folder.remove(place, name)
            folder.remove_if_empty(place)

    def _take(self, item: Item, store: Store, touched: set[Folder]) -> bool:
        origin, sealed = item.subject.rpartition(".")[2], item.data
        if not is_machine_name(origin):
            return True
        if self._view.was_removed(origin, by=item.stored_at):
            self._view.report(f"mail from {origin} was refused: a server still lets that machine in")
            return True
        try:
            if not self._open(store, origin, sealed, touched):
                self._hold(origin, sealed)
        except DiaError as error:
            self._view.report(f"mail from {origin} cannot be stored yet: {error.message}")
            return False
        return True

    def take(self, items: Sequence[Item]) -> list[Item]:
        store, touched = self._view.store(), set[Folder]()
        taken = [each for each in items if self._take(each, store, touched)]
        self._finish(store, touched)
        return taken
