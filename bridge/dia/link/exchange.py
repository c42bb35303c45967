"""The uplink's work: staying connected, and running each part of the exchange with the hub."""

import asyncio
import itertools
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import orjson

import dia
from dia.core.base import times
from dia.core.base.errors import DiaError, describe
from dia.core.base.text import is_machine_name
from dia.core.sessions import peers
from dia.core.store import layout, outbox
from dia.core.store.store import Store
from dia.link import census, connection, feeds, keys, post, rosters, settings, ssh, wire
from dia.link.connection import Connection, Refused
from dia.link.feeds import Feed, Item
from dia.link.task_sync import TaskSync
from dia.link.view import Signal, View
from dia.live import linking
from dia.live.linking import Synced
from dia.watch import Bell, Watches

# A host that is killed makes no event.
SLOW_LOOK_SECONDS = 30
# Busy sessions never stop changing, and each roster is written to every machine's disk.
ROSTER_REST_SECONDS = 0.25
LONGEST_PAUSE, PAUSE_WHEN_DENIED = 10.0, 300.0
# Less than this between two clocks may be the network's delay.
_LEAST_OFFSET = 5


class _LoopBell(Bell):
    def __init__(self, *signals: Signal) -> None:
        self._loop, self._signals, self._is_rung = asyncio.get_running_loop(), signals, False

    def ring(self, folder: str = "") -> None:
        if not self._is_rung:
            self._is_rung = True
            self._loop.call_soon_threadsafe(self._heard)

    def _heard(self) -> None:
        self._is_rung = False
        for signal in self._signals:
            signal.set()


def _installed() -> tuple[int, int]:
    status = os.stat(dia.__file__)
    return status.st_ino, status.st_mtime_ns


