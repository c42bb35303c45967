"""Keeps the ledger and the hub's tasks in step. Each write names the revision that it expects."""

import asyncio
import shutil
from collections.abc import Sequence
from contextlib import suppress

import orjson

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.shapes import conform
from dia.core.base.text import is_session_id
from dia.core.mail import intents, sending
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, sessions
from dia.core.store import layout, outbox
from dia.core.store.store import Store
from dia.core.work import ledger, sharing, statuses, task_changes
from dia.core.work.journal import Event
from dia.core.work.ledger import JOURNAL, Recorded
from dia.core.work.sharing import Request, Verdict
from dia.link import connection, shared_tasks, wire
from dia.link.connection import Connection, Refused
from dia.link.feeds import Item
from dia.link.shared_tasks import COPIES, Copy, Shared
from dia.link.view import Signal, View

# An empty file for each task whose copy the ledger has still to take in.
_UNMIRRORED = ("unmirrored",)
_RETRY_SECONDS = 0.05
_AT_ONCE = 32


def _requests(store: Store) -> dict[str, list[str]]:
    """Each task's files in the outbox, oldest first."""
    found: dict[str, list[str]] = {}
    for name, subject in outbox.items(store):
        if subject.startswith(sharing.SUBJECT):
            found.setdefault(subject.removeprefix(sharing.SUBJECT).removesuffix(".json"), []).append(name)
    return found


def _is_later(task: Recorded, other: Recorded) -> bool:
    return times.instant(task["updated_at"]) > times.instant(other["updated_at"])


def _offer(store: Store, task: Recorded) -> None:
    request = Request(task=task, move=None, event=None, owner=None, is_asked=False)
    outbox.put(store, sharing.SUBJECT + task["id"], request, durable=False)


def _objection(store: Store, request: Request, current: Recorded) -> str | None:
    """Why a change does not fit the task as it is now."""
    move, owner = request["move"], current["owner"]
    if move is None or move in ("amend", "add"):
        return None
    if owner != request["owner"] and move != "land":
        return f"{current['id']} belongs to {addresses.of(store, owner) if owner else 'nobody'} by now"
    try:
        statuses.after(current, move)
    except DiaError as error:
        return f"{error.message} by now"
    return None


def _decided(request: Request, current: Recorded | None) -> Recorded | None:
    """What to put on the hub, if anything."""
    event = request["event"]
    if current is None or event is None or request["move"] == "add":
        return request["task"] if current is None or _is_later(request["task"], current) else None
    changed = ledger.apply(current, event | {"ts": sharing.after(current, event["ts"])})
    return conform(changed, Recorded)


def _unforeseen(view: View, known: Recorded, task: Recorded, shared: Shared) -> Letter | None:
    """For a session here that nobody else tells of this change."""
    task_id = task["id"]
    if shared_tasks.is_frozen(known):
        return None
    if shared["did"] == shared_tasks.OFFERED:
        if task["owner"] == known["owner"]:
            return None
        to, subject = known["owner"], f"{task_id} is no longer yours"
        body = "It was changed on another machine while the two were apart."
    elif shared["machine"] == view.machine and any(task[f] != known[f] for f in ("owner", "status")):
        to = wire.localized(shared["by"] or "", view.machine)
        subject = f"Your change to {task_id} went through after all"
        body = f"The hub took it after the command had given up, and it is {task['status']} now."
    else:
        return None
    if not to or sessions.machine_of(to) or to == sessions.SYSTEM:
        return None
    body, key = f"{body} See `dia task show {task_id}`.", f"unforeseen:{task_id}:{task['updated_at']}"
    return intents.telling(to, subject, body, key, wake=True, task=task_id)


