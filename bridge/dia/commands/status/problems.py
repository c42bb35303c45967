"""What is stuck, and for each the command line that clears it from the person's shell."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Literal, TypedDict, TypeVar

from dia.commands.engine.call import Call
from dia.commands.sessions.who import Listed
from dia.commands.text import display
from dia.commands.work.claims import Held
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.mail import envelope
from dia.core.mail.envelope import Message
from dia.core.sessions import addresses, presence, sessions
from dia.core.sessions.sessions import HUMAN, Session
from dia.core.work import claims, graph, overlap
from dia.core.work.ledger import Task
from dia.live.framing import inline

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

Kind = Literal["overdue", "deadlock", "overlap", "abandoned", "undeliverable", "cycle", "dead-end"]

_NOT_WOKEN = {"paused": "was stopped with Esc", "wake-budget": "has used up its wake budget"}


class Problem(TypedDict):
    kind: Kind
    summary: str
    since: str
    sessions: list[str]
    # The messages, claims and tasks that it is about.
    ids: list[str]
    cure: list[str]
    cure_effect: str


def _grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _ids(records: Iterable[Message | Held | Task]) -> list[str]:
    return [record["id"] for record in records]


def _sender(message: Message) -> str:
    return message["from"]["session_id"]


def _recipient(message: Message) -> str:
    return message["to"]["session_id"]


def command(session_id: str, *words: str) -> list[str]:
    return ["dia", *words, "--session", session_id]


def dropping(closer: str, message_ids: Iterable[str]) -> list[str]:
    return command(closer, "close", *message_ids, "--reason", "dropped")


def heirs(former: Session, live: Iterable[Listed]) -> list[Listed]:
    """The likeliest to take over its work first."""
    return sorted(
        live,
        key=lambda s: (s["project"] != former["project"], s["cwd"] != former["cwd"], s["presence"] != "idle"),
    )


def _overlapping(held: Sequence[Held]) -> Iterator[tuple[Held, Held]]:
    """Two paths can meet only if the plain start of one begins the other's, which spares most pairs."""

    def start(claim: Held) -> tuple[str, ...]:
        plain = takewhile(lambda part: part != "." and not overlap.is_glob(part), claim["path"].split("/"))
        return claim["scope"], *filter(None, plain)

    by_start = _grouped(held, start)
    for key, group in by_start.items():
        above = [claim for length in range(1, len(key)) for claim in by_start.get(key[:length], ())]
        for place, claim in enumerate(group):
            for other in (*above, *group[:place]):
                if other["holder"] != claim["holder"] and claims.meets(other, claims.target_of(claim)):
                    yield other, claim


