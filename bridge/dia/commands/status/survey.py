"""What a problem is, and the open work in which the finders of problems look."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Literal, TypedDict

from dia.commands.engine.call import Call
from dia.commands.sessions.who import Listed
from dia.commands.work.claims import Held
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.mail import envelope, privacy
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, families, presence, sessions
from dia.core.sessions.sessions import HUMAN, Session
from dia.core.work.ledger import Task

Kind = Literal[
    "approval",
    "error",
    "escalated",
    "stalled",
    "overdue",
    "deadlock",
    "conflict",
    "overlap",
    "abandoned",
    "undeliverable",
    "cycle",
    "dead-end",
]

# Mail that wakes has done so by then, or never will.
WAKE_SECONDS = times.MINUTE


class Problem(TypedDict):
    kind: Kind
    summary: str
    since: str
    sessions: list[str]
    # The messages, claims and tasks that it is about.
    ids: list[str]
    # A command line for the person. Empty where none can clear it; `cure_effect` then says what does.
    cure: list[str]
    cure_effect: str


def grouped[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def ids(records: Iterable[Message | Held | Task]) -> list[str]:
    return [record["id"] for record in records]


def sender(message: Message) -> str:
    return message["from"]["session_id"]


def recipient(message: Message) -> str:
    return message["to"]["session_id"]


def as_person(*words: str) -> list[str]:
    return ["dia", *words, "--session", HUMAN]


def dropping(message_ids: Iterable[str]) -> list[str]:
    return as_person("close", *message_ids, "--reason", "dropped")


class Survey:
    def __init__(
        self,
        call: Call,
        roster: list[Listed],
        mail: list[Message],
        held: list[Held],
        tasks: list[Task],
        unlanded: list[Task],
        conflict_age: float,
    ) -> None:
        self.call, self.store, self.mail, self.held, self.tasks = call, call.store, mail, held, tasks
        self.unlanded, self.now = unlanded, call.store.now()
        # How many seconds old the knowledge of a conflict may be.
        self.conflict_age = conflict_age
        self.known: dict[str, Session] = {session["session_id"]: session for session in roster}
        self.live = {s["session_id"]: s for s in roster if presence.is_live(self.store, s, s["presence"])}
        self._is_for_agent, self._reader = call.is_for_agent, call.onlooker
        self.owed = list(filter(envelope.is_owed, mail))

    @cached_property
    def families(self) -> families.Families:
        return families.load(self.store)

    @cached_property
    def _wakers(self) -> dict[str, set[str]]:
        """For each session, whose mail is waking it just now."""
        fresh = (m for m in self.mail if m["wake"] and envelope.is_new(m) and not m["degraded_reason"])
        lately = (m for m in fresh if self.age(m["created_at"]) < WAKE_SECONDS)
        return {key: set(map(sender, mail)) for key, mail in grouped(lately, recipient).items()}

    def is_being_woken(self, session_id: str, by: str | None = None) -> bool:
        wakers = self._wakers.get(session_id, set())
        return by in wakers if by else bool(wakers)

    def age(self, when: str) -> float:
        return self.now - times.instant(when)

    def name(self, session_id: str) -> str:
        if session_id not in self.known:
            self.known[session_id] = sessions.get_or_blank(self.store, session_id)
        return addresses.short(self.known[session_id])

    def address(self, session_id: str) -> str:
        """For a command line: its name, if that means it alone."""
        name = self.name(session_id)
        if not name.startswith("@"):
            return name if self._endings.get(name) == [session_id] else session_id
        try:
            return name if addresses.one(self.store, name)["session_id"] == session_id else session_id
        except DiaError:
            return session_id

    @cached_property
    def _endings(self) -> dict[str, list[str]]:
        return grouped(sessions.all_ids(self.store), lambda key: key[-8:])

    def is_there(self, session_id: str) -> bool:
        if sessions.machine_of(session_id):
            return not presence.is_gone(self.store, session_id)
        return session_id == HUMAN or session_id in self.live

    def subject(self, message: Message) -> str:
        """Empty for an agent that has no part in the message."""
        if not self._is_for_agent:
            return message["subject"]
        parties = (sender(message), recipient(message))
        # Only a session that is gone can have left its mail to the reader.
        if self._reader in parties or not all(map(self.is_there, parties)):
            return message["subject"] if privacy.is_own(self.store, self._reader, message) else ""
        return ""