class TaskSync:
    def __init__(self, view: View) -> None:
        self._view = view
        self.requested, self.changed = Signal(), Signal()
        self._arrived = asyncio.Event()
        self._is_sending = asyncio.Lock()
        # Those that need not be offered: the hub has them, or they are not shared.
        self._settled: set[str] = set()

    def forget_hub(self) -> None:
        shutil.rmtree(self._view.folder.path(COPIES), ignore_errors=True)
        self._settled.clear()

    def look_again(self) -> None:
        """After a change of trust or sharing, each of the hub's tasks may count in another way."""
        view = self._view
        trusted = [name for name in sorted(view.members) if view.distrust(name) is None]
        terms = orjson.dumps([wire.PROTOCOL, trusted, view.others(), view.settings["shared"]]).decode()
        self._settled.clear()
        if terms != view.notes["mirrored_for"]:
            for task_id in view.folder.names(COPIES):
                view.folder.touch(_UNMIRRORED, task_id)
            view.notes["mirrored_for"] = terms
            view.save_notes()
        self.changed.set()

    def _keep(self, task_id: str, revision: int, signed: bytes) -> None:
        if revision > shared_tasks.revision_of(self._view, task_id):
            self._view.folder.touch(_UNMIRRORED, task_id)
            shared_tasks.keep(self._view, task_id, revision, signed)

    def take(self, items: Sequence[Item]) -> Sequence[Item]:
        for item in items:
            if shared_tasks.can_travel(task_id := item.subject.removeprefix(wire.task_subject(""))):
                is_void = self._view.was_removed(shared_tasks.signer_of(item.data), by=item.stored_at)
                self._keep(task_id, item.number, b"" if is_void else item.data)
        for folder in (_UNMIRRORED, COPIES):
            self._view.folder.sync(folder)
        self.changed.set()
        # Wakes those who wait now.
        self._arrived.set()
        self._arrived.clear()
        return items

    def _wanted(self, store: Store, task_id: str, known: Recorded | None) -> Event | None:
        """The event that brings the ledger up to the hub. A task that is later here is offered instead."""
        view, copy = self._view, shared_tasks.load(self._view, task_id)
        if known and not view.shares(known["scope"]):
            return None
        if copy.shared is None:
            task = shared_tasks.frozen(known, copy.obstacle) if known and copy.obstacle else None
        else:
            task = shared_tasks.localized(view, copy.shared, known)
        if known and not copy.obstacle and (task is None or _is_later(known, task)):
            _offer(store, known)
        elif task and task != known and view.shares(task["scope"]):
            if known and copy.shared and (letter := _unforeseen(view, known, task, copy.shared)):
                sending.post(store, letter)
            return shared_tasks.mirror_event(view, task, copy.shared)
        return None

    def _mirror(self) -> bool:
        """Returns whether it has to be tried again. A command that waits for a verdict holds the ledger."""
        folder, store = self._view.folder, self._view.store(patience=0)
        if not (task_ids := set(folder.names(_UNMIRRORED))):
            return False
        try:
            with task_changes.editing(store, sessions.SYSTEM) as editor:
                store.patience = 2
                # The ledger is ahead of the hub for these, until their requests are through.
                task_ids -= _requests(store).keys()
                editor.known.update(
                    JOURNAL.recall(store, {key for key in task_ids if key not in editor.known})
                )
                wanted = (self._wanted(store, key, editor.known.get(key)) for key in sorted(task_ids))
                if events := list(filter(None, wanted)):
                    deps = {
                        dep for event in events for dep in event["task"]["deps"] if dep not in editor.known
                    }
                    editor.known.update(JOURNAL.recall(store, deps))
                    editor.mirror(events)
        except DiaError as error:
            if error.code != "E_BUSY":
                raise
            return True
        for task_id in task_ids:
            folder.remove(_UNMIRRORED, task_id)
        return False

    def _offer_new(self) -> None:
        """Tasks from before the link or from an import, and all of them when the hub has lost its data."""
        view, store = self._view, self._view.store()
        with JOURNAL.browsing(store) as known:
            new = [key for key in known if key not in self._settled]
            # Read after the ledger, since a request is written before its event.
            requested = _requests(store) if new else {}
            for task_id in new:
                task = (
                    None if task_id in requested or view.folder.stat(COPIES, task_id) else known.get(task_id)
                )
                if task and view.shares(task["scope"]):
                    _offer(store, task)
                self._settled.add(task_id)

    def keep_ledger(self) -> bool:
        store = self._view.store()
        with store.noting_damage():
            self._offer_new()
            return self._mirror()
        self._view.report(store.notes[0])
        return False

    async def mirror(self) -> None:
        while True:
            await self.changed.wait(_RETRY_SECONDS if self.keep_ledger() else None)

    def _refuse(self, store: Store, request: Request, why: str, current: Recorded | None) -> Verdict:
        """The author of a queued change has been told that it was made, and now hears otherwise."""
        event, task_id = request["event"], request["task"]["id"]
        author = event and event.get("by")
        if event and not request["is_asked"] and isinstance(author, str) and is_session_id(author):
            body, key = f"{why}. See `dia task show {task_id}`.", f"undone:{task_id}:{event.get('ts')}"
            letter = intents.telling(
                author, f"Your change to {task_id} was undone", body, key, wake=True, task=task_id
            )
            if author != sessions.SYSTEM:
                sending.post(store, letter)
        return Verdict(refusal=why, task=current)

    async def _write(self, hub: Connection, task_id: str, copy: Copy, signed: bytes) -> bool:
        """False if another machine was first, once its revision is here."""
        expected = {"Nats-Expected-Last-Subject-Sequence": str(copy.revision)}
        try:
            self._keep(task_id, (await hub.ask(wire.task_subject(task_id), signed, expected))["seq"], signed)
        except Refused as refusal:
            if refusal.code not in connection.WRONG_REVISION:
                raise
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    while shared_tasks.revision_of(self._view, task_id) <= copy.revision:
                        await self._arrived.wait()
            return False
        return True

    async def _judge(self, hub: Connection, store: Store, name: str, request: Request) -> Verdict:
        view, task_id = self._view, request["task"]["id"]
        while not request["is_asked"] or outbox.is_awaited(store, name):
            copy = shared_tasks.load(view, task_id)
            if copy.obstacle:
                return self._refuse(store, request, f"{task_id} cannot be changed: {copy.obstacle}", None)
            if copy.shared and copy.shared["writers"].get(view.machine) == name:
                break  # It was published, and the acknowledgement was lost.
            current = copy.shared and shared_tasks.localized(view, copy.shared, request["task"])
            if current and (why := _objection(store, request, current)):
                if not request["is_asked"]:
                    self._overrule(store, request["task"], current)
                return self._refuse(store, request, why, current)
            if (task := _decided(request, current)) is None:
                break
            signed = shared_tasks.signed(view, task, copy.shared, name, request["event"])
            if len(signed) > shared_tasks.LARGEST:
                return self._refuse(store, request, f"{task_id} is too large to share", None)
            if await self._write(hub, task_id, copy, signed):
                break
        return Verdict(refusal=None, task=None)

    def _overrule(self, store: Store, undone: Recorded, current: Recorded) -> None:
        """The ledger has the undone change, which must not pass for the latest."""
        event = {
            "event": "edit",
            "id": undone["id"],
            "ts": sharing.after(undone, store.stamp()),
            "by": sessions.SYSTEM,
        }
        request = Request(task=current, move="amend", event=event, owner=None, is_asked=False)
        outbox.put(store, sharing.SUBJECT + undone["id"], request)

    async def _serve(self, hub: Connection, task_id: str, names: list[str]) -> None:
        view, store = self._view, self._view.store()
        for name in names:
            request = store.load_derived(layout.OUTBOX, name.removesuffix(".json"), Request)
            verdict = Verdict(refusal=None, task=None)
            is_sound = request and request["task"]["id"] == task_id and shared_tasks.can_travel(task_id)
            try:
                if request and is_sound and view.shares(request["task"]["scope"]):
                    verdict = await self._judge(hub, store, name, request)
            except (ValueError, KeyError, TypeError) as error:
                view.report(f"a change to {task_id} is damaged: {type(error).__name__}")
            except Refused as refusal:
                view.report(f"the hub takes no change to {task_id} now: {refusal}")
                asyncio.get_running_loop().call_later(connection.REQUEST_SECONDS, self.requested.set)
                return
            if shared_tasks.can_travel(task_id) and view.folder.stat(COPIES, task_id):
                view.folder.touch(_UNMIRRORED, task_id)
            outbox.answer(store, name, verdict)

    async def flush(self, hub: Connection) -> None:
        async with self._is_sending:
            requests = list(_requests(self._view.store()).items())
            for start in range(0, len(requests), _AT_ONCE):
                await asyncio.gather(
                    *(self._serve(hub, *each) for each in requests[start : start + _AT_ONCE])
                )
            if requests:
                self.changed.set()

    async def send(self, hub: Connection) -> None:
        while True:
            await self.flush(hub)
            await self.requested.wait()
