"""What the parts of the uplink share: the settings and the members, as they are now."""

import asyncio
from collections.abc import Callable

from dia.core.base.text import is_machine_name
from dia.core.store.store import Store
from dia.link import settings
from dia.live.linking import own_folder


class Signal:
    """Says that there may be work. Any number of calls before the next wait count as one."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, seconds: float | None = None) -> None:
        timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self.set)
        try:
            await self._event.wait()
        finally:
            if timer:
                timer.cancel()
        self._event.clear()


class View:
    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self._store, self.report = store, report
        self.folder = own_folder(store)
        self.settings = settings.required(store)
        self.machine = self.settings["machine"]
        self.members = settings.members(store)
        self.notes = settings.notes(store)
        self._saved_notes = self.notes.copy()
        self.online: list[str] = []
        # The machines that speak another version of the protocol.
        self.protocols: dict[str, int] = {}

    def store(self, patience: float = 2) -> Store:
        """A short patience, since all other work waits while a lock is waited for."""
        return self._store.fresh(patience)

    @property
    def offset(self) -> float:
        return self.notes["offset"]

    def save_notes(self) -> None:
        if self.notes != self._saved_notes:
            self.folder.save((), "notes", self.notes)
            self._saved_notes = self.notes.copy()

    def others(self) -> list[str]:
        """The other current members."""
        current = (name for name, member in self.members.items() if not member["removed"])
        return [name for name in current if name != self.machine and is_machine_name(name)]

    def distrust(self, machine: str) -> str | None:
        return settings.distrust(self.settings, machine, self.members.get(machine))

    def was_removed(self, machine: str, by: float) -> bool:
        member = self.members.get(machine)
        return member is not None and member["removed"] and (member["removed_at"] or 0) < by

    def shares(self, scope: str | None) -> bool:
        return settings.shares(self.settings, scope)

    def obeys(self, machine: str) -> bool:
        """Whether the person's words may come from there. They go the way that SSH goes, and never back."""
        return self.settings["route"] == "here" and self.distrust(machine) is None

    def commands(self, machine: str) -> bool:
        """Whether the person's words may go there."""
        return self.settings["route"] == "ssh" and machine == self.settings["hub"]