class Survey:
    def __init__(
        self, call: Call, roster: list[Listed], mail: list[Message], held: list[Held], tasks: list[Task]
    ) -> None:
        self.call, self.store, self.mail, self.held, self.tasks = call, call.store, mail, held, tasks
        self.live = {s["session_id"]: s for s in roster if presence.is_live(self.store, s, s["presence"])}
        self.owed = list(filter(envelope.is_owed, mail))

    def problems(self) -> list[Problem]:
        return [
            *self._overdue(),
            *self._deadlocks(),
            *self._overlaps(),
            *self._abandoned(),
            *self._undeliverable(),
            *self._cycles(),
            *self._dead_ends(),
        ]

    def _name(self, session_id: str) -> str:
        return display.address(self.call, session_id)

    def _is_there(self, session_id: str) -> bool:
        return session_id == HUMAN or session_id in self.live

    def _overdue(self) -> Iterator[Problem]:
        for message in self.owed:
            asker, debtor = _sender(message), _recipient(message)
            if envelope.is_overdue(message, self.store.now()):
                yield Problem(
                    kind="overdue",
                    summary=f"{self._name(debtor)} owes {self._name(asker)} a reply: "
                    + inline(message["subject"], 100),
                    since=message["deadline"] or message["created_at"],
                    sessions=[debtor, asker],
                    ids=[message["id"]],
                    # Closed by its recipient, the asker is told. But a command registers whoever runs it.
                    cure=dropping(debtor if self._is_there(debtor) else asker, [message["id"]]),
                    cure_effect=f"Closes the question, so that {self._name(asker)} goes on with no reply.",
                )

    def _deadlocks(self) -> Iterator[Problem]:
        # A question that was asked back waits on its own sender, which is one debt and not two.
        asked_back = set(_ids(self.owed))
        debts = [
            message
            for message in self.owed
            if _sender(message) in self.live
            and _sender(message) != _recipient(message)
            and message["reply_id"] not in asked_back
        ]
        waits_on = {asker: list(map(_recipient, mail)) for asker, mail in _grouped(debts, _sender).items()}
        for group in graph.circles(waits_on):
            inside = [m for m in debts if _sender(m) in group and _recipient(m) in group]
            last, names = inside[-1], [self._name(member) for member in group]
            yield Problem(
                kind="deadlock",
                summary=f"{', '.join(names[:-1])} and {names[-1]} wait on each other's replies",
                since=last["created_at"],
                sessions=group,
                ids=_ids(inside),
                cure=dropping(_recipient(last), _ids(m for m in inside if _recipient(m) == _recipient(last))),
                cure_effect=f"Closes the last question, and wakes {self._name(_sender(last))} to go on.",
            )

    def _overlaps(self) -> Iterator[Problem]:
        def standing(claim: Held) -> tuple[bool, float]:
            return claim["holder_ended"], times.instant(claim["created_at"])

        pairs = (sorted(pair, key=standing) for pair in _overlapping(self.held))
        for holders, found in _grouped(pairs, lambda pair: (pair[0]["holder"], pair[1]["holder"])).items():
            (kept, yielding), (first, second) = found[0], map(self._name, holders)
            released = list(dict.fromkeys(pair[1]["id"] for pair in found))
            yield Problem(
                kind="overlap",
                summary=f"{first} claims {inline(kept['path'], 60)}, {second} {inline(yielding['path'], 60)}"
                + f" and {len(released) - 1} more" * (len(released) > 1),
                since=max(kept["created_at"], yielding["created_at"], key=times.instant),
                sessions=list(holders),
                ids=list(dict.fromkeys(claim["id"] for pair in found for claim in pair)),
                cure=command(HUMAN, "unclaim", *released),
                cure_effect=f"Releases {plural(len(released), 'claim')} of {second}, which is told.",
            )

    def _spelling(self, session: Session) -> str:
        """Its short address, if that names it alone."""
        try:
            found = addresses.one(self.store, addresses.short(session))["session_id"]
        except DiaError:
            found = None
        return addresses.short(session) if found == session["session_id"] else session["session_id"]

    def _heir(self, former: Session) -> str:
        near = heirs(former, (s for s in self.live.values() if s["project"] == former["project"]))
        return near[0]["session_id"] if near else HUMAN

    def _abandoned(self) -> Iterator[Problem]:
        work: dict[str, Mapping[str, Sequence[Task | Held | Message]]] = {
            "task": _grouped(self.tasks, lambda task: task["owner"] or HUMAN),
            "claim": _grouped(self.held, lambda claim: claim["holder"]),
            "question": _grouped(self.owed, _recipient),
        }
        for owner in sorted(
            {key for by_owner in work.values() for key in by_owner if not self._is_there(key)}
        ):
            left = {noun: by_owner[owner] for noun, by_owner in work.items() if owner in by_owner}
            if (former := sessions.get(self.store, owner)) is None:
                yield from self._held_by_a_stranger(owner)
                continue
            heir, counts = self._heir(former), [plural(len(found), noun) for noun, found in left.items()]
            yield Problem(
                kind="abandoned",
                summary=f"{addresses.short(former)} has ended, and holds {', '.join(counts)}",
                since=former["ended_at"] or former["last_seen"],
                sessions=[owner],
                ids=[record_id for found in left.values() for record_id in _ids(found)],
                cure=command(heir, "adopt", self._spelling(former)),
                cure_effect=f"Hands its mail, claims and tasks to {self._name(heir)}.",
            )

    def _held_by_a_stranger(self, owner: str) -> Iterator[Problem]:
        """With no record it cannot be adopted, so each piece of work has a cure of its own."""
        cures: list[tuple[Task | Held, list[str], str]] = [
            (task, ["task", "assign", task["id"], "--to", "@human"], "Makes you its owner.")
            for task in self.tasks
            if task["owner"] == owner
        ]
        cures += [(c, ["unclaim", c["id"]], "Releases it.") for c in self.held if c["holder"] == owner]
        for record, words, effect in cures:
            yield Problem(
                kind="abandoned",
                summary=f"{record['id']} belongs to {owner}, which is no known session",
                since=record["created_at"],
                sessions=[owner],
                ids=[record["id"]],
                cure=command(HUMAN, *words),
                cure_effect=effect,
            )

    def _obstacle(self, recipient: str, mail: list[Message]) -> str | None:
        if recipient in self.live:
            if self.live[recipient]["presence"] != "idle" or not any(m["wake"] for m in mail):
                return None
            from dia.live import forecast

            why = _NOT_WOKEN.get(forecast.delivery(self.store, self.live[recipient], wake=True)["reason"])
            return why and f"{why}; prompt it, or withdraw"
        return (
            "has ended, and will not read" if sessions.get(self.store, recipient) else "has not started for"
        )

    def _undeliverable(self) -> Iterator[Problem]:
        working = {*(t["owner"] for t in self.tasks), *(c["holder"] for c in self.held)}
        working |= set(map(_recipient, self.owed))
        unseen = (m for m in self.mail if envelope.is_new(m) and _sender(m) != sessions.SYSTEM)
        for recipient, mail in _grouped(unseen, _recipient).items():
            is_for_an_heir = (
                recipient in working and recipient not in self.live and sessions.get(self.store, recipient)
            )
            if recipient == HUMAN or is_for_an_heir or not (obstacle := self._obstacle(recipient, mail)):
                continue
            for sender, sent in _grouped(mail, _sender).items():
                yield Problem(
                    kind="undeliverable",
                    summary=f"{self._name(recipient)} {obstacle} {plural(len(sent), 'message')} "
                    f"from {self._name(sender)}",
                    since=sent[0]["created_at"],
                    sessions=[recipient, sender],
                    ids=_ids(sent),
                    cure=dropping(sender, _ids(sent)),
                    cure_effect="Withdraws the mail.",
                )

    def _unlinking(self, kind: Kind, summary: str, task: Task, deps: list[str], ids: list[str]) -> Problem:
        return Problem(
            kind=kind,
            summary=summary,
            since=task["updated_at"],
            sessions=[task["owner"]] if task["owner"] else [],
            ids=ids,
            cure=command(HUMAN, "task", "unlink", task["id"], "--depends", ",".join(deps)),
            cure_effect=f"{inline(task['title'], 60)} stops waiting for {', '.join(deps)}.",
        )

    def _cycles(self) -> Iterator[Problem]:
        by_id = {task["id"]: task for task in self.tasks}
        for cycle in graph.task_cycles(self.tasks):
            # The task that changed last is likeliest to have closed the circle.
            members = sorted(
                (by_id[key] for key in cycle), key=lambda task: times.instant(task["updated_at"])
            )
            titles = ", ".join(inline(task["title"], 40) for task in members[:4])
            deps = [dep for dep in members[-1]["deps"] if dep in cycle]
            summary = f"{plural(len(cycle), 'task')} in a circle: {titles}"
            yield self._unlinking("cycle", summary, members[-1], deps, cycle)

    def _dead_ends(self) -> Iterator[Problem]:
        unfinished = set(_ids(self.tasks))
        for task in self.tasks:
            if never := [dep for dep in task["blocked_by"] if dep not in unfinished]:
                summary = f"{inline(task['title'], 40)} waits for {', '.join(never)}, which will not be done"
                yield self._unlinking("dead-end", summary, task, never, [task["id"], *never])