class Exchange:
    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self.view = view = View(store, report)
        self._roster_changed, self._asked, self._retry = Signal(), Signal(), Signal()
        self._sender, self._receiver = post.Sender(view), post.Receiver(view, self._roster_changed)
        self._tasks = TaskSync(view)
        self._feeds = (
            Feed(view, wire.ROSTER, self._take_rosters, self._forget_members_number),
            Feed(view, wire.TASKS, self._tasks.take, self._tasks.forget_hub),
            Feed(
                view,
                wire.mailbox(view.machine),
                self._receiver.take,
                lambda: post.send_all_again(view.store()),
            ),
        )
        self._watches, self._installed = Watches(), _installed()
        self._bells = {
            layout.OUTBOX: _LoopBell(self._sender.signal, self._tasks.requested),
            layout.ANSWERS: _LoopBell(self._asked),
            layout.TASKS: _LoopBell(self._tasks.changed),
        } | dict.fromkeys((layout.COLLAB, layout.SESSIONS, layout.ACTIVITY), _LoopBell(self._roster_changed))
        # Only once it has caught up.
        self._hub: Connection | None = None
        # The place in its stream of the list of members that was read last.
        self._members_number = 0
        self._roster_sent: rosters.Roster | None = None
        self._connected_logins: set[str | None] = set()
        self._outcome = asyncio.Condition()
        # When the last attempt that failed was begun, in nanoseconds.
        self._failed_since = 0
        self.done = asyncio.Event()

    def write_state(self) -> None:
        view = self.view
        view.online = [
            name for name in view.others() if view.members[name]["login"] in self._connected_logins
        ]
        state = peers.State(connected=self._hub is not None, online=view.online if self._hub else [])
        if state != view.store().load_derived(layout.LINK, "state", peers.State):
            view.store().save_derived(layout.LINK, "state", state)

    def _apply(self) -> None:
        """Everything that follows from the settings and the members."""
        view, store = self.view, self.view.store()
        settings.tell_store(store, view.settings)
        for machine in set(store.keys(layout.PEERS)) - set(view.others()):
            if view.members:
                from dia.link import joining

                joining.drop_mail_to(store, machine)
            view.folder.remove(settings.ROSTERS, machine)
            store.remove(layout.PEERS, f"{machine}.json")
        for machine in view.others():
            rosters.write_down(view, machine)
        self.write_state()
        self._receiver.release()
        post.withdraw_requests_for_trust(view)
        self._tasks.look_again()
        self._sender.signal.set()
        self._roster_changed.set()

    def _look(self) -> None:
        view, store = self.view, self.view.store()
        chosen = settings.load(store)
        # Whoever needs an uplink starts another, with the new code or the new keys.
        is_same = chosen and (chosen["login"], chosen["route"]) == (
            view.settings["login"],
            view.settings["route"],
        )
        if not (chosen and is_same and store.is_linked() and _installed() == self._installed):
            self.done.set()
            return
        for folder, bell in self._bells.items():
            store.make(folder)
            self._watches.add(store.path(folder), bell)
        if chosen != view.settings:
            view.settings = chosen
            self._apply()

    async def _publish_roster(self, hub: Connection) -> None:
        if (roster := rosters.own(self.view)) != self._roster_sent:
            await hub.ask(wire.roster_subject(hub.machine), keys.sign(self.view.settings["secret"], roster))
            self._roster_sent = roster

    async def _send_rosters(self, hub: Connection) -> None:
        while True:
            started = time.process_time()
            await self._publish_roster(hub)
            # With very many sessions, it rests longer.
            rest = min(5, max(ROSTER_REST_SECONDS, 10 * (time.process_time() - started)))
            rested_at = time.monotonic() + rest
            await self._roster_changed.wait()
            if (left := rested_at - time.monotonic()) > 0:
                await asyncio.sleep(left)

    def _take_members(self, item: Item) -> None:
        view = self.view
        if item.number < self._members_number:
            return
        self._members_number = item.number
        try:
            listed = wire.read(item.data, wire.Members)["members"]
        except wire.OtherProtocol as other:
            raise DiaError(
                "E_LINK", "the hub has another dia", wire.upgrade_text("the hub", other.protocol)
            ) from None
        except ValueError as error:
            view.report(f"the hub's list of machines was refused: {error}")
            listed = view.members
        if listed != (earlier := view.members):
            # A machine that has joined again has a new mailbox.
            if any(
                earlier.get(name, member)["number"] != member["number"] for name, member in listed.items()
            ):
                post.send_all_again(view.store())
            view.folder.write((), "members.json", orjson.dumps({"members": listed}))
            view.folder.sync(())
            view.members = listed
            self._apply()
        if view.machine not in listed or listed[view.machine]["removed"]:
            raise connection.not_enrolled(view.machine)

    def _forget_members_number(self) -> None:
        self._members_number = 0

    def _take_rosters(self, items: Sequence[Item]) -> Sequence[Item]:
        view = self.view
        for subject, item in {item.subject: item for item in items}.items():
            machine = subject.removeprefix(wire.roster_subject(""))
            if subject == wire.MEMBERS:
                self._take_members(item)
            elif machine != view.machine and is_machine_name(machine):
                view.folder.write(settings.ROSTERS, machine, item.data, sync=False)
                if machine in view.others():
                    was_held = machine in view.protocols
                    rosters.write_down(view, machine)
                    if was_held:
                        self._sender.signal.set()
        return items

    async def _count_machines(self, hub: Connection, counted: asyncio.Event) -> None:
        async for logins in census.connected(hub):
            self._connected_logins = logins
            self.write_state()
            counted.set()

    async def _greet(self, hub: Connection) -> None:
        view = self.view
        info = await hub.ask(wire.stream_info(wire.ROSTER))
        offset = times.instant(info["ts"]) - time.time()
        if abs(offset - view.offset) >= _LEAST_OFFSET:
            view.notes["offset"] = round(offset) if abs(offset) >= _LEAST_OFFSET else 0
            self._apply()
        await asyncio.gather(*(feed.open(hub) for feed in self._feeds))
        # Nothing can be judged before the members are known.
        self._take_members(await feeds.stored(hub, wire.ROSTER, last_by_subj=wire.MEMBERS))
        view.save_notes()

    async def _serve(self, hub: Connection) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(hub.until_lost())
            await self._greet(hub)
            self._roster_sent, counted = None, asyncio.Event()
            group.create_task(self._count_machines(hub, counted))
            senders = (self._tasks.send, self._sender.run, self._send_rosters)
            for work in (*(feed.run for feed in self._feeds), *senders):
                group.create_task(work(hub))
            await counted.wait()
            self._hub, self.view.notes["trouble"] = hub, None
            self.view.save_notes()
            self.write_state()
            self._tasks.changed.set()
            await self._announce()

    async def _announce(self) -> None:
        async with self._outcome:
            self._outcome.notify_all()

    def _explained(self, error: BaseException) -> DiaError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, DiaError):
            return error
        if isinstance(error, Refused):
            cure = "If it has lost its data, its operator runs `dia hub config` again, with no arguments."
            return DiaError("E_LINK", f"the hub is not ready for this machine: {error}", cure)
        self.view.report(describe(error))
        return DiaError("E_INTERNAL", f"the uplink failed: {describe(error)}", "Run: dia update")

    async def _stay_connected(self) -> None:
        view, pause = self.view, 0.0
        for attempt in itertools.count():
            begun_at = time.time_ns()
            try:
                self._look()
                self._apply()
                async with connection.opened(view.store(), view.settings, attempt) as hub:
                    await self._serve(hub)
            except Exception as error:
                trouble = self._explained(error)
            pause = 0.05 if self._hub else min(2 * pause + 0.1, LONGEST_PAUSE)
            if self._hub is None:
                self._failed_since = begun_at
            self._hub = None
            view.notes["trouble"] = {"problem": trouble.message, "cure": trouble.hint or "Run: dia doctor"}
            with view.store().if_writable():
                self._look()
                self.write_state()
                view.save_notes()
            await self._announce()
            await self._retry.wait(PAUSE_WHEN_DENIED if isinstance(trouble, ssh.Denied) else pause)

    async def _synced(self, asked_at: int) -> Synced:
        """Through a connection that stands, or else one that is tried after it was asked for."""
        while True:
            if self._hub is None:
                self._retry.set()
                async with self._outcome:
                    await self._outcome.wait_for(lambda: self._hub or self._failed_since >= asked_at)
            if (hub := self._hub) is None:
                trouble = self.view.notes["trouble"]
                return Synced(problem=trouble and trouble["problem"], cure=trouble and trouble["cure"])
            with suppress(DiaError, Refused):
                for feed in self._feeds:
                    await feed.catch_up(hub)
                self._tasks.keep_ledger()
                await asyncio.gather(
                    self._publish_roster(hub), self._tasks.flush(hub), self._sender.flush(hub)
                )
                self._tasks.keep_ledger()
                return Synced(problem=None, cure=None)
            await asyncio.sleep(0.1)

    async def _answer(self, name: str) -> None:
        store = self.view.store()
        with store.if_writable():
            if outbox.is_awaited(store, name):
                self._look()
                outbox.answer(store, name, await self._synced(outbox.made_at(name)))
            store.remove(layout.OUTBOX, name)

    async def _keep_looking(self) -> None:
        answering: dict[str, asyncio.Task[None]] = {}
        while True:
            store = self.view.store()
            with store.if_writable():
                self._look()
                answering = {name: task for name, task in answering.items() if not task.done()}
                for name, subject in outbox.items(store):
                    if subject == f"{linking.SYNC}.json" and name not in answering:
                        answering[name] = asyncio.create_task(self._answer(name))
            self._roster_changed.set()
            await self._asked.wait(SLOW_LOOK_SECONDS)

    async def run(self) -> None:
        jobs = [self._keep_looking(), self._stay_connected(), self._tasks.mirror(), self.done.wait()]
        done, others = await asyncio.wait(map(asyncio.create_task, jobs), return_when=asyncio.FIRST_COMPLETED)
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=2)
        for failure in filter(None, (task.exception() for task in done)):
            self.view.report(describe(failure))
